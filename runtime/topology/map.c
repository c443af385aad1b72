/* Which of its host's objects each task goes to. */
#include "runtime/topology/site.h"

#include <sys/param.h>

static int width_of(const struct place_request *request)
{
    return MAX(request->cpus_per_task, 1);
}

static bool has_room(const struct object *object, int64_t tasks, const struct place_request *request)
{
    return (object->tasks + tasks) * width_of(request) <= object->count;
}

static void seat_in(struct site *site, struct seat *seat, size_t object)
{
    seat->object = (int)object;
    seat->in_object = site->objects[object].tasks++;
}

/* Objects take turns, and one that is full is passed over while any is not. */
static void map_in_turn(struct site *site, const struct place_request *request)
{
    size_t turn = 0;
    for (struct seat *seat = site->seats; seat; seat = seat->next) {
        size_t passed = 0;
        while (!site->overfull && !has_room(&site->objects[(turn + passed) % site->object_count], 1, request))
            site->overfull = ++passed == site->object_count;
        turn += passed;
        seat_in(site, seat, turn++ % site->object_count);
    }
}

/* Objects too small for their tasks are passed over. Returns false if that leaves too few. */
static bool map_per_object(struct site *site, const struct place_request *request)
{
    struct seat *seat = site->seats;
    for (size_t object = 0; seat && object < site->object_count; object++) {
        int tasks = MIN(request->per_object, site->tasks - seat->on_site);
        if (!site->overfull && !has_room(&site->objects[object], tasks, request))
            continue;
        for (; seat && tasks > 0; tasks--, seat = seat->next)
            seat_in(site, seat, object);
    }
    return !seat;
}

/* Returns false if some task fits in no group of CPUs. */
static bool map_near_gpus(struct site *site, const struct place_request *request)
{
    site_group_by_gpus(site);
    for (struct seat *seat = site->seats; seat; seat = seat->next) {
        struct object *best = NULL;
        for (struct object *object = site->objects; object < site->objects + site->object_count; object++)
            if (has_room(object, 1, request) &&
                (!best || MIN(object->gpus, request->gpus_per_task) > best->gpus))
                best = object;
        if (!best)
            return false;
        best->gpus -= MIN(best->gpus, request->gpus_per_task);
        seat_in(site, seat, (size_t)(best - site->objects));
    }
    return true;
}

static void choose_objects(struct site *site, const struct place_request *request)
{
    if (request->mapping == MAP_PPR && request->map_level != LEVEL_NODE) {
        if (map_per_object(site, request))
            return;
        site->overfull = true;
        site_group(site, request->map_level);
        map_per_object(site, request);
        return;
    }
    /* Tasks that take only some of the CPUs, and were not told which, take those beside GPUs. */
    if (request->gpus_per_task && request->cpus_per_task && request->map_level == LEVEL_NODE &&
        !request->ordered) {
        if (map_near_gpus(site, request))
            return;
        site_group(site, LEVEL_NODE);
    }
    map_in_turn(site, request);
}

int site_map(struct site *site, const struct place_request *request, struct error *error)
{
    choose_objects(site, request);
    bool is_plainly_crowded = width_of(request) == 1 && (size_t)site->tasks > site->cpu_count;
    if (!site->overfull || is_plainly_crowded || request->oversubscribes || request->overloads ||
        request->binding == BIND_NONE)
        return 0;
    if (site->object_count == 1)
        return error_set(error, "%d task%s of %d %s %s not fit on %s, which offers %zu", site->tasks,
                         site->tasks == 1 ? "" : "s", width_of(request), cpu_noun(site),
                         site->tasks == 1 ? "does" : "do", site->host->name, site->cpu_count);
    return error_set(error, "%d tasks of %d %s do not fit by %s on %s, which offers %zu in %zu of those",
                     site->tasks, width_of(request), cpu_noun(site), level_name(request->map_level),
                     site->host->name, site->cpu_count, site->object_count);
}
