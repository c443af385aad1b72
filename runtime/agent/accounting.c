/* The agent's use of its meter: figures, memory and rebinding. */
#include "runtime/agent/internal.h"

#include "runtime/model/settings.h"

#include <signal.h>
#include <stdlib.h>

/* Its end is reported when it is reaped: see accounting_explain_end(). */
static void on_out_of_memory(void *owner, int task, const char *why)
{
    (void)why;
    const struct local_attempt *attempt = owner;
    tally_kill_task(attempt->tally, task);
}

static void on_excess_changed(void *owner, int64_t excess_bytes)
{
    const struct local_attempt *attempt = owner;
    link_send(attempt->agent->link,
              &(struct message){.type = MESSAGE_MEASURED, .serial = attempt->serial, .index = excess_bytes});
}

void accounting_start(struct agent *agent, const struct scratch *scratch)
{
    static const struct meter_handler handler = {on_out_of_memory, on_excess_changed};
    agent->meter = meter_create(agent->base, agent->watch, scratch_label(scratch), &handler);
}

int agent_check_gatherer(struct agent *agent, enum gatherer gatherer, struct error *error)
{
    return meter_probe(agent->meter, gatherer, error);
}

void accounting_configure(struct agent *agent, const struct message *welcome)
{
    struct timing timing = {0};
    struct error ignored;
    struct wire wire = message_reader(welcome);
    timing_transfer(&wire, &timing);
    if (wire_finish(&wire) &&
        meter_configure(agent->meter, timing.gatherer, timing.sample_interval_ms, &ignored) < 0)
        meter_configure(agent->meter, GATHERER_AUTO, timing.sample_interval_ms, &ignored);
}

/* This node's part: measured now, or final once it is over. */
static struct usage attempt_usage(struct local_attempt *attempt)
{
    if (attempt->tally) {
        attempt->usage = tally_read(attempt->tally);
        /* A batch script stands for all the tasks of its node. */
        attempt->usage.peak_task_bytes /= command_shares(&attempt->facts);
    }
    return attempt->usage;
}

static void list_usage(const struct agent *agent, int64_t job, struct message *answer)
{
    struct wire wire = wire_writer(&answer->tail);
    for (struct local_attempt *attempt = agent->attempts; attempt; attempt = attempt->hh.next) {
        if (attempt->job->id != job)
            continue;
        struct usage usage = attempt_usage(attempt);
        wire_int64(&wire, &attempt->serial);
        usage_transfer(&wire, &usage);
        answer->value++;
    }
}

void accounting_answer_poll(struct agent *agent, const struct message *question)
{
    struct message answer = {.type = MESSAGE_POLL, .number = question->number};
    struct error error;
    if (question->code == QUESTION_USAGE) {
        list_usage(agent, question->job, &answer);
    } else if (question->code == QUESTION_REFITTED && agent->rebind_failure) {
        buffer_append_text(&answer.tail, agent->rebind_failure);
        free(agent->rebind_failure);
        agent->rebind_failure = NULL;
    } else if (question->code == QUESTION_GATHERER &&
               agent_check_gatherer(agent, (enum gatherer)question->value, &error) < 0) {
        buffer_append_text(&answer.tail, error.text);
    }
    link_send(agent->link, &answer);
}

void accounting_begin(struct local_attempt *attempt)
{
    struct strings mark = {0};
    env_add(&mark, MARK_VARIABLE, attempt->facts.order.world);
    attempt->tally = tally_open(attempt->agent->meter, mark.items[0], attempt);
    strings_clear(&mark);
}

void accounting_end(struct local_attempt *attempt)
{
    attempt_usage(attempt);
    tally_close(attempt->tally);
    attempt->tally = NULL;
}

void accounting_explain_end(const struct ending *ending, struct fault *fault)
{
    if (ending->out_of_memory)
        *fault = (struct fault){CAUSE_OUT_OF_MEMORY, fault->rank, SIGKILL, ending->out_of_memory};
}

struct new_cpus {
    const struct layout *layout;
    hwloc_cpuset_t whole; /* for spawned tasks and loose orphans */
};

static hwloc_const_cpuset_t cpus_of_task(void *context, int task)
{
    const struct new_cpus *binding = context;
    bool is_rank = task != LOOSE_TASK && (size_t)task < binding->layout->size;
    return is_rank ? binding->layout->tasks[task].cpus : binding->whole;
}

int attempt_rebind(struct local_attempt *attempt, const struct layout *layout, struct error *error)
{
    struct layout *own = &attempt->facts.order.layout;
    if (!attempt->tally)
        return 0;
    if (layout->size != own->size)
        return error_set(error, "the new layout has %zu tasks, and the attempt has %zu", layout->size,
                         own->size);
    for (size_t rank = 0; rank < own->size; rank++) {
        const struct placed_task *wanted = &layout->tasks[rank];
        struct placed_task *task = &own->tasks[rank];
        hwloc_cpuset_t cpus = wanted->cpus ? must(hwloc_bitmap_dup(wanted->cpus)) : NULL;
        hwloc_bitmap_free(task->cpus);
        task->cpus = cpus;
        task->cores = wanted->cores;
        task->local_memory = wanted->local_memory;
    }
    struct new_cpus binding = {own, attempt_cpus(&attempt->facts.order)};
    int result = tally_rebind(attempt->tally, cpus_of_task, &binding, error);
    hwloc_bitmap_free(binding.whole);
    return result;
}
