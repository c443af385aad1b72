/* An attempt's life on this node: from its order, through the start of its tasks, to its end. */
#include "runtime/agent/internal.h"

#include <signal.h>
#include <sys/param.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"

/* Tasks started between two looks at the loop, so that a failure or Ctrl-C can stop a large launch. */
#define START_BATCH 32
/* What tasks leave behind, such as the "tee" of a redirection, gets this long to finish by itself... */
#define LINGER_MS 500
/* ...and then at most this long between SIGTERM and SIGKILL. */
#define STRAY_GRACE_MS 1000

void attempt_add_tasks(struct local_attempt *attempt, struct offspring *offspring, int count)
{
    attempt->tasks =
        xreallocarray(attempt->tasks, attempt->task_count + (size_t)count, sizeof *attempt->tasks);
    for (int i = 0; i < count; i++)
        attempt->tasks[attempt->task_count++] = (struct task){.offspring = offspring};
    attempt_report(attempt, &(struct message){.type = MESSAGE_SPAWNED, .code = count});
    timer_set(attempt->next_move, 0);
}

static void close_streams(struct local_attempt *attempt)
{
    for (size_t i = 0; i < attempt->stream_count; i++)
        stream_destroy(attempt->streams[i], !attempt->saw_strangers);
    attempt->stream_count = 0;
    input_destroy(attempt->input);
    attempt->input = NULL;
    open_files_clear(&attempt->files);
}

void attempt_review_reserve(const struct agent *agent)
{
    if (reserve_is_empty(agent->reserve))
        return;
    for (const struct local_attempt *attempt = agent->attempts; attempt; attempt = attempt->hh.next)
        if (reserve_can_follow(agent->reserve, attempt->job->id, attempt->step_number))
            return;
    reserve_return(agent->reserve, 0);
}

static void begin(struct agent *agent, struct known_job *job, const struct step_spec *step,
                  const struct message *order, const struct start_order *earlier);

static void end(struct local_attempt *attempt)
{
    struct agent *agent = attempt->agent;
    company_open(attempt);
    close_streams(attempt);
    accounting_end(attempt);

    bool is_plain = !attempt->is_eventful && !attempt->signal && !attempt->was_resized;
    struct message follower = {0};
    if (is_plain && reserve_can_follow(agent->reserve, attempt->job->id, attempt->step_number))
        follower = reserve_take(agent->reserve, HASH_COUNT(agent->attempts));
    struct message ended = {.type = MESSAGE_ATTEMPT_ENDED,
                            .index = follower.serial,
                            .code = is_plain && now_ms() - attempt->started_ms < QUICK_MS};
    struct wire wire = wire_writer(&ended.tail);
    usage_transfer(&wire, &attempt->usage);
    attempt_report(attempt, &ended);
    attempt->is_over = true;
    attempt->awaits_opening = false;
    if (follower.serial)
        begin(agent, attempt->job, attempt->facts.step, &follower, &attempt->facts.order);
    buffer_clear(&follower.tail);
    if (attempt->node_count == 1 || attempt->is_retired)
        attempt_free(attempt);
    attempt_review_reserve(agent);
}

void attempt_review(struct local_attempt *attempt)
{
    if (attempt->is_over || attempt->live_tasks > 0 || attempt->unstarted < attempt->task_count)
        return;
    if (attempt->timeout)
        evtimer_del(attempt->timeout);
    service_stop_probing(attempt);
    if (!attempt->deserted && attempt_deal_with_strays(attempt)) {
        if (!attempt->signal && !attempt->lingering)
            timer_set(attempt->next_move, LINGER_MS);
        attempt->lingering = true;
        return;
    }
    if (!attempt->deserted) {
        attempt->deserted = true;
        world_close(attempt->facts.world);
        evtimer_del(attempt->next_move);
    }
    /* Only its server can be left. */
    if (attempt->children) {
        kill(attempt->children->pid, SIGKILL);
        return;
    }
    for (size_t i = 0; i < attempt->stream_count; i++)
        stream_cut(attempt->streams[i]);
    if (attempt->open_streams == 0)
        end(attempt);
}

static void start_some(struct local_attempt *attempt)
{
    const struct start_order *order = &attempt->facts.order;
    for (int started = 0; started < START_BATCH && attempt->unstarted < attempt->task_count;) {
        size_t task = attempt->unstarted++;
        if (task >= order->layout.size || order->layout.tasks[task].node == order->node) {
            task_start(attempt, (int)task);
            started = attempt->tasks[task].alive ? started + 1 : START_BATCH;
        }
        if (attempt->unstarted == order->layout.size && attempt->input)
            input_begin(attempt->input);
        if (attempt->unstarted == order->layout.size) {
            service_begin(attempt);
            company_open(attempt);
        }
    }
    if (attempt->unstarted < attempt->task_count)
        timer_set(attempt->next_move, 0);
    attempt_review(attempt);
}

void attempt_go_on(struct local_attempt *attempt)
{
    if (!attempt->is_over && !attempt->job->suspended && !attempt->awaits_opening && !attempt->stands_by &&
        !attempt->signal)
        start_some(attempt);
}

static void on_next_move(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct local_attempt *attempt = context;
    if (attempt->signal) {
        attempt_press_with(attempt, SIGKILL);
    } else if (attempt->lingering) {
        attempt_press_with(attempt, SIGTERM);
        timer_set(attempt->next_move, MIN(attempt->facts.step->grace_ms, STRAY_GRACE_MS));
    } else {
        attempt_go_on(attempt);
    }
}

void attempt_time_out(struct local_attempt *attempt, const char *detail)
{
    attempt_report_fault(attempt, MESSAGE_FAULT, &(struct fault){CAUSE_TIMEOUT, NO_RANK, 0, detail});
    attempt_kill(attempt, SIGTERM);
}

static void on_timeout(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct local_attempt *attempt = context;
    if (attempt->doubted_count > 0 && (size_t)attempt->live_tasks == attempt->doubted_count)
        return;
    char *detail =
        xasprintf("timed out after %s", duration_format(attempt->facts.order.holding.timeout_ms).text);
    attempt_time_out(attempt, detail);
    free(detail);
}

void attempt_apply_holding(struct local_attempt *attempt)
{
    const struct holding *holding = &attempt->facts.order.holding;
    int shares = command_shares(&attempt->facts);
    if (attempt->tally)
        tally_set_memory(attempt->tally, holding->memory_bytes * shares,
                         holding->memory_limit_bytes * shares);
    if (attempt->timeout)
        evtimer_del(attempt->timeout);
    if (holding->timeout_ms == 0 || attempt->signal || attempt->lingering || attempt->deserted)
        return;
    if (!attempt->timeout)
        attempt->timeout = must(evtimer_new(attempt->agent->base, on_timeout, attempt));
    timer_set(attempt->timeout, MAX(holding->timeout_ms - (now_ms() - attempt->started_ms), 0));
}

static int prepare(struct local_attempt *attempt, const struct message *message,
                   const struct start_order *earlier, struct error *error)
{
    struct attempt_facts *facts = &attempt->facts;
    struct wire wire = message_reader(message);
    start_order_transfer(&wire, &facts->order);
    if (earlier) {
        layout_clear(&facts->order.layout);
        layout_copy(&facts->order.layout, &earlier->layout);
        facts->order.holding = earlier->holding;
    }
    const struct layout *layout = &facts->order.layout;

    for (size_t rank = 0; rank < layout->size; rank++)
        wire_check(&wire, (size_t)layout->tasks[rank].program < facts->step->program_count);
    if (!wire_finish(&wire))
        return error_set(error, "its order arrived damaged");
    if (company_find_place(attempt, error) < 0 || service_choose_port(attempt, error) < 0)
        return -1;
    attempt->tasks = xcalloc(layout->size, sizeof *attempt->tasks);
    attempt->task_count = layout->size;
    facts->local_size = layout_local_size(layout, facts->order.node);
    facts->world =
        world_create(attempt->agent->wireup, facts->order.world, layout, facts->order.node, attempt, error);
    return facts->world ? 0 : -1;
}

/* A follower takes its place from `earlier`, and starts once that has been freed. */
static void begin(struct agent *agent, struct known_job *job, const struct step_spec *step,
                  const struct message *order, const struct start_order *earlier)
{
    struct local_attempt *attempt = xcalloc(1, sizeof *attempt);
    attempt->agent = agent;
    attempt->job = job;
    job->attempt_count++;
    attempt->node_count = order->code;
    attempt->started_ms = now_ms();
    attempt->serial = order->serial;
    attempt->step_number = order->step;
    attempt->facts = (struct attempt_facts){.job_id = job->id,
                                            .job = &job->spec,
                                            .step = step,
                                            .index = order->index,
                                            .number = (int)order->value,
                                            .node_id = agent->node_id,
                                            .limits = job->limits,
                                            .limit_count = job->limit_count};
    attempt->next_move = must(evtimer_new(agent->base, on_next_move, attempt));
    HASH_ADD(hh, agent->attempts, serial, sizeof attempt->serial, attempt);
    struct error error;
    if (prepare(attempt, order, earlier, &error) < 0) {
        attempt_break(attempt, error.text);
        end(attempt);
        return;
    }
    accounting_begin(attempt);

    if (attempt->position > 0 || !(step->stdio.files[0] || step->stdio.files[1]))
        company_open(attempt);
    attempt_apply_holding(attempt);
    if (earlier)
        event_active(attempt->next_move, 0, 0);
    else
        attempt_go_on(attempt);
}

void attempt_begin(struct agent *agent, struct known_job *job, const struct step_spec *step,
                   const struct message *order)
{
    begin(agent, job, step, order, NULL);
}

void attempt_free(struct local_attempt *attempt)
{
    close_streams(attempt);
    free(attempt->streams);
    tally_close(attempt->tally);
    service_stop_probing(attempt);
    event_close(attempt->doubt);
    free(attempt->doubted);
    HASH_DEL(attempt->agent->attempts, attempt);
    while (attempt->offspring)
        offspring_destroy(attempt, attempt->offspring);
    resizing_withdraw_task(attempt, NO_RANK);
    world_destroy(attempt->facts.world);
    start_order_clear(&attempt->facts.order);
    event_free(attempt->next_move);
    event_close(attempt->timeout);
    idset_clear(&attempt->signalled);
    idset_clear(&attempt->felled);
    free(attempt->tasks);
    free(attempt->facts.hosts);
    attempt->job->attempt_count--;
    agent_review(attempt->agent, attempt->job);
    free(attempt);
}
