#include "runtime/model/failure.h"

#include <inttypes.h>
#include <signal.h>

#include "runtime/model/attempt.h"
#include "runtime/model/needs.h"
#include "runtime/model/step.h"
#include "runtime/model/stop.h"

#define MILLION 1000000
#define MOST_VERDICT_LINES 10

/* STEP or STEP/INDEX, to free. */
static char *attempt_target(const struct attempt *attempt)
{
    const struct step_spec *spec = attempt->step->spec;
    return spec->indexed ? xasprintf("%s/%" PRId64, spec->name, attempt->index) : xstrdup(spec->name);
}

static char *describe(const struct part *part, const struct fault *fault)
{
    const struct attempt *attempt = part->attempt;
    const struct step *step = attempt->step;
    struct buffer text = {0};
    char *target = attempt_target(attempt);
    buffer_printf(&text, "%s failed: %s", target, fault->rank >= step->tasks ? "spawned " : "");
    free(target);
    struct fault told = *fault;
    if (told.rank != NO_RANK && told.rank < step->tasks)
        told.rank += step->spec->rank_offset;
    fault_describe(&told, part->grant.node->facts.host, &text);
    if (step->spec->retries > 0 && !attempt->retry_is_free)
        buffer_printf(&text, " (attempt %d of %" PRId64 ")", attempt->number,
                      (int64_t)attempt->number - attempt->earlier_tries + step->spec->retries);
    return buffer_take(&text);
}

static char *describe_stop(const char *rule, const char *origin, const struct stop *stop,
                           const char *otherwise)
{
    uint64_t running = stop->stopped[STATE_RUNNING];
    uint64_t waiting = stop->stopped[STATE_WAITING];
    if (!running && !waiting)
        return xasprintf("%s (%s) stopped %s", rule, origin, otherwise);
    return xasprintf("%s (%s) stopped %" PRIu64 " running and %" PRIu64 " waiting indices", rule, origin,
                     running, waiting);
}

/* `tasks` of the failed attempt were stopped already. Takes `target`. */
static void take_action(struct model *model, struct step *step, char *target, const char *text, int status,
                        int tasks)
{
    const struct step_spec *spec = step->spec;
    struct job *job = step->job;
    struct stop stop = {.signal = SIGTERM, .outcome = STATE_CANCELLED, .is_kill = true};
    if (spec->on_failure == ACTION_KILL_STEP || spec->on_failure == ACTION_KILL_JOB)
        stop_step(model, step, &stop);
    if (spec->on_failure == ACTION_KILL_JOB)
        stop_all_but_handlers(model, job, &stop);
    job->exit_code = job->exit_code ? job->exit_code : status;
    /* A later failure is told of only if it stopped other work. */
    bool stopped_others = stop.stopped[STATE_RUNNING] || stop.stopped[STATE_WAITING];
    bool is_told = !job->failed_target || (stopped_others && job->verdict.count < MOST_VERDICT_LINES);
    if (job->failed_target)
        free(target);
    else
        job->failed_target = target;
    if (!is_told)
        return;
    char *otherwise = spec->service && step->open_users > 0
                          ? xstrdup("the service, and the steps that need it are cancelled")
                      : !tasks ? xstrdup("nothing else")
                      : spec->on_failure == ACTION_IGNORE
                          ? xstrdup("nothing, but that world could not go on")
                          : xasprintf("%d running task%s", tasks, tasks == 1 ? "" : "s");
    strings_add(&job->verdict, text);
    strings_adopt(&job->verdict, describe_stop(failure_action_name(spec->on_failure), spec->on_failure_origin,
                                               &stop, otherwise));
    free(otherwise);
}

static int64_t failures_allowed(const struct step *step)
{
    const struct step_spec *spec = step->spec;
    uint64_t count = (uint64_t)step->numbering.last_position + 1;
    uint64_t share = (uint64_t)spec->max_failures;
    if (spec->max_failures == NO_LIMIT)
        return INT64_MAX;
    if (!spec->max_failures_in_ppm)
        return spec->max_failures;
    return share >= MILLION ? INT64_MAX
                            : (int64_t)(count / MILLION * share + count % MILLION * share / MILLION);
}

static void count_failure(struct model *model, struct step *step)
{
    int64_t allowed = failures_allowed(step);
    if (step->failures++ != allowed)
        return;
    struct stop stop = {.signal = SIGTERM, .outcome = STATE_CANCELLED, .is_kill = true};
    stop_step(model, step, &stop);
    char *origin = xasprintf("%" PRId64 " for %s", allowed, step->spec->name);
    if (stop.stopped[STATE_RUNNING] || stop.stopped[STATE_WAITING])
        strings_adopt(&step->job->verdict, describe_stop("max-failures", origin, &stop, ""));
    free(origin);
}

static void decide_outcome(struct attempt *attempt, enum cause cause)
{
    const struct step_spec *spec = attempt->step->spec;
    bool is_loss = cause == CAUSE_NODE_LOST;
    bool may_retry =
        is_loss ? spec->retries_node_loss : !idset_contains(&spec->no_retry_codes, attempt->exit_code);
    attempt->retry_is_free = may_retry && is_loss && attempt->earlier_losses < MOST_NODE_LOSSES;
    bool retries = attempt->retry_is_free || (may_retry && attempt->earlier_tries < spec->retries);
    attempt->outcome = retries ? STATE_WAITING : STATE_FAILED;
}

void attempt_fail(struct model *model, const struct part *part, const struct fault *fault)
{
    struct attempt *attempt = part->attempt;
    /* The failures that it causes on other nodes may be heard of first. */
    attempt->ran_out_of_memory |= fault->cause == CAUSE_OUT_OF_MEMORY;
    if (attempt->kill_signal)
        return;
    struct step *step = attempt->step;
    bool is_first = !attempt->failure;
    if (is_first) {
        attempt->cause = fault->cause;
        attempt->exit_code = fault_exit_status(fault);
        decide_outcome(attempt, fault->cause);
        attempt->failure = describe(part, fault);
    }
    if (step->spec->service)
        needs_set_ready(model, step, false);
    int tasks = 0;
    if (step->spec->on_failure != ACTION_IGNORE || fault_ends_world(fault) ||
        attempt->outcome == STATE_WAITING || step->spec->service) {
        tasks = attempt->live_tasks;
        tasks -= fault->cause == CAUSE_ABORT && tasks > 0;
        attempt_stop(model, attempt, SIGTERM, attempt->outcome);
    }
    if (is_first && attempt->outcome == STATE_FAILED) {
        take_action(model, step, attempt_target(attempt), attempt->failure, attempt->exit_code, tasks);
        count_failure(model, step);
    }
}

void step_fail(struct model *model, struct step *step, const char *why, int status)
{
    step_drop_waiting(step, NULL, STATE_FAILED);
    step_touch(model, step);
    text_replace(&step->trouble, why);
    char *text = xasprintf("%s failed: %s", step->spec->name, why);
    take_action(model, step, xstrdup(step->spec->name), text, status, 0);
    free(text);
}

const char *attempt_cause_name(const struct attempt *attempt)
{
    if (!attempt->failure)
        return attempt->was_stopped ? "killed" : "exit";
    switch (attempt->cause) {
    case CAUSE_TIMEOUT:
        return "timeout";
    case CAUSE_NODE_LOST:
        return "node-lost";
    case CAUSE_BROKEN:
        return "killed";
    default:
        return attempt->ran_out_of_memory       ? "out-of-memory"
               : attempt->cause == CAUSE_SIGNAL ? "signal"
                                                : "exit";
    }
}
