/* Requests to resize as their askers know them, and what those may then count on. */
#include "tests/simulation/simulation.h"

#define FIRST_TOKEN 2000000

static struct wish maybe(int64_t odds, int64_t value)
{
    return one_in(odds) ? (struct wish){true, value} : (struct wish){0};
}

struct petition *petition_create(struct resize resize, struct message *request)
{
    struct petition *petition = xcalloc(1, sizeof *petition);
    bool is_node = resize.target == RESIZE_NODE;
    resize.token = sim.petitions ? sim.petitions->resize.token + 1 : FIRST_TOKEN;
    resize.cores = maybe(2, 1 + draw(is_node ? 6 : 3));
    resize.memory_bytes = maybe(3, MEMORY_UNIT * (is_node ? 2 + draw(10) : draw(5)));
    resize.waits = !one_in(3);
    resize.forces = one_in(6);
    struct wish licenses = maybe(resize.cores.is_set || resize.memory_bytes.is_set ? 3 : 1, draw(3));
    *petition = (struct petition){resize, is_node ? (struct wish){0} : licenses, sim.turn, INT64_MAX};
    LL_PREPEND(sim.petitions, petition);
    resize.licenses = &(struct licenses){POOL, licenses.value};
    resize.license_count = petition->licenses.is_set;
    *request = (struct message){.type = MESSAGE_RESIZE, .serial = resize.token};
    struct wire wire = wire_writer(&request->tail);
    resize_transfer(&wire, &resize);
    trace("resize %" PRId64 " of attempt %" PRId64 " or %" PRId64 "/%d or node %" PRId64 " wants %" PRId64
          " cores, %" PRId64 " bytes and %" PRId64 " licences%s",
          resize.token, resize.serial, resize.job, resize.step, resize.node, wish_or(resize.cores, -1),
          wish_or(resize.memory_bytes, -1), wish_or(petition->licenses, -1), resize.waits ? ", waiting" : "");
    return petition;
}

static bool may_concern(const struct petition *petition, const struct deed *deed)
{
    const struct resize *resize = &petition->resize;
    if (resize->target != RESIZE_STEPS)
        return resize->target == RESIZE_ATTEMPT && resize->serial == deed->serial;
    return resize->job == deed->job && (resize->step == NO_STEP || resize->step == deed->step) &&
           (resize_is_lasting(resize) || idset_contains(&resize->indices, deed->index));
}

static bool was_granted_to(const struct petition *petition, const struct deed *deed)
{
    return petition->is_granted && may_concern(petition, deed) && !deed->is_disowned &&
           (petition->resize.target == RESIZE_ATTEMPT ||
            (deed->stopped_turn > petition->answered_turn &&
             (resize_is_lasting(&petition->resize) || deed->granted_turn < petition->asked_turn)));
}

/* Even a refusal does not rule that out, as an earlier controller may have granted it. */
static bool may_apply_after(const struct petition *petition, const struct deed *deed, int64_t turn)
{
    return petition->answered_turn >= turn && may_concern(petition, deed);
}

static int64_t not_given_back(const struct deed *deed, int64_t count, int64_t since_turn)
{
    for (const struct petition *petition = sim.petitions; petition; petition = petition->next)
        if (may_apply_after(petition, deed, since_turn))
            count = MIN(count, wish_or(petition->licenses, count));
    return count;
}

int64_t petitions_licenses(const struct deed *deed, int64_t first, int64_t *pool)
{
    int64_t count = not_given_back(deed, first, 0);
    for (const struct petition *petition = sim.petitions; petition; petition = petition->next) {
        if (!petition->licenses.is_set || !may_concern(petition, deed))
            continue;
        *pool = MAX(*pool, petition->pool);
        if (was_granted_to(petition, deed))
            count = MAX(count, not_given_back(deed, petition->licenses.value, petition->asked_turn));
    }
    return count;
}

/* What the node has is what was granted, or what another request may have made of that. */
static void check_refitted(const struct petition *granted, const struct deed *deed,
                           const struct holding *holding)
{
    bool has_cores = !granted->resize.cores.is_set;
    bool has_memory = !granted->resize.memory_bytes.is_set;
    for (const struct petition *petition = sim.petitions; petition; petition = petition->next) {
        if (!may_apply_after(petition, deed, granted->asked_turn))
            continue;
        has_cores |= wish_or(petition->resize.cores, -1) == holding->cores;
        has_memory |= wish_or(petition->resize.memory_bytes, -1) == holding->memory_bytes;
    }
    REQUIRE(has_cores && has_memory, "resize %" PRId64 " is granted before attempt %" PRId64 " is refitted",
            granted->resize.token, deed->serial);
}

void petition_hear(struct petition *petition, const struct message *answer)
{
    REQUIRE(!strstr(buffer_text(&answer->tail), "damaged"), "a resize is damaged");
    trace("resize %" PRId64 " is answered: \"%s\"", answer->serial, buffer_text(&answer->tail));
    petition->answered_turn = sim.turn;
    petition->is_granted = answer->tail.length == 0;
    sim.sights[petition->is_granted ? SIGHT_RESIZE_GRANTED : SIGHT_RESIZE_REFUSED]++;
    for (const struct deed *deed = sim.deeds; deed; deed = deed->next) {
        if (!was_granted_to(petition, deed))
            continue;
        for (const struct deed_part *part = deed->parts; part < deed->parts + deed->part_count; part++)
            if (part->cores > 0 && !part->life->is_written_off)
                check_refitted(petition, deed, &part->holding);
        truth_check_licenses(deed);
    }
}

void petition_withdraw(struct petition *petition)
{
    trace("resize %" PRId64 " is withdrawn", petition->resize.token);
    petition->is_withdrawn = true;
    sim.sights[SIGHT_RESIZE_WITHDRAWN]++;
}

void petitions_watch_controller(void)
{
    for (struct petition *petition = sim.petitions; petition; petition = petition->next)
        if (petition->answered_turn == INT64_MAX)
            petition->pool = MAX(petition->pool, sim.controller->settings.pools->count);
    for (const struct waiter *waiter = sim.controller->model->waiters; waiter; waiter = waiter->next) {
        struct petition *petition;
        LL_SEARCH_SCALAR(sim.petitions, petition, resize.token, waiter->resize.token);
        sim.sights[SIGHT_RESIZE_QUEUED] += !petition->was_queued;
        petition->was_queued = true;
    }
}

/* While the disk is full, a grant is told without being stored. */
void petitions_disown(void)
{
    for (struct petition *petition = sim.petitions; petition && sim.has_stalled; petition = petition->next)
        petition->is_granted = false;
}

void petitions_check_end(void)
{
    for (const struct petition *petition = sim.petitions; petition; petition = petition->next)
        REQUIRE(petition->answered_turn < INT64_MAX || petition->is_withdrawn || sim.has_ended,
                "resize %" PRId64 " is never answered", petition->resize.token);
}

void petitions_destroy(void)
{
    for (struct petition *petition; (petition = sim.petitions); free(petition)) {
        sim.petitions = petition->next;
        resize_clear(&petition->resize);
    }
}
