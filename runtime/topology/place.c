#include "runtime/topology/place.h"

#include <stdlib.h>

#include "runtime/topology/deal.h"

static enum ranking implied_ranking(const struct place_request *request)
{
    if (request->mapping == MAP_NODE)
        return RANK_NODE;
    if (request->spans)
        return RANK_SPAN;
    return request->mapping == MAP_OBJECT ? RANK_FILL : RANK_SLOT;
}

static struct place_request with_implications(struct place_request request)
{
    /* Several tasks on each core, with a thread each. */
    request.hwthreads |= request.mapping == MAP_PPR && request.map_level == LEVEL_CORE &&
                         request.per_object > 1 && request.binding == BIND_OBJECT &&
                         request.bind_level == LEVEL_HWTHREAD;
    bool takes_one_core =
        request.binding == BIND_OBJECT && request.bind_level == LEVEL_CORE && !request.hwthreads;
    if (!request.cpus_per_task && (request.ordered || takes_one_core))
        request.cpus_per_task = 1;
    if (request.mapping == MAP_DEFAULT && request.binding == BIND_OBJECT && !request.cpus_per_task) {
        request.mapping = MAP_OBJECT;
        request.map_level = request.bind_level;
    }
    if (request.ranking == RANK_DEFAULT)
        request.ranking = implied_ranking(&request);
    return request;
}

/* Fills a zeroed seating, which the caller clears even on failure. */
static int seat_tasks(struct seating *seating, const struct problem *problem, struct error *error)
{
    seating->sites = xcalloc(problem->host_count, sizeof *seating->sites);
    seating->site_count = problem->host_count;
    for (size_t i = 0; i < seating->site_count; i++)
        if (site_init(&seating->sites[i], &problem->hosts[i], &seating->request, error) < 0)
            return -1;
    return deal(seating, problem, error);
}

static void seating_clear(struct seating *seating)
{
    for (size_t i = 0; i < seating->site_count; i++)
        site_clear(&seating->sites[i]);
    for (size_t i = 0; i < seating->seat_count; i++) {
        hwloc_bitmap_free(seating->seats[i].task.cpus);
        free(seating->seats[i].task.gpus);
    }
    free(seating->sites);
    free(seating->seats);
}

static int pin_site(const struct seating *seating, struct site *site, struct error *error)
{
    site->overfull = (size_t)site->tasks > site->cpu_count;
    for (struct seat *seat = site->seats; seat; seat = seat->next) {
        size_t rank = (size_t)(seat - seating->seats);
        if (site_pin(site, seat, seating->request.pins[rank].slots, error) < 0)
            return error_set(error, "rank %zu of the rank file: %s", rank, error->text);
    }
    return 0;
}

static int furnish_site(const struct seating *seating, struct site *site, struct idset *gpus,
                        struct error *error)
{
    const struct place_request *request = &seating->request;
    if (site->tasks == 0)
        return 0;
    if ((request->pins ? pin_site(seating, site, error) : site_map(site, request, error)) < 0)
        return -1;
    if (!request->pins)
        site_bind(site, request);
    if (request->gpus_per_task && site_give_gpus(site, request->gpus_per_task, gpus, error) < 0)
        return -1;
    site_unbind(site, request);
    return 0;
}

struct rank_key {
    int parts[5];
};

static struct rank_key key_of(const struct seat *seat, enum ranking ranking)
{
    int program = seat->task.program;
    int site = seat->task.node;
    switch (ranking) {
    case RANK_NODE:
        return (struct rank_key){{program, seat->on_site, site}};
    case RANK_FILL:
        return (struct rank_key){{program, seat->round, site, seat->object, seat->on_site}};
    case RANK_SPAN:
        return (struct rank_key){{program, seat->in_object, site, seat->object}};
    default:
        return (struct rank_key){{program, seat->round, site, seat->on_site}};
    }
}

static int by_rank(const void *left, const void *right, void *context)
{
    const struct place_request *request = context;
    struct rank_key a = key_of(left, request->ranking);
    struct rank_key b = key_of(right, request->ranking);
    for (size_t i = 0; i < COUNT_OF(a.parts); i++)
        if (a.parts[i] != b.parts[i])
            return a.parts[i] - b.parts[i];
    return 0;
}

/* Moves the tasks into the layout. The sites' lists of seats do not survive that. */
static void rank_tasks(struct seating *seating, struct layout *layout)
{
    if (!seating->request.pins && seating->seat_count > 1)
        qsort_r(seating->seats, seating->seat_count, sizeof *seating->seats, by_rank, &seating->request);
    for (size_t i = 0; i < seating->site_count; i++)
        seating->sites[i].tasks = 0;
    for (size_t rank = 0; rank < seating->seat_count; rank++) {
        struct placed_task *task = ARRAY_PUSH(layout->tasks, layout->size);
        *task = seating->seats[rank].task;
        task->local_rank = seating->sites[task->node].tasks++;
        task->gpu_naming = machine_gpus(seating->sites[task->node].host->machine)->naming;
    }
    seating->seat_count = 0;
}

static void note_crowding(const struct seating *seating, struct layout *layout, struct strings *notices)
{
    const struct place_request *request = &seating->request;
    bool is_expected = request->oversubscribes || request->overloads || request->pins;
    for (const struct site *site = seating->sites; site < seating->sites + seating->site_count; site++) {
        layout->oversubscribed |= site->overfull || (site->tasks > 0 && !site->cpus->core);
        if (notices && notices->count == 0 && !is_expected && (size_t)site->tasks > site->cpu_count)
            strings_printf(
                notices,
                "%d tasks on the %zu %s of %s run unbound, and yield when idle (--oversubscribe hides this)",
                site->tasks, site->cpu_count, cpu_noun(site), site->host->name);
    }
}

int place(const struct problem *problem, struct layout *layout, struct strings *notices, struct error *error)
{
    struct seating seating = {.request = with_implications(*problem->request)};
    int result = seat_tasks(&seating, problem, error);
    for (size_t i = 0; i < seating.site_count && result == 0; i++)
        result = furnish_site(&seating, &seating.sites[i], NULL, error);
    if (result == 0) {
        layout->node_count = (int)seating.site_count;
        note_crowding(&seating, layout, notices);
        rank_tasks(&seating, layout);
    }
    seating_clear(&seating);
    return result;
}

/* Whole cores, and none shared. Placing the real request on those leaves it at least as much room. */
static struct place_request for_reserving(struct place_request request)
{
    if (request.map_level == LEVEL_HWTHREAD) {
        request.mapping = MAP_SLOT;
        request.map_level = LEVEL_NODE;
    }
    request.binding = BIND_DEFAULT;
    request.hwthreads = request.oversubscribes = request.overloads = false;
    return with_implications(request);
}

int place_choose(const struct problem *problem, struct idset *cores, struct idset *gpus, struct error *error)
{
    struct seating seating = {.request = for_reserving(*problem->request)};
    int result = seat_tasks(&seating, problem, error);
    struct site *site = seating.sites;
    if (result == 0)
        result = furnish_site(&seating, site, gpus, error);
    if (result == 0 && site->overfull)
        result = error_set(error, "%s has too few cores", site->host->name);
    for (size_t i = 0; i < site->object_count && result == 0; i++)
        for (int taken = 0; taken < site->objects[i].tasks * seating.request.cpus_per_task; taken++)
            idset_add(cores, site->cpus[site->objects[i].first + taken].number);
    seating_clear(&seating);
    return result;
}
