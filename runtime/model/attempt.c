#include "runtime/model/attempt.h"

#include <signal.h>
#include <sys/param.h>
#include <utlist.h>

#include "runtime/model/allot.h"
#include "runtime/model/failure.h"
#include "runtime/model/followers.h"
#include "runtime/model/liens.h"
#include "runtime/model/needs.h"
#include "runtime/model/nodes.h"
#include "runtime/model/queue.h"
#include "runtime/model/seats.h"
#include "runtime/model/step.h"

struct attempt *model_attempt(const struct model *model, int64_t serial)
{
    struct attempt *attempt;
    HASH_FIND(hh, model->attempts, &serial, sizeof serial, attempt);
    return attempt;
}

int attempt_part(const struct attempt *attempt, const struct node *node)
{
    /* A node has few parts, where an attempt may have thousands. */
    for (const struct part *part = attempt->part_count > 1 && node ? node->parts : NULL; part;
         part = part->next)
        if (part->attempt == attempt)
            return (int)(part - attempt->parts);
    for (size_t i = 0; i < attempt->part_count; i++)
        if (attempt->parts[i].grant.node == node)
            return (int)i;
    return -1;
}

bool attempt_awaits_only(const struct attempt *attempt, const struct node *node)
{
    int position = attempt->open_parts == 1 ? attempt_part(attempt, node) : -1;
    return position >= 0 && !attempt->parts[position].ended;
}

void attempt_place(const struct attempt *attempt, struct layout *layout)
{
    allot_place(attempt->step, attempt->first_cores, attempt->parts, attempt->part_count, layout);
    seats_rebind(attempt, layout);
}

void attempt_book_claims(const struct attempt *attempt, int times)
{
    claims_take(attempt->claims, attempt->claim_count, attempt->overtook, times);
}

/* Counts the attempt in, or with `times` -1 out. */
static void account(struct model *model, struct attempt *attempt, int times)
{
    const struct step *step = attempt->step;
    attempt_book_claims(attempt, times);
    if (!step->spec->service)
        return;
    struct job *job = step->job;
    model->service_count += (size_t)times;
    job->running_services += times;
    job->overtaking_services += attempt->overtook * times;
    LIST_KEEP(model->services, attempt, service_prev, service_next, times > 0);
    LIST_KEEP(model->serving, job, serving_prev, serving_next, job->running_services > 0);
}

struct attempt *attempt_create(struct step *step, int64_t serial, size_t part_count, bool overtook)
{
    struct model *model = step->job->model;
    struct attempt *attempt = xcalloc(1, sizeof *attempt);
    attempt->serial = serial;
    attempt->step = step;
    attempt->overtook = overtook;
    attempt->holding = step->upcoming;
    attempt->first_cores = step->upcoming.cores;
    attempt->claims = claims_copy(step->claims, step->claim_count);
    attempt->claim_count = step->claim_count;
    attempt->outcome = STATE_DONE;
    attempt->members = xcalloc((size_t)step->tasks, sizeof *attempt->members);
    attempt->parts = xcalloc(part_count, sizeof *attempt->parts);
    attempt->part_count = part_count;
    for (size_t i = 0; i < part_count; i++) {
        attempt->parts[i].attempt = attempt;
        attempt->parts[i].ended = true;
    }
    HASH_ADD(hh, model->attempts, serial, sizeof attempt->serial, attempt);
    DL_APPEND(step->attempts, attempt);
    account(model, attempt, 1);
    return attempt;
}

void part_enter(struct part *part, bool has_ended)
{
    struct attempt *attempt = part->attempt;
    part->grant.overtook = attempt->overtook;
    part->grant.serves = attempt->step->spec->service;
    part->grant.node->references++;
    part->ended = has_ended;
    if (has_ended)
        return;
    grant_take(&part->grant);
    DL_APPEND(part->grant.node->parts, part);
    attempt->open_parts++;
    attempt->live_tasks += part->live_tasks;
}

struct attempt *attempt_start(struct model *model, const struct order *order)
{
    struct step *step = order->step;
    const struct choice *choice = &model->scratch->start;
    struct attempt *attempt = attempt_create(step, ++model->last_serial, choice->count, order->overtakes);
    struct retry next = step_take_startable(model, step);
    attempt->position = next.position;
    attempt->index = numbering_index(&step->numbering, attempt->position);
    attempt->number = next.last_number + 1;
    attempt->earlier_tries = next.tries;
    attempt->earlier_losses = next.losses;
    attempt->rung = next.rung;
    for (size_t i = 0; i < choice->count; i++) {
        struct part *part = &attempt->parts[i];
        part->tasks = choice->shares[i].tasks;
        part->live_tasks = step->spec->is_batch ? i == 0 : part->tasks;
        allot_propose(step, choice->shares[i], &part->grant);
        part_enter(part, false);
    }
    /* A service's port may be taken on another node. */
    if (choice->shares->node->id != step->home_id)
        step->port = 0;
    step_move(step, attempt->position, STATE_WAITING, STATE_RUNNING);
    queue_count_start(step);
    step_touch(model, step);
    return attempt;
}

bool attempt_stop(struct model *model, struct attempt *attempt, int signal, enum state outcome)
{
    bool is_first = attempt->kill_signal == 0;
    attempt->was_stopped |= is_first && attempt->live_tasks > 0;
    if (is_first || signal == SIGKILL) {
        attempt->kill_signal = signal;
        LIST_KEEP(model->to_kill, attempt, kill_prev, kill_next, true);
    }
    /* Work that has succeeded, and is only being tidied up, stays a success. */
    bool stops = attempt->outcome == STATE_WAITING || (is_first && attempt->live_tasks > 0);
    if (stops && attempt->outcome != STATE_FAILED)
        attempt->outcome = outcome;
    return stops;
}

void attempt_kill_sent(struct model *model, struct attempt *attempt)
{
    LIST_KEEP(model->to_kill, attempt, kill_prev, kill_next, false);
}

void attempt_review_batch(struct model *model, struct attempt *attempt)
{
    if (attempt->step->spec->is_batch && attempt->part_count > 1 && attempt->parts->live_tasks == 0)
        attempt_stop(model, attempt, SIGTERM, attempt->outcome);
}

static void forget_tasks(struct part *part)
{
    part->attempt->live_tasks -= part->live_tasks;
    part->live_tasks = 0;
}

static void part_leave(struct model *model, struct part *part)
{
    struct node *node = part->grant.node;
    part->ended = true;
    part->attempt->open_parts--;
    forget_tasks(part);
    grant_release(&part->grant);
    DL_DELETE(node->parts, part);
    LIST_KEEP(model->to_abandon, part, lost_prev, lost_next, false);
    nodes_review(model, node);
}

void attempt_destroy(struct model *model, struct attempt *attempt)
{
    attempt_kill_sent(model, attempt);
    LIST_KEEP(model->to_refit, attempt, refit_prev, refit_next, false);
    for (size_t i = 0; i < attempt->part_count; i++) {
        struct part *part = &attempt->parts[i];
        if (!part->ended)
            part_leave(model, part);
        if (part->grant.node)
            nodes_unrefer(model, part->grant.node);
        members_clear(part->grant.members);
        idset_clear(&part->first_cores);
        free(part->seats);
        free(part->spawned);
    }
    account(model, attempt, -1);
    HASH_DEL(model->attempts, attempt);
    DL_DELETE(attempt->step->attempts, attempt);
    free(attempt->claims);
    free(attempt->parts);
    free(attempt->members);
    free(attempt->failure);
    free(attempt);
}

static void keep_mishap(const struct model *model, const struct attempt *attempt)
{
    struct job *job = attempt->step->job;
    if (job->mishap_count == MOST_MISHAPS) {
        free(job->mishaps->text);
        memmove(job->mishaps, job->mishaps + 1, --job->mishap_count * sizeof *job->mishaps);
    }
    *ARRAY_PUSH(job->mishaps, job->mishap_count) =
        (struct mishap){model->last_serial, attempt->step->number, attempt->index, xstrdup(attempt->failure)};
}

static void attempt_end(struct model *model, struct attempt *attempt)
{
    struct step *step = attempt->step;
    step_move(step, attempt->position, STATE_RUNNING, attempt->outcome);
    if (attempt->outcome == STATE_WAITING)
        step_add_retry(step, (struct retry){.position = attempt->position,
                                            .last_number = attempt->number,
                                            .tries = attempt->earlier_tries + !attempt->retry_is_free,
                                            .losses = attempt->earlier_losses + attempt->retry_is_free,
                                            .rung = attempt->rung + attempt->ran_out_of_memory,
                                            .due_ms = model->now_ms + step->spec->retry_delay_ms});
    else
        needs_index_ended(model, step, attempt->index);
    if (attempt->failure)
        keep_mishap(model, attempt);
    liens_keep(model, attempt);
    attempt_destroy(model, attempt);
    /* The node drops them too, with nothing left to follow. */
    if (!step->attempts && model->followers && model->followers->step == step)
        followers_drop(model, INT64_MAX);
    step_touch(model, step);
}

void part_end(struct model *model, struct part *part)
{
    struct attempt *attempt = part->attempt;
    part_leave(model, part);
    if (attempt->open_parts == 0)
        attempt_end(model, attempt);
    else
        attempt_review_batch(model, attempt);
}

/* A node that offers no memory counts none, and a launch that holds a whole node can take no more of it. */
void part_measure(struct part *part, int64_t excess_bytes)
{
    if (part->grant.node->offered.of[RESOURCE_MEMORY] > 0 && !allot_is_given(part->attempt->step))
        grant_set_excess(&part->grant, MIN(MAX(excess_bytes, 0), MOST_TASK_MEMORY));
}

void part_lose(struct model *model, struct part *part)
{
    struct attempt *attempt = part->attempt;
    const struct node *node = part->grant.node;
    /* A batch script may be using any of its nodes. */
    part->was_cut_off = (attempt->step->spec->is_batch ? attempt->live_tasks : part->live_tasks) > 0;
    forget_tasks(part);
    LIST_KEEP(model->to_abandon, part, lost_prev, lost_next, true);
    struct quantity id = number_format(node->id);
    if (part->was_cut_off)
        attempt_fail(model, part,
                     &(struct fault){.cause = CAUSE_NODE_LOST, .rank = NO_RANK, .detail = id.text});
}
