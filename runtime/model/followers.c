#include "runtime/model/followers.h"

#include <limits.h>
#include <signal.h>
#include <sys/param.h>

#include "runtime/model/allot.h"
#include "runtime/model/attempt.h"
#include "runtime/model/nodes.h"
#include "runtime/model/queue.h"
#include "runtime/model/references.h"
#include "runtime/model/snapshot.h"
#include "runtime/model/step.h"

#define LEAST_QUICK_RUN 4
#define FOLLOWERS_EACH 8
#define MOST_FOLLOWERS 64

/* Whether a lost node had started its followers cannot be known. That costs nothing only where the loss ends
 * the instance. */
static bool may_have_followers(const struct model *model)
{
    const struct node *node = model->nodes;
    return !model->may_grow && HASH_COUNT(model->nodes) == 1 && !node->facts.address &&
           node->state == NODE_UP && node->is_reachable && node->free.of[RESOURCE_CORES] >= 0 &&
           !node->is_overdrawn && !model->waiters && model->service_count == 0;
}

/* Any of its indices can take another's place, and nothing else hangs on the moment at which one ends. */
static bool is_plain(const struct step *step)
{
    return step->width == 1 && !step->spec->is_batch && !allot_is_given(step) && step->claim_count == 0 &&
           !step->has_each_dependants && (!step->needs_each || step->has_skipped_unfreed) && !step->retries &&
           step->spec->later_memory.count == 0 && step->spec->later_memory_limits.count == 0 &&
           !(step->upcoming.timeout_ms && catalog_has_ends(&step->job->model->catalog));
}

struct step *followers_wanted(const struct model *model)
{
    struct step *step = model->attempts ? model->attempts->step : NULL;
    if (!step || step->quick_run < LEAST_QUICK_RUN || idset_is_empty(&step->startable))
        return NULL;
    const struct step *queued = queue_first(model);
    bool is_alone = (!queued || (queued == step && !queue_next(step))) &&
                    (!model->followers || model->followers->step == step);
    bool has_room = model->follower_count < MIN(step->running * FOLLOWERS_EACH, MOST_FOLLOWERS) &&
                    (!step->max_running || step->running <= step->max_running);
    return is_alone && has_room && is_plain(step) && may_have_followers(model) ? step : NULL;
}

static void add(struct model *model, struct follower follower)
{
    struct follower *added = xcalloc(1, sizeof *added);
    *added = follower;
    DL_APPEND(model->followers, added);
    model->follower_count++;
}

static struct follower take_first(struct model *model)
{
    struct follower *first = model->followers;
    struct follower taken = *first;
    DL_DELETE(model->followers, first);
    model->follower_count--;
    free(first);
    return taken;
}

void follower_create(struct model *model, struct step *step)
{
    struct retry next = step_take_startable(model, step);
    step_touch(model, step);
    add(model, (struct follower){++model->last_serial, step, next.position, next.last_number + 1});
}

const struct follower *model_follower(const struct model *model, int64_t serial)
{
    const struct follower *follower;
    DL_SEARCH_SCALAR(model->followers, follower, serial, serial);
    return follower;
}

void follower_take_over(struct model *model, struct part *part)
{
    struct step *step = part->attempt->step;

    struct follower follower = take_first(model);
    struct grant grant = {part->grant.node, part->grant.amounts};
    for (int i = 0; i < NUMBERED_RESOURCES; i++)
        idset_copy(&grant.members[i], &part->grant.members[i]);
    struct attempt *attempt = attempt_create(step, follower.serial, 1, part->attempt->overtook);
    attempt->holding = part->attempt->holding;
    attempt->first_cores = part->attempt->first_cores;
    part_end(model, part);
    attempt->position = follower.position;
    attempt->index = numbering_index(&step->numbering, follower.position);
    attempt->number = follower.number;
    attempt->parts->grant = grant;
    attempt->parts->tasks = attempt->parts->live_tasks = 1;
    part_enter(attempt->parts, false);
    nodes_review(model, grant.node);

    /* An index that was stopped while the node was starting it ends as it would have. */
    enum state state = STATE_WAITING;
    while (!idset_contains(&step->positions[state], follower.position))
        state++;
    step_move(step, follower.position, state, STATE_RUNNING);
    if (state != STATE_WAITING)
        attempt_stop(model, attempt, step->job->is_abandoned ? SIGKILL : SIGTERM, state);
}

void followers_drop(struct model *model, int64_t serial)
{
    while (model->followers && model->followers->serial <= serial) {
        struct follower follower = take_first(model);
        follower.step->quick_run = 0;
        if (idset_contains(&follower.step->positions[STATE_WAITING], follower.position))
            idset_add(&follower.step->startable, follower.position);
        step_touch(model, follower.step);
    }
}

static void transfer_one(struct wire *wire, struct model *model, const struct follower *known)
{
    struct follower follower = known ? *known : (struct follower){0};
    follower.step = step_refer(wire, model, follower.step);
    if (!follower.step)
        return;
    WIRE_BOUNDED(wire, follower.serial, INT64_MAX);
    WIRE_BOUNDED(wire, follower.position, INT64_MAX);
    WIRE_BOUNDED(wire, follower.number, INT_MAX);
    wire_check(wire,
               follower.step->running > 0 && follower.position <= follower.step->numbering.last_position);
    if (!known && !wire->failed)
        add(model, follower);
}

void followers_transfer(struct wire *wire, struct model *model)
{
    SNAPSHOT_EACH(wire, follower, model->followers, next, transfer_one(wire, model, follower))
}
