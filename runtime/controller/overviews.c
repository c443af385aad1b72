#include "runtime/controller/overviews.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/base/system.h"
#include "runtime/controller/bursts.h"
#include "runtime/controller/charges.h"
#include "runtime/controller/commits.h"
#include "runtime/link/overview.h"
#include "runtime/model/step.h"
#include "runtime/model/why.h"

/* A pace is taken over one to two spans. Each lasts this long, and sees this many indices end, at least. */
#define SPAN_MS 15000
#define SPAN_INDICES 20
/* Keeps an estimate within its integer. */
#define LONGEST 1e18

static uint64_t count_ended(const struct step *step)
{
    return idset_count(&step->positions[STATE_DONE]) + idset_count(&step->positions[STATE_FAILED]);
}

void overview_note_start(struct step *step, int64_t ms)
{
    struct pace *pace = &step->pace;
    if (pace->older.ms && ms - pace->newer.ms < SPAN_MS)
        return;
    struct pace_mark reading = {ms, count_ended(step)};
    if (!pace->older.ms)
        *pace = (struct pace){reading, reading};
    else if (reading.ended - pace->newer.ended >= (uint64_t)MAX(SPAN_INDICES, 2 * step->running))
        *pace = (struct pace){pace->newer, reading};
}

static void count_indices(const struct step *step, const struct idset *indices, struct progress *progress)
{
    struct idset wanted = {0};
    struct idset common = {0};
    bool is_all = !indices || idset_is_empty(indices) || !step->is_numbered;
    if (!is_all)
        numbering_locate(&step->numbering, indices, &wanted);
    for (int state = 0; state < STATE_COUNT; state++) {
        if (!is_all) {
            idset_copy(&common, &step->positions[state]);
            idset_intersect(&common, &wanted);
        }
        progress->indices[state] = idset_count(is_all ? &step->positions[state] : &common);
    }
    idset_clear(&wanted);
    idset_clear(&common);
}

/* Fills all but the texts. `indices` may be NULL. */
static struct headway measure_step(const struct charge *charge, const struct step *step,
                                   const struct idset *indices)
{
    struct headway headway = {.job = charge->id};
    count_indices(step, indices, &headway.progress);
    headway.state = state_of_progress(&headway.progress, step_state(step));
    const struct pace *pace = &step->pace;
    uint64_t ended = pace->older.ms ? count_ended(step) - pace->older.ended : 0;
    if (ended == 0 || state_is_final(headway.state))
        return headway;
    double beat_ms = (double)(now_ms() + charge->controller->clock_offset - pace->older.ms) / (double)ended;
    const uint64_t *counts = headway.progress.indices;
    /* What runs is half done, on average. */
    double open = (double)counts[STATE_WAITING] + (double)counts[STATE_RUNNING] / 2;
    headway.beat_ns = (int64_t)MIN(beat_ms * 1e6 + 1, LONGEST);
    headway.left_ms = (int64_t)MIN(beat_ms * open + 1, LONGEST);
    return headway;
}

static struct headway measure_job(const struct charge *charge)
{
    const struct job *job = charge->job;
    struct headway headway = {charge->id, xstrdup(job->spec.name), job_state(job), job->progress};
    double per_ns = 0;
    for (const struct step *step = job->steps; step < job->steps + job->spec.step_count; step++) {
        if (step->ended || step->spec->service)
            continue;
        struct headway part = step->pace.older.ms ? measure_step(charge, step, NULL) : (struct headway){0};
        per_ns += part.beat_ns ? 1 / (double)part.beat_ns : 0;
        headway.left_ms = MAX(headway.left_ms, part.left_ms);
        headway.may_take_longer |= !part.left_ms;
    }
    headway.beat_ns = per_ns > 0 ? (int64_t)(1 / per_ns + 0.5) : 0;
    return headway;
}

static bool is_asked(const struct overview_request *request, const struct step *step)
{
    return !request->step || strcmp(request->step, step->spec->name) == 0;
}

static void add_steps(const struct charge *charge, const struct overview_request *request,
                      struct overview *overview)
{
    struct job *job = charge->job;
    struct step *end = job->steps + job->spec.step_count;
    int64_t places[STATE_COUNT];
    for (const struct step *step = job->steps; step < end; step++)
        overview->rows_by_state[step_state(step)] += is_asked(request, step);
    overview_ration(overview->rows_by_state, request->most_rows, places);
    for (struct step *step = job->steps; step < end; step++) {
        if (!is_asked(request, step) || places[step_state(step)]-- <= 0)
            continue;
        struct headway *row = ARRAY_PUSH(overview->rows, overview->row_count);
        *row = measure_step(charge, step, &request->indices);
        row->name = xstrdup(step->spec->name);
        if (row->progress.indices[STATE_WAITING] > 0 || idset_is_empty(&request->indices))
            row->why = step_why(job->model, step);
        /* Some of a step's indices may be in another state than the whole. */
        overview->rows_by_state[step_state(step)]--;
        overview->rows_by_state[row->state]++;
    }
}

static bool is_live(const struct charge *charge)
{
    return charge->phase == PHASE_RUNNING && charge->job->open_steps > 0;
}

static void add_jobs(const struct controller *controller, int64_t most_rows, struct overview *overview)
{
    int64_t places[STATE_COUNT];
    for (const struct charge *charge = controller->charges; charge; charge = charge->hh.next)
        if (is_live(charge))
            overview->rows_by_state[job_state(charge->job)]++;
    overview_ration(overview->rows_by_state, most_rows, places);
    for (const struct charge *charge = controller->charges; charge; charge = charge->hh.next) {
        if (!is_live(charge) || places[job_state(charge->job)]-- <= 0)
            continue;
        struct headway *row = ARRAY_PUSH(overview->rows, overview->row_count);
        *row = measure_job(charge);
        struct step *next = charge->job->queue ? charge->job->queue : charge->job->steps;
        if (row->progress.indices[STATE_RUNNING] == 0)
            row->why = step_why(controller->model, next);
    }
}

/* The failures that are newest among some jobs', oldest first. */
struct latest {
    struct mishap_of {
        const struct mishap *mishap;
        int64_t job;
    } items[MOST_MISHAPS + 1];
    size_t count;
};

static void gather_failures(const struct charge *charge, const struct overview_request *request,
                            struct latest *latest)
{
    const struct job *job = charge->job;
    for (size_t i = 0; i < job->mishap_count; i++) {
        const struct mishap *mishap = &job->mishaps[i];
        if (!is_asked(request, &job->steps[mishap->step]) ||
            (!idset_is_empty(&request->indices) && !idset_contains(&request->indices, mishap->index)))
            continue;
        size_t at = latest->count++;
        for (; at > 0 && latest->items[at - 1].mishap->number > mishap->number; at--)
            latest->items[at] = latest->items[at - 1];
        latest->items[at] = (struct mishap_of){mishap, charge->id};
        if (latest->count > MOST_MISHAPS)
            memmove(latest->items, latest->items + 1, --latest->count * sizeof *latest->items);
    }
}

static void add_failures(const struct controller *controller, const struct charge *only,
                         const struct overview_request *request, struct strings *lines)
{
    struct latest latest = {0};
    for (const struct charge *charge = only ? only : controller->charges; charge;
         charge = only ? NULL : charge->hh.next)
        if (is_live(charge))
            gather_failures(charge, request, &latest);
    for (size_t i = 0; i < latest.count; i++)
        strings_printf(lines, "%" PRId64 "/%s", latest.items[i].job, latest.items[i].mishap->text);
}

static int by_node_id(const void *one, const void *other)
{
    int64_t left = ((const struct node_use *)one)->id;
    int64_t right = ((const struct node_use *)other)->id;
    return (left > right) - (left < right);
}

static void add_nodes(const struct model *model, struct overview *overview)
{
    for (const struct node *node = model->nodes; node; node = node->hh.next) {
        struct node_use use = {.id = node->id, .state = node->state};
        if (node->state != NODE_LOST) {
            use.offered = use.held = node->offered;
            amounts_add(&use.held, &node->free, -1);
        }
        overview->nodes_by_state[node->state]++;
        amounts_add(&overview->all_nodes.offered, &use.offered, 1);
        amounts_add(&overview->all_nodes.held, &use.held, 1);
        if (HASH_COUNT(model->nodes) <= MOST_LISTED_NODES) {
            use.host = xstrdup(node->facts.host);
            *ARRAY_PUSH(overview->nodes, overview->node_count) = use;
        }
    }
    if (overview->node_count > 1)
        qsort(overview->nodes, overview->node_count, sizeof *overview->nodes, by_node_id);
}

/* As in a status, what is shown as done is on disk. But no commit is hurried, and an idle job causes none. */
static void answer_once_stored(const struct client *client, struct message *answer)
{
    struct controller *controller = client->controller;
    if (controller->store && !controller->stall && (controller->commit_is_set || controller->is_committing))
        commit_then(controller, (struct sequel){SEQUEL_ANSWER, .number = client->number, .message = *answer});
    else
        link_send(client->link, answer);
}

/* With a NULL charge, of all jobs. */
static void send_overview(const struct client *client, const struct charge *charge,
                          const struct message *message)
{
    const struct controller *controller = client->controller;
    struct overview_request request = {0};
    struct overview overview = {0};
    struct wire wire = message_reader(message);
    overview_request_transfer(&wire, &request);
    if (charge) {
        overview.job = measure_job(charge);
        add_steps(charge, &request, &overview);
    } else {
        add_jobs(controller, request.most_rows, &overview);
    }
    add_nodes(controller->model, &overview);
    add_failures(controller, charge, &request, &overview.failures);
    if (controller->stall)
        strings_add(&overview.notes, controller->stall);
    bursts_explain(controller, &overview.notes);
    struct message answer = {.type = MESSAGE_STATUS, .code = message->code};
    wire = wire_writer(&answer.tail);
    overview_transfer(&wire, &overview);
    answer_once_stored(client, &answer);
    overview_clear(&overview);
    overview_request_clear(&request);
}

bool overview_serve(struct client *client, const struct message *message)
{
    if (message->code == STATUS_IN_FULL)
        return false;
    bool is_of_one = message->code == STATUS_OF_STEPS;
    const struct charge *charge = is_of_one ? charge_find(client->controller, message->job) : NULL;
    if (is_of_one && !(charge && is_live(charge)))
        return false;
    send_overview(client, charge, message);
    return true;
}
