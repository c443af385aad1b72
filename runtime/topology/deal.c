#include "runtime/topology/deal.h"

#include <inttypes.h>
#include <sys/param.h>

/* One program's tasks, while they are dealt. */
struct hand {
    struct seating *seating;
    const struct cohort *cohort;
    int program;
    int64_t left;
};

static size_t site_count(const struct hand *hand)
{
    return hand->cohort->hosts ? hand->cohort->host_count : hand->seating->site_count;
}

static struct site *site_at(const struct hand *hand, size_t i)
{
    return &hand->seating->sites[hand->cohort->hosts ? (size_t)hand->cohort->hosts[i] : i];
}

static int64_t free_slots(const struct hand *hand, const struct site *site)
{
    return MAX((int64_t)site->capacity * (hand->seating->round + 1) - site->tasks, 0);
}

static int64_t all_free_slots(const struct hand *hand)
{
    int64_t total = 0;
    for (size_t i = 0; i < site_count(hand); i++)
        total += free_slots(hand, site_at(hand, i));
    return total;
}

static void give(struct hand *hand, struct site *site, int64_t count)
{
    struct seating *seating = hand->seating;
    for (; count > 0 && hand->left > 0; count--, hand->left--)
        *ARRAY_PUSH(seating->seats, seating->seat_count) =
            (struct seat){.task = {.program = hand->program, .node = (int)(site - seating->sites)},
                          .round = seating->round,
                          .on_site = site->tasks++};
}

/* How many tasks a site takes when its turn comes. */
static int64_t turn_size(const struct place_request *request, const struct site *site)
{
    if (request->spans)
        return (int64_t)site->object_count;
    return request->mapping == MAP_NODE || request->balances ? 1 : site->capacity;
}

static void fill_slots(struct hand *hand)
{
    for (int64_t before = 0; hand->left > 0 && hand->left != before;) {
        before = hand->left;
        for (size_t i = 0; i < site_count(hand); i++) {
            struct site *site = site_at(hand, i);
            give(hand, site, MIN(turn_size(&hand->seating->request, site), free_slots(hand, site)));
        }
    }
}

static int deal_by_slots(struct hand *hand, struct error *error)
{
    const struct place_request *request = &hand->seating->request;
    int64_t slots = all_free_slots(hand);
    if (hand->left > slots && request->mapping == MAP_PPR)
        return error_set(error, "%" PRId64 " tasks are too many: ppr:%d:%s has places for %" PRId64,
                         hand->left, request->per_object, level_name(request->map_level), slots);
    if (hand->left > slots && request->overflow == OVERFLOW_REFUSE)
        return error_set(error, "%" PRId64 " tasks are too many for %" PRId64 " slots", hand->left, slots);
    fill_slots(hand);
    while (hand->left > 0 && request->overflow == OVERFLOW_WRAP && site_at(hand, 0)->capacity > 0) {
        hand->seating->round++;
        fill_slots(hand);
    }
    for (size_t i = 0, passed = 0; hand->left > 0; i = i + 1 < site_count(hand) ? i + 1 : 0) {
        struct site *site = site_at(hand, i);
        bool is_full = site->host->most_tasks && site->tasks >= site->host->most_tasks;
        passed = is_full ? passed + 1 : 0;
        if (!is_full || passed > site_count(hand))
            give(hand, site, 1);
    }
    return 0;
}

static int deal_by_pins(struct hand *hand, struct error *error)
{
    struct seating *seating = hand->seating;
    while (hand->left > 0) {
        size_t rank = seating->seat_count;
        if (rank >= seating->request.pin_count ||
            (size_t)seating->request.pins[rank].host >= seating->site_count)
            return error_set(error, "the rank file does not place rank %zu", rank);
        give(hand, &seating->sites[seating->request.pins[rank].host], 1);
    }
    return 0;
}

int deal(struct seating *seating, const struct problem *problem, struct error *error)
{
    const struct place_request *request = &seating->request;
    for (size_t i = 0; i < problem->cohort_count; i++) {
        struct hand hand = {seating, &problem->cohorts[i], (int)i, problem->cohorts[i].tasks};
        /* Where not even one task fits, trying one gives the reason. */
        if (hand.left == 0)
            hand.left = request->pins ? (int64_t)request->pin_count : MAX(all_free_slots(&hand), 1);
        if ((int64_t)seating->seat_count + hand.left > MOST_TASKS)
            return error_set(error, "that makes more than the limit of %d tasks", MOST_TASKS);
        if ((request->pins ? deal_by_pins : deal_by_slots)(&hand, error) < 0)
            return -1;
    }
    for (size_t i = seating->seat_count; i-- > 0;) {
        struct site *site = &seating->sites[seating->seats[i].task.node];
        seating->seats[i].next = site->seats;
        site->seats = &seating->seats[i];
    }
    return 0;
}
