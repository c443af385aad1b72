/* An attempt and its parts, in a snapshot. */
#include "runtime/model/snapshot.h"

#include <limits.h>

#include "runtime/model/allot.h"
#include "runtime/model/attempt.h"
#include "runtime/model/references.h"

static void transfer_members(struct wire *wire, const struct attempt *attempt, struct member *members,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        WIRE_BOUNDED(wire, members[i].world, (int64_t)i + 1);
        WIRE_BOUNDED(wire, members[i].part, (int64_t)attempt->part_count);
        WIRE_BOUNDED(wire, members[i].joins, INT_MAX);
        WIRE_BOUNDED(wire, members[i].joins_awaited, INT_MAX);
        wire_bool(wire, &members[i].inside);
        wire_bool(wire, &members[i].exited);
    }
}

static bool is_sound(const struct grant *grant, bool has_ended)
{
    const struct node *node = grant->node;
    bool holds = amounts_cover(has_ended ? &node->offered : &node->free, &grant->amounts);
    for (int i = 0; holds && i < NUMBERED_RESOURCES; i++) {
        struct idset taken = {0};
        idset_copy(&taken, &grant->members[i]);
        idset_subtract(&taken, &node->free_members[i]);
        holds = idset_count(&grant->members[i]) == (uint64_t)grant->amounts.of[i] &&
                (has_ended || idset_is_empty(&taken));
        idset_clear(&taken);
    }
    return holds;
}

static void transfer_part(struct wire *wire, struct model *model, struct part *part)
{
    const struct step *step = part->attempt->step;
    struct node *node = node_refer(wire, model, part->grant.node);
    if (!node)
        return;
    bool has_ended = part->ended;
    wire_bool(wire, &has_ended);
    wire_bool(wire, &part->was_cut_off);
    WIRE_BOUNDED(wire, part->tasks, step->width + 1);
    WIRE_BOUNDED(wire, part->live_tasks, MOST_TASKS + 1);
    WIRE_ARRAY(wire, part->spawned, part->spawned_count);
    transfer_members(wire, part->attempt, part->spawned, part->spawned_count);
    for (int i = 0; i < NUMBERED_RESOURCES; i++)
        snapshot_set(wire, &part->grant.members[i], (uint64_t)node->offered.of[i]);
    if (!wire_is_reading(wire) || wire->failed)
        return;
    part->grant.node = node;
    part->grant.amounts = allot_amounts(step, (struct share){node, part->tasks});
    wire_check(wire, is_sound(&part->grant, has_ended));
    part_enter(part, has_ended || wire->failed);
}

static struct attempt *transfer_head(struct wire *wire, struct model *model, struct attempt *attempt)
{
    struct step *step = step_refer(wire, model, attempt ? attempt->step : NULL);
    if (!step)
        return NULL;
    int64_t serial = wire_bounded(wire, attempt ? attempt->serial : 0, INT64_MAX);
    int64_t part_count = wire_bounded(wire, attempt ? (int64_t)attempt->part_count : 0, MOST_TASKS + 1);
    bool overtook = attempt && attempt->overtook;
    wire_bool(wire, &overtook);
    if (attempt)
        return attempt;
    wire_check(wire, part_count > 0 && serial <= model->last_serial && !model_attempt(model, serial));
    return wire->failed ? NULL : attempt_create(step, serial, (size_t)part_count, overtook);
}

void snapshot_attempt(struct wire *wire, struct model *model, struct attempt *attempt)
{
    attempt = transfer_head(wire, model, attempt);
    if (!attempt)
        return;
    const struct step *step = attempt->step;
    wire_int64(wire, &attempt->position);
    wire_check(wire, idset_contains(&step->positions[STATE_RUNNING], attempt->position));
    if (!wire->failed)
        attempt->index = numbering_index(&step->numbering, attempt->position);
    WIRE_BOUNDED(wire, attempt->number, INT_MAX);
    WIRE_BOUNDED(wire, attempt->earlier_tries, INT_MAX);
    WIRE_BOUNDED(wire, attempt->earlier_losses, MOST_NODE_LOSSES + 1);
    wire_bool(wire, &attempt->retry_is_free);
    wire_bool(wire, &attempt->has_spawned);
    WIRE_BOUNDED(wire, attempt->outcome, STATE_COUNT);
    wire_text(wire, &attempt->failure);
    wire_int(wire, &attempt->exit_code);
    wire_int(wire, &attempt->kill_signal);
    transfer_members(wire, attempt, attempt->members, (size_t)step->tasks);
    for (size_t i = 0; i < attempt->part_count; i++)
        transfer_part(wire, model, &attempt->parts[i]);
    wire_check(wire, attempt->open_parts > 0);
}
