/* An attempt's life on this node: start, report, end. */
#include "runtime/agent/internal.h"

#include <signal.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"

/* Tasks started between two looks at the loop, so that a failure or Ctrl-C can stop a large launch. */
#define START_BATCH 32
/* What tasks leave behind, such as the "tee" of a redirection, gets this long to finish by itself... */
#define LINGER_MS 500
/* ...and then at most this long between SIGTERM and SIGKILL. */
#define STRAY_GRACE_MS 1000
#define DOUBT_MS 250
/* The longest that a fork is taken to last. */
#define FORK_MS 100

static void report(struct local_attempt *attempt, struct message *message)
{
    bool is_success =
        message->type == MESSAGE_TASK_ENDED && message->value == CAUSE_EXIT && message->code == 0;
    /* What the controller makes of it may be that no more should start. */
    if (!is_success && message->type != MESSAGE_ATTEMPT_ENDED) {
        attempt->is_eventful = true;
        reserve_return(attempt->agent->reserve, 0);
    }
    message->serial = attempt->serial;
    link_send(attempt->agent->link, message);
}

static void report_fault(struct local_attempt *attempt, enum message_type type, const struct fault *fault)
{
    struct message message = {.type = type, .rank = fault->rank, .value = fault->cause, .code = fault->code};
    buffer_append_text(&message.tail, fault->detail ? fault->detail : "");
    report(attempt, &message);
}

void attempt_break(struct local_attempt *attempt, const char *why)
{
    report_fault(attempt, MESSAGE_FAULT, &(struct fault){CAUSE_BROKEN, NO_RANK, 0, why});
}

static void signal_group_once(struct local_attempt *attempt, pid_t group)
{
    if (group <= 0 || idset_contains(&attempt->signalled, group))
        return;
    idset_add(&attempt->signalled, group);
    killpg(group, attempt->signal);
    killpg(group, SIGCONT);
}

/* A shell blocks signals while it forks. It then dies of one that its child, not yet born, never gets. */
static void reach_latecomer(struct local_attempt *attempt, pid_t pid, pid_t group)
{
    if (!idset_contains(&attempt->felled, group) || idset_contains(&attempt->signalled, pid))
        return;
    idset_add(&attempt->signalled, pid);
    if (process_age_ms(pid) <= now_ms() - attempt->pressed_ms + FORK_MS)
        kill(pid, attempt->signal);
}

/* A descendant in a group of its own is reached once its parents have gone, and it is a stray. */
static void press(struct local_attempt *attempt)
{
    reaper_claim_strays(attempt);
    const struct child *child;
    DL_FOREACH (attempt->children, child) {
        if (child->role == CHILD_SERVER)
            continue;
        pid_t group = getpgid(child->pid);
        if (group == getpgrp() || attempt->signal == SIGKILL)
            kill(child->pid, attempt->signal);
        if (group != getpgrp())
            signal_group_once(attempt, group);
        reach_latecomer(attempt, child->pid, group);
    }
}

static void press_with(struct local_attempt *attempt, int signal)
{
    attempt->signal = signal;
    attempt->pressed_ms = now_ms();
    service_stop_probing(attempt);
    attempt->unstarted = attempt->task_count;
    idset_clear(&attempt->signalled);
    idset_clear(&attempt->felled);
    press(attempt);
}

void attempt_kill(struct local_attempt *attempt, int signal)
{
    if (attempt->is_over && attempt->is_retired) {
        attempt_free(attempt);
        return;
    }
    if (attempt->is_over || (attempt->signal && signal != SIGKILL))
        return;
    press_with(attempt, signal);
    timer_set(attempt->next_move, attempt->facts.step->grace_ms);
    attempt_review(attempt);
}

void attempt_retire(struct local_attempt *attempt)
{
    attempt->is_retired = true;
    attempt_kill(attempt, SIGKILL);
}

void attempt_signal(const struct local_attempt *attempt, int signal)
{
    for (size_t rank = 0; rank < attempt->unstarted; rank++)
        if (attempt->tasks[rank].alive)
            killpg(attempt->tasks[rank].pid, signal);
    if (signal == SIGCONT && attempt->unstarted < attempt->task_count)
        timer_set(attempt->next_move, 0);
}

void attempt_add_tasks(struct local_attempt *attempt, struct offspring *offspring, int count)
{
    attempt->tasks =
        xreallocarray(attempt->tasks, attempt->task_count + (size_t)count, sizeof *attempt->tasks);
    for (int i = 0; i < count; i++)
        attempt->tasks[attempt->task_count++] = (struct task){.offspring = offspring};
    report(attempt, &(struct message){.type = MESSAGE_SPAWNED, .code = count});
    timer_set(attempt->next_move, 0);
}

void attempt_task_ended(struct local_attempt *attempt, const struct fault *fault)
{
    /* A task that exits may have said why first. One that was killed comes before what others say of it. */
    if (fault->cause == CAUSE_EXIT)
        world_poll(attempt->facts.world);
    attempt->tasks[fault->rank].alive = false;
    attempt->live_tasks--;
    resizing_withdraw_task(attempt, fault->rank);
    report_fault(attempt, MESSAGE_TASK_ENDED, fault);
    offspring_task_ended(attempt, fault->rank);
}

static void on_doubt_over(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct local_attempt *attempt = context;
    for (size_t i = 0; i < attempt->doubted_count; i++)
        attempt_task_ended(attempt, &attempt->doubted[i]);
    attempt->doubted_count = 0;
    attempt_review(attempt);
}

/* When an allocation ends, all its processes get SIGTERM, and a task may die of it, or save its work and exit
 * 0, before Muster has had its own. That is an interruption, so an end waits a moment for such news: the
 * whole moment if it looks like one, and otherwise a hundredth of the task's time, which costs short tasks
 * nothing. */
static int64_t doubt_ms(const struct local_attempt *attempt, const struct fault *fault)
{
    sigset_t pending;
    if (attempt->facts.job->direct || attempt->signal)
        return 0;
    if (fault_exit_status(fault) == 128 + SIGTERM ||
        (sigpending(&pending) == 0 && sigismember(&pending, SIGTERM)))
        return DOUBT_MS;
    return MIN((now_ms() - attempt->started_ms) / 100, DOUBT_MS);
}

void attempt_task_reaped(struct local_attempt *attempt, const struct fault *fault)
{
    if (fault->cause == CAUSE_SIGNAL && fault->code == attempt->signal)
        idset_add(&attempt->felled, attempt->tasks[fault->rank].pid);
    int64_t delay_ms = doubt_ms(attempt, fault);
    if (fault->detail || (delay_ms == 0 && attempt->doubted_count == 0)) {
        attempt_task_ended(attempt, fault);
        return;
    }
    attempt->tasks[fault->rank].alive = false;

    *ARRAY_PUSH(attempt->doubted, attempt->doubted_count) = *fault;
    if (!attempt->doubt)
        attempt->doubt = must(evtimer_new(attempt->agent->base, on_doubt_over, attempt));
    if (attempt->doubted_count == 1)
        timer_set(attempt->doubt, delay_ms);
}

static bool has_child(const struct local_attempt *attempt, enum child_role wanted)
{
    const struct child *child;
    DL_SEARCH_SCALAR(attempt->children, child, role, wanted);
    return child;
}

/* Returns whether any remain. */
static bool deal_with_strays(struct local_attempt *attempt)
{
    /* A shell's background jobs ignore the signals that a terminal sends. */
    if (attempt->signal == SIGINT || attempt->signal == SIGQUIT)
        press_with(attempt, SIGTERM);
    else if (attempt->signal)
        press(attempt);
    else
        reaper_claim_strays(attempt);
    return has_child(attempt, CHILD_STRAY) || has_child(attempt, CHILD_PROBE);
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

static bool may_follow(const struct message *follower, const struct local_attempt *attempt)
{
    return follower && follower->job == attempt->job->id && follower->step == attempt->step_number;
}

void attempt_review_reserve(const struct agent *agent)
{
    const struct message *first = reserve_first(agent->reserve);
    const struct local_attempt *attempt = first ? agent->attempts : NULL;
    while (attempt && !may_follow(first, attempt))
        attempt = attempt->hh.next;
    if (!attempt)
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
    if (is_plain && may_follow(reserve_first(agent->reserve), attempt))
        follower = reserve_take(agent->reserve, HASH_COUNT(agent->attempts));
    struct message ended = {.type = MESSAGE_ATTEMPT_ENDED,
                            .index = follower.serial,
                            .code = is_plain && now_ms() - attempt->started_ms < QUICK_MS};
    struct wire wire = wire_writer(&ended.tail);
    usage_transfer(&wire, &attempt->usage);
    report(attempt, &ended);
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
    if (!attempt->deserted && deal_with_strays(attempt)) {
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
        press_with(attempt, SIGKILL);
    } else if (attempt->lingering) {
        press_with(attempt, SIGTERM);
        timer_set(attempt->next_move, MIN(attempt->facts.step->grace_ms, STRAY_GRACE_MS));
    } else {
        attempt_go_on(attempt);
    }
}

void attempt_time_out(struct local_attempt *attempt, const char *detail)
{
    report_fault(attempt, MESSAGE_FAULT, &(struct fault){CAUSE_TIMEOUT, NO_RANK, 0, detail});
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

static void on_broken(void *context, const char *why)
{
    struct local_attempt *attempt = context;
    if (!attempt->deserted)
        attempt_break(attempt, why);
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

static void on_joined(void *context, int rank)
{
    resizing_withdraw_task(context, rank);
    report(context, &(struct message){.type = MESSAGE_JOINED, .rank = rank});
}

static void on_finalized(void *context, int rank)
{
    resizing_withdraw_task(context, rank);
    report(context, &(struct message){.type = MESSAGE_FINALIZED, .rank = rank});
}

static void on_aborted(void *context, int rank, int code)
{
    struct local_attempt *attempt = context;
    /* The abort may be the consequence of another rank's end that is being held back. */
    for (size_t i = 0; i < attempt->doubted_count; i++)
        if (attempt->doubted[i].rank != rank)
            report_fault(attempt, MESSAGE_TASK_ENDED, &attempt->doubted[i]);
    report_fault(attempt, MESSAGE_FAULT, &(struct fault){.cause = CAUSE_ABORT, .rank = rank, .code = code});
}

static void on_send(void *context, int node, const char *data, size_t length)
{
    company_send(context, node, TOPIC_WIREUP, data, length);
}

const struct world_handler attempt_world_handler = {
    .start_server = task_start_server,
    .spawn = offspring_spawn,
    .joined = on_joined,
    .finalized = on_finalized,
    .aborted = on_aborted,
    .resize = resizing_ask_by_pmix,
    .fence = company_fence,
    .send = on_send,
    .broken = on_broken,
};
