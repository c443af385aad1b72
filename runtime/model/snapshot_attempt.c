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

static bool are_free(const struct idset *members, const struct idset *free_members)
{
    struct idset taken = {0};
    idset_copy(&taken, members);
    idset_subtract(&taken, free_members);
    bool are_all = idset_is_empty(&taken);
    idset_clear(&taken);
    return are_all;
}

static void transfer_grant(struct wire *wire, struct grant *grant, const struct node *node, bool has_ended)
{
    const struct machine *machine = node->facts.machine;
    snapshot_set(wire, &grant->members[RESOURCE_CORES], (uint64_t)machine_core_count(machine));
    snapshot_set(wire, &grant->members[RESOURCE_GPUS], machine_gpus(machine)->count);
    wire_int64(wire, &grant->amounts.of[RESOURCE_MEMORY]);
    WIRE_BOUNDED(wire, grant->excess_bytes, INT64_MAX / 2);
    wire_check(wire, grant->amounts.of[RESOURCE_MEMORY] >= 0);
    for (int i = 0; wire_is_reading(wire) && !wire->failed && i < NUMBERED_RESOURCES; i++) {
        grant->amounts.of[i] = (int64_t)idset_count(&grant->members[i]);
        wire_check(wire, has_ended || are_free(&grant->members[i], &node->free_members[i]));
    }
}

/* Either every part has seats, or none has. */
static void transfer_seats(struct wire *wire, struct part *part, const struct node *node)
{
    bool has_seats = part->seats;
    wire_bool(wire, &has_seats);
    bool is_first = part == part->attempt->parts;
    wire_check(wire, is_first || has_seats == (part->attempt->parts->seats != NULL));
    wire_check(wire, !has_seats || !allot_is_given(part->attempt->step));
    if (!has_seats || wire->failed)
        return;
    int all = machine_core_count(node->facts.machine);
    size_t count = (size_t)part->grant.amounts.of[RESOURCE_CORES];
    snapshot_set(wire, &part->first_cores, (uint64_t)all);
    if (wire_is_reading(wire))
        part->seats = xcalloc(count, sizeof *part->seats);
    for (size_t i = 0; i < count; i++)
        WIRE_BOUNDED(wire, part->seats[i], all);
}

/* One that has ended, or whose node was lost, keeps the cores that it had. */
static bool has_its_cores(const struct part *part, const struct node *node, bool has_ended)
{
    int64_t cores = part->grant.amounts.of[RESOURCE_CORES];
    if (allot_is_given(part->attempt->step))
        return true;
    if (has_ended || node->state == NODE_LOST)
        return part->tasks > 0 && cores > 0 && cores % part->tasks == 0;
    return cores > 0 && cores == (int64_t)part->tasks * part->attempt->holding.cores;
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
    transfer_grant(wire, &part->grant, node, has_ended);
    transfer_seats(wire, part, node);
    if (!wire_is_reading(wire) || wire->failed)
        return;
    part->grant.node = node;
    wire_check(wire, has_its_cores(part, node, has_ended));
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

static void transfer_holding(struct wire *wire, struct model *model, struct attempt *attempt)
{
    holding_transfer(wire, &attempt->holding);
    WIRE_BOUNDED(wire, attempt->first_cores, MOST_CORES + 1);
    WIRE_BOUNDED(wire, attempt->rung, INT_MAX);
    attempt_book_claims(attempt, -1);
    claims_transfer(wire, model->pools, &attempt->claims, &attempt->claim_count);
    attempt_book_claims(attempt, 1);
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
    WIRE_BOUNDED(wire, attempt->cause, CAUSE_COUNT);
    wire_bool(wire, &attempt->ran_out_of_memory);
    wire_bool(wire, &attempt->was_stopped);
    wire_int(wire, &attempt->kill_signal);
    transfer_holding(wire, model, attempt);
    transfer_members(wire, attempt, attempt->members, (size_t)step->tasks);
    for (size_t i = 0; i < attempt->part_count; i++)
        transfer_part(wire, model, &attempt->parts[i]);
    wire_check(wire, attempt->open_parts > 0);
}
