/* Moves running tasks to other CPUs. A new thread has its creator's binding, so once a search finds every
 * thread bound, all later ones are too. */
#include "runtime/meter/internal.h"

#include <errno.h>
#include <sched.h>

#define MOST_CPUS 8192
#define MOST_ROUNDS 100
/* A search can miss a process that is being born, or is passing to a new parent. */
#define CLEAN_ROUNDS 2

struct mask {
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
};

struct rebinding {
    hwloc_const_cpuset_t (*cpus_of)(void *context, int task);
    void *context;
    struct idset bound; /* threads; one that binds itself afterwards is left to it */
    bool has_moved_any;
    int result;
    struct error *error;
};

static struct mask mask_of(hwloc_const_cpuset_t cpus)
{
    struct mask mask = {0};
    if (!cpus)
        sched_getaffinity(0, sizeof mask, mask.sets);
    for (int cpu = -1; cpus && (cpu = hwloc_bitmap_next(cpus, cpu)) >= 0 && cpu < MOST_CPUS;)
        CPU_SET_S(cpu, sizeof mask, mask.sets);
    return mask;
}

/* The kernel narrows a mask to the thread's cpuset, so only a second look tells whether it moved. */
static void bind_thread(struct rebinding *rebinding, pid_t thread, const struct mask *wanted)
{
    struct mask before = {0}, after = {0};
    idset_add(&rebinding->bound, thread);
    sched_getaffinity(thread, sizeof before, before.sets);
    if (memcmp(&before, wanted, sizeof before) == 0)
        return;
    if (sched_setaffinity(thread, sizeof *wanted, wanted->sets) < 0 && errno != ESRCH)
        rebinding->result =
            error_set(rebinding->error, "cannot bind thread %d to its new CPUs: %s", thread, strerror(errno));
    /* One that has gone may have left a child with its old binding. */
    rebinding->has_moved_any |= sched_getaffinity(thread, sizeof after, after.sets) < 0
                                    ? CPU_COUNT_S(sizeof before, before.sets) > 0
                                    : memcmp(&before, &after, sizeof before) != 0;
}

static void bind_gauge(struct rebinding *rebinding, struct gauge *gauge)
{
    struct mask wanted = mask_of(rebinding->cpus_of(rebinding->context, gauge->task));
    family_walk(gauge, true);
    for (const struct process *process = gauge->processes; process; process = process->next) {
        struct idset threads = {0};
        process_list_threads(process, &threads);
        for (int64_t thread = IDSET_NONE; (thread = idset_next(&threads, thread)) != IDSET_NONE;)
            if (!idset_contains(&rebinding->bound, thread))
                bind_thread(rebinding, (pid_t)thread, &wanted);
        idset_clear(&threads);
    }
}

int tally_rebind(struct tally *tally, hwloc_const_cpuset_t (*cpus_of)(void *context, int task), void *context,
                 struct error *error)
{
    struct rebinding rebinding = {.cpus_of = cpus_of, .context = context, .error = error};
    int clean = 0;
    for (int round = 0; clean < CLEAN_ROUNDS && round < MOST_ROUNDS; round++) {
        rebinding.has_moved_any = false;
        family_claim_orphans(tally->meter);
        for (struct gauge *gauge = tally->gauges; gauge; gauge = gauge->next)
            if (gauge->processes)
                bind_gauge(&rebinding, gauge);
        clean = rebinding.has_moved_any ? 0 : clean + 1;
    }
    idset_clear(&rebinding.bound);
    if (clean < CLEAN_ROUNDS)
        return error_set(
            error, "a task keeps starting threads on other CPUs than its own: have it stop binding them");
    return rebinding.result;
}
