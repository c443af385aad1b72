#include "runtime/topology/site.h"

#include <stdlib.h>
#include <sys/param.h>

#include "runtime/topology/slot_list.h"

/* Steps through a set, or through every number below `count` if there is no set. Start with -1. */
static int next_member(const struct idset *set, int count, int member)
{
    if (set)
        return (int)idset_next(set, member);
    return member + 1 < count ? member + 1 : -1;
}

static void list_cpus(struct site *site, bool by_thread)
{
    const struct machine *machine = site->host->machine;
    for (int number = -1;
         (number = next_member(site->host->cores, machine_core_count(machine), number)) >= 0;) {
        const struct core *core = machine_core(machine, number);
        if (!core || !by_thread) {
            *ARRAY_PUSH(site->cpus, site->cpu_count) = (struct cpu){number, core, -1};
            continue;
        }
        for (int thread = -1; (thread = hwloc_bitmap_next(core->threads, thread)) >= 0;)
            *ARRAY_PUSH(site->cpus, site->cpu_count) = (struct cpu){number, core, thread};
    }
}

static void list_gpus(struct site *site)
{
    int count = (int)machine_gpus(site->host->machine)->count;
    for (int gpu = -1; (gpu = next_member(site->host->gpus, count, gpu)) >= 0;)
        *ARRAY_PUSH(site->gpus, site->gpu_count) = gpu;
}

const struct gpu *site_gpu(const struct site *site, size_t position)
{
    return &machine_gpus(site->host->machine)->items[site->gpus[position]];
}

const char *cpu_noun(const struct site *site)
{
    return site->cpu_count > 0 && site->cpus->thread >= 0 ? "hardware threads" : "cores";
}

int site_object_id(const struct site *site, size_t position, enum level level)
{
    const struct cpu *cpu = &site->cpus[position];
    if (level >= LEVEL_CORE)
        return level == LEVEL_CORE ? cpu->number : (int)position;
    return cpu->core ? cpu->core->within[level] : 0;
}

/* Adds the CPU at `position` to the last object, or starts one with it. */
static struct object *extend_objects(struct site *site, size_t position, bool starts)
{
    if (position == 0) {
        free(site->objects);
        site->objects = NULL;
        site->object_count = 0;
    }
    if (position == 0 || starts)
        ARRAY_PUSH(site->objects, site->object_count)->first = (int)position;
    struct object *object = &site->objects[site->object_count - 1];
    object->count++;
    return object;
}

void site_group(struct site *site, enum level level)
{
    for (size_t i = 0; i < site->cpu_count; i++)
        extend_objects(site, i,
                       i > 0 && site_object_id(site, i, level) != site_object_id(site, i - 1, level));
}

static bool is_near(const struct site *site, size_t gpu, size_t cpu)
{
    hwloc_const_cpuset_t near = site_gpu(site, gpu)->near;
    return near && site->cpus[cpu].core && hwloc_bitmap_intersects(near, site->cpus[cpu].core->threads);
}

void site_group_by_gpus(struct site *site)
{
    for (size_t i = 0; i < site->cpu_count; i++) {
        /* Nearness changes only between NUMA nodes or packages. */
        if (i > 0 && site_object_id(site, i, LEVEL_NUMA) == site_object_id(site, i - 1, LEVEL_NUMA) &&
            site_object_id(site, i, LEVEL_PACKAGE) == site_object_id(site, i - 1, LEVEL_PACKAGE)) {
            extend_objects(site, i, false);
            continue;
        }
        int near = 0;
        bool differs = false;
        for (size_t gpu = 0; gpu < site->gpu_count; gpu++) {
            near += is_near(site, gpu, i);
            differs |= i > 0 && is_near(site, gpu, i) != is_near(site, gpu, i - 1);
        }
        extend_objects(site, i, differs)->gpus = near;
    }
}

/* The run of CPUs in the package with this logical number, which is empty if there is none. */
static struct object find_package(const struct site *site, int wanted)
{
    struct object run = {0};
    int package = 0;
    for (size_t i = 0; i < site->cpu_count; i++) {
        package +=
            i > 0 && site_object_id(site, i, LEVEL_PACKAGE) != site_object_id(site, i - 1, LEVEL_PACKAGE);
        if ((wanted == SLOT_ANY || package == wanted) && run.count++ == 0)
            run.first = (int)i;
    }
    return run;
}

static int resolve_range(const struct site *site, struct slot_range range, struct object *run,
                         struct error *error)
{
    const char *name = site->host->name;
    *run = find_package(site, range.package);
    if (run->count == 0)
        return error_set(error, "%s has no package %d", name, range.package);
    if (range.last >= run->count && range.package == SLOT_ANY)
        return error_set(error, "%s offers %s 0 to %d, and not %d", name, cpu_noun(site), run->count - 1,
                         range.last);
    if (range.last >= run->count)
        return error_set(error, "package %d of %s offers %s 0 to %d, and not %d", range.package, name,
                         cpu_noun(site), run->count - 1, range.last);
    run->first += range.first;
    if (range.last != SLOT_ANY)
        run->count = range.last - range.first + 1;
    return 0;
}

int site_resolve(const struct site *site, const char *slots, int **positions, size_t *count,
                 struct error *error)
{
    struct slot_list list = {0};
    struct idset seen = {0};
    int result = slot_list_parse(&list, slots, error);
    for (size_t i = 0; i < list.count && result == 0; i++) {
        struct object run;
        result = resolve_range(site, list.ranges[i], &run, error);
        for (int position = run.first; result == 0 && position < run.first + run.count; position++) {
            if (!idset_contains(&seen, position))
                *ARRAY_PUSH(*positions, *count) = position;
            idset_add(&seen, position);
        }
    }
    idset_clear(&seen);
    free(list.ranges);
    return result;
}

static int ascending(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static int keep_listed(struct site *site, const struct place_request *request, struct error *error)
{
    int *positions = NULL;
    size_t count = 0;
    int result = site_resolve(site, request->cpu_list, &positions, &count, error);
    if (result == 0 && positions) {
        if (!request->ordered)
            qsort(positions, count, sizeof *positions, ascending);
        struct cpu *kept = xcalloc(count, sizeof *kept);
        for (size_t i = 0; i < count; i++)
            kept[i] = site->cpus[positions[i]];
        free(site->cpus);
        site->cpus = kept;
        site->cpu_count = count;
    }
    free(positions);
    return result;
}

static int count_cores(const struct site *site)
{
    int count = 0;
    for (size_t i = 0; i < site->cpu_count; i++)
        count += i == 0 || site->cpus[i].number != site->cpus[i - 1].number;
    return count;
}

/* How many tasks the site takes before the next one gets any. */
static int capacity_of(const struct site *site, const struct place_request *request)
{
    struct slots slots = site->host->slots;
    if (request->mapping == MAP_PPR) {
        int64_t all = MIN((int64_t)request->per_object * (int64_t)site->object_count, MOST_TASKS + 1);
        return slots.exact ? MIN(slots.count, (int)all) : (int)all;
    }
    if (slots.exact)
        return slots.count;
    int capacity = slots.count;
    if (capacity == 0)
        capacity = request->hwthreads ? (int)site->cpu_count : count_cores(site);
    if (request->cpus_per_task > 1)
        capacity = MIN(capacity, (int)site->cpu_count / request->cpus_per_task);
    if (request->gpus_per_task)
        capacity = MIN(capacity, (int)site->gpu_count / request->gpus_per_task);
    return capacity;
}

int site_init(struct site *site, const struct place_host *host, const struct place_request *request,
              struct error *error)
{
    site->host = host;
    const enum level levels[] = {request->map_level, request->bind_level};
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (!machine_has_level(host->machine, levels[i]))
            return error_set(error, "%s has no %s", host->name, level_name(levels[i]));
    list_cpus(site, request->hwthreads || request->map_level == LEVEL_HWTHREAD);
    if (site->cpu_count == 0)
        return error_set(error, "%s offers no cores", host->name);
    if (request->cpu_list && keep_listed(site, request, error) < 0)
        return -1;
    if (request->gpus_per_task)
        list_gpus(site);
    /* Open MPI 4 reads "core:PE=4" as four cores at a time. */
    bool is_too_small = request->mapping == MAP_OBJECT && request->cpus_per_task > 1 &&
                        request->map_level >= (request->hwthreads ? LEVEL_HWTHREAD : LEVEL_CORE);
    site_group(site, is_too_small ? LEVEL_NODE : request->map_level);
    site->capacity = capacity_of(site, request);
    if (request->mapping == MAP_PPR && host->slots.exact && host->slots.count > site->capacity)
        return error_set(error, "%d tasks on %s are too many: ppr:%d:%s has places for %d", host->slots.count,
                         host->name, request->per_object, level_name(request->map_level), site->capacity);
    return 0;
}

void site_clear(struct site *site)
{
    free(site->cpus);
    free(site->objects);
    free(site->gpus);
}
