/* Which CPUs and GPUs of its host each task gets. */
#include "runtime/topology/site.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* A mask that is being made. */
struct mask {
    const struct site *site;
    struct placed_task *task;
    int numa; /* of its first CPU */
};

static void add_cpu(struct mask *mask, size_t position, bool one_thread)
{
    const struct cpu *cpu = &mask->site->cpus[position];
    struct placed_task *task = mask->task;
    if (!cpu->core)
        return;
    if (!task->cpus) {
        task->cpus = must(hwloc_bitmap_alloc());
        task->local_memory = true;
        mask->numa = cpu->core->within[LEVEL_NUMA];
    }
    task->local_memory &= mask->numa == cpu->core->within[LEVEL_NUMA];
    if (cpu->thread >= 0)
        hwloc_bitmap_set(task->cpus, (unsigned)cpu->thread);
    else if (one_thread)
        hwloc_bitmap_set(task->cpus, (unsigned)hwloc_bitmap_first(cpu->core->threads));
    else
        hwloc_bitmap_or(task->cpus, task->cpus, cpu->core->threads);
}

/* Adds all that the site has of the object around a CPU, and returns how many CPUs that is. */
static int add_object(struct mask *mask, size_t position, enum level level)
{
    const struct site *site = mask->site;
    int id = site_object_id(site, position, level);
    size_t first = position;
    while (first > 0 && site_object_id(site, first - 1, level) == id)
        first--;
    size_t end = first;
    for (; end < site->cpu_count && site_object_id(site, end, level) == id; end++)
        add_cpu(mask, end, level == LEVEL_HWTHREAD);
    return (int)(end - first);
}

/* CPUs that equal shares leave over lie between the shares, so that these cover the whole object and do not
 * straddle its halves. */
static void bind_to_share(const struct site *site, struct seat *seat)
{
    const struct object *object = &site->objects[seat->object];
    struct mask mask = {site, &seat->task};
    int64_t first = object->first + (int64_t)seat->in_object * object->count / object->tasks;
    seat->task.cores = MAX(object->count / object->tasks, 1);
    for (int i = 0; i < seat->task.cores; i++)
        add_cpu(&mask, (size_t)(first + i), false);
}

static void bind_to_next(const struct site *site, struct seat *seat, const struct place_request *request)
{
    const struct object *object = &site->objects[seat->object];
    struct mask mask = {site, &seat->task};
    int width = MAX(request->cpus_per_task, 1);
    for (int i = 0; i < MIN(width, object->count); i++) {
        size_t position = (size_t)(object->first + ((int64_t)seat->in_object * width + i) % object->count);
        if (request->binding == BIND_OBJECT)
            seat->task.cores = add_object(&mask, position, request->bind_level);
        else
            add_cpu(&mask, position, false);
    }
}

void site_bind(struct site *site, const struct place_request *request)
{
    bool can_bind = !site->overfull || request->overloads;
    for (struct seat *seat = site->seats; seat; seat = seat->next) {
        seat->task.cores = 1;
        if (can_bind && (request->cpus_per_task || request->binding == BIND_OBJECT))
            bind_to_next(site, seat, request);
        else if (can_bind)
            bind_to_share(site, seat);
        if (request->cpus_per_task)
            seat->task.cores = request->cpus_per_task;
    }
}

void site_unbind(struct site *site, const struct place_request *request)
{
    for (struct seat *seat = site->seats; seat; seat = seat->next) {
        if (seat->task.cpus && request->binding != BIND_NONE)
            continue;
        hwloc_bitmap_free(seat->task.cpus);
        seat->task.cpus = NULL;
        seat->task.local_memory = false;
        if (request->cpu_list)
            add_object(&(struct mask){site, &seat->task}, 0, LEVEL_NODE);
    }
}

int site_pin(struct site *site, struct seat *seat, const char *slots, struct error *error)
{
    int *positions = NULL;
    size_t count = 0;
    int result = site_resolve(site, slots, &positions, &count, error);
    struct mask mask = {site, &seat->task};
    for (size_t i = 0; i < count; i++)
        add_cpu(&mask, (size_t)positions[i], false);
    seat->task.cores = (int)count;
    free(positions);
    return result;
}

enum nearness {
    NEAR_ALL_CPUS,
    NEAR_SOME_CPU,
    ANYWHERE,
    NEARNESS_COUNT
};

static bool is_within(const struct gpu *gpu, hwloc_const_cpuset_t cpus, enum nearness nearness)
{
    if (nearness == ANYWHERE || !gpu->near || !cpus)
        return nearness == ANYWHERE;
    return nearness == NEAR_ALL_CPUS ? hwloc_bitmap_isincluded(cpus, gpu->near)
                                     : hwloc_bitmap_intersects(cpus, gpu->near);
}

static void give_gpu(struct site *site, size_t position, struct placed_task *task, struct idset *given)
{
    const char *name = site_gpu(site, position)->name;
    char *earlier = task->gpus;
    task->gpus = earlier ? xasprintf("%s,%s", earlier, name) : xstrdup(name);
    free(earlier);
    if (given)
        idset_add(given, site->gpus[position]);
    site->gpus[position] = -1;
}

/* Every task gets its near GPUs before any gets a far one, which might be another's near one. */
int site_give_gpus(struct site *site, int each, struct idset *given, struct error *error)
{
    int64_t wanted = (int64_t)site->tasks * each;
    if (wanted > (int64_t)site->gpu_count)
        return error_set(error, "the tasks on %s need %" PRId64 " GPU%s, and it offers %zu", site->host->name,
                         wanted, wanted == 1 ? "" : "s", site->gpu_count);
    int *held = xcalloc((size_t)site->tasks, sizeof *held);
    for (enum nearness nearness = 0; nearness < NEARNESS_COUNT; nearness++) {
        for (struct seat *seat = site->seats; seat; seat = seat->next) {
            for (size_t i = 0; i < site->gpu_count && held[seat->on_site] < each; i++) {
                if (site->gpus[i] >= 0 && is_within(site_gpu(site, i), seat->task.cpus, nearness)) {
                    give_gpu(site, i, &seat->task, given);
                    held[seat->on_site]++;
                }
            }
        }
    }
    free(held);
    return 0;
}
