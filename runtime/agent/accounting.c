/* The agent's use of its meter: figures, memory and rebinding. */
#include "runtime/agent/internal.h"

#include <signal.h>

/* Its end is reported when it is reaped: see accounting_explain_end(). */
static void on_out_of_memory(void *owner, int task, const char *why)
{
    (void)why;
    const struct local_attempt *attempt = owner;
    tally_kill_task(attempt->tally, task);
}

static void on_excess_changed(void *owner, int64_t excess_bytes)
{
    struct local_attempt *attempt = owner;
    attempt->excess_bytes = excess_bytes;
}

void accounting_start(struct agent *agent, const struct scratch *scratch)
{
    static const struct meter_handler handler = {on_out_of_memory, on_excess_changed};
    agent->meter = meter_create(agent->base, agent->watch, scratch_label(scratch), &handler);
}

int agent_set_accounting(struct agent *agent, enum gatherer gatherer, int64_t interval_ms,
                         struct error *error)
{
    return meter_configure(agent->meter, gatherer, interval_ms, error);
}

void accounting_begin(struct local_attempt *attempt)
{
    struct strings mark = {0};
    env_add(&mark, MARK_VARIABLE, attempt->facts.order.world);
    attempt->tally = tally_open(attempt->agent->meter, mark.items[0], attempt);
    strings_clear(&mark);
    attempt_set_memory(attempt, attempt->facts.step->memory_bytes, 0);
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
        *fault = (struct fault){CAUSE_SIGNAL, fault->rank, SIGKILL, ending->out_of_memory};
}

struct usage attempt_usage(struct local_attempt *attempt)
{
    if (attempt->tally)
        attempt->usage = tally_read(attempt->tally);
    return attempt->usage;
}

void attempt_set_memory(struct local_attempt *attempt, int64_t reserved_bytes, int64_t limit_bytes)
{
    if (attempt->tally)
        tally_set_memory(attempt->tally, reserved_bytes, limit_bytes);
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
