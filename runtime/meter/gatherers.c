/* The gatherers. Each adds to the one before it: `rusage` has only what reaping tells (see reap.c), `proc`
 * samples the processes too, and `cgroup` also the task's group. */
#include "runtime/meter/internal.h"

#include <errno.h>
#include <sys/param.h>

#include "runtime/base/system.h"

/* Under `auto`, a task that has lasted this many intervals is worth the cost of a cgroup. */
#define INTERVALS_BEFORE_CGROUP 10
#define MOST_ENCLOSING_ROUNDS 4

struct cgroup_home *gatherers_home(struct meter *meter)
{
    struct error error;
    if (!meter->home && !meter->why_no_home && !(meter->home = cgroup_home_create(meter->name, &error)))
        meter->why_no_home = xstrdup(error.text);
    return meter->home;
}

int meter_probe(struct meter *meter, enum gatherer gatherer, struct error *error)
{
    if (gatherer >= GATHERER_PROC && !kernel_file_read(NULL, &meter->text, "/proc/self/stat"))
        return error_set(error, "the gatherer \"%s\" is unavailable: cannot read /proc: %s; use \"rusage\"",
                         gatherer_names[gatherer], strerror(errno));
    if (gatherer != GATHERER_CGROUP)
        return 0;
    free(meter->why_no_home);
    meter->why_no_home = NULL;
    if (!gatherers_home(meter))
        return error_set(error, "the gatherer \"cgroup\" is unavailable: %s; use \"proc\" or \"auto\"",
                         meter->why_no_home);
    return 0;
}

/* Puts a running task into a cgroup, unless it has one or that has been tried. */
static void gatherers_enclose(struct gauge *gauge)
{
    struct meter *meter = gauge->tally->meter;
    if (gauge->has_tried_cgroup || !gauge->processes || meter->moves_left <= 0 || !gatherers_home(meter))
        return;
    meter->moves_left--;
    gauge->has_tried_cgroup = true;
    if (!(gauge->cgroup = cgroup_create(meter->home, true)))
        return;
    family_walk(gauge, true);
    gauge->cpu_us_before_cgroup = gauge->effort.cpu_us;
    /* One that is still missed, in a storm of forks, is measured through /proc. */
    struct idset moved = {0};
    bool has_moved_any = true;
    for (int round = 0; has_moved_any && round < MOST_ENCLOSING_ROUNDS; round++) {
        has_moved_any = false;
        for (const struct process *process = gauge->processes; process; process = process->next) {
            if (idset_contains(&moved, process->pid))
                continue;
            cgroup_admit(gauge->cgroup, process->pid);
            idset_add(&moved, process->pid);
            has_moved_any = true;
        }
        family_walk(gauge, true);
    }
    idset_clear(&moved);
    if (gauge->tally->limit_bytes)
        gauge_limit(gauge);
}

static void sample_processes(struct gauge *gauge)
{
    family_walk(gauge, false);
}

static void sample_cgroup(struct gauge *gauge)
{
    sample_processes(gauge);
    gauge_read_cgroup_cpu(gauge);
    int64_t mapped_bytes = 0;
    for (const struct process *process = gauge->processes; process; process = process->next)
        mapped_bytes += process->mapped.anonymous_bytes + process->mapped.shared_bytes;
    gauge->charged = cgroup_footprint(gauge->cgroup, mapped_bytes, &gauge->tally->meter->text);
}

static void (*const samplers[GATHERER_COUNT])(struct gauge *gauge) = {
    [GATHERER_PROC] = sample_processes,
    [GATHERER_CGROUP] = sample_cgroup,
};

static enum gatherer choose(struct gauge *gauge, int64_t now)
{
    const struct meter *meter = gauge->tally->meter;
    bool is_auto = meter->gatherer == GATHERER_AUTO;
    bool may_use_cgroup = is_auto || meter->gatherer == GATHERER_CGROUP;
    if (gauge->tally->limit_bytes || meter->gatherer == GATHERER_CGROUP ||
        (is_auto && now - gauge->started_ms >= INTERVALS_BEFORE_CGROUP * meter->interval_ms))
        gatherers_enclose(gauge);
    return may_use_cgroup && gauge->cgroup ? GATHERER_CGROUP : GATHERER_PROC;
}

/* The kernel's record of each process's largest size catches what falls between samples. */
static void sum_processes(struct gauge *gauge)
{
    gauge->walked = (struct footprint){0};
    for (const struct process *process = gauge->processes; process; process = process->next) {
        struct footprint own = process_footprint(process);
        gauge->walked.anonymous_bytes += own.anonymous_bytes;
        gauge->walked.shared_bytes += own.shared_bytes;
        gauge->uncounted_bytes =
            MAX(gauge->uncounted_bytes,
                process->resident_bytes - process->mapped.anonymous_bytes - own.shared_bytes);
        gauge->peak_bytes = MAX(gauge->peak_bytes, process->most_resident_bytes - gauge->uncounted_bytes);
        if (process->pid == gauge->pid && process->resident_bytes > 0) {
            gauge->sampled_faults = process->faults;
            gauge->sampled_bytes = own.anonymous_bytes + own.shared_bytes;
        }
    }
}

/* A cgroup lacks what was allocated before the task entered it, and /proc lacks files in tmpfs that are not
 * mapped. The two also divide shared memory differently among tasks, so for that one of them speaks for all.
 */
static void settle_memory(struct tally *tally)
{
    int64_t walked_shared = 0, charged_shared = 0;
    for (struct gauge *gauge = tally->gauges; gauge; gauge = gauge->next) {
        sum_processes(gauge);
        walked_shared += gauge->walked.shared_bytes;
        charged_shared += gauge->charged.shared_bytes;
    }
    /* A departed task's part of any shared memory has passed to the others. */
    if (walked_shared > 0)
        tally->departed_bytes = 0;
    tally->usage.memory_bytes = 0;
    for (struct gauge *gauge = tally->gauges; gauge; gauge = gauge->next) {
        gauge->memory_bytes = MAX(gauge->walked.anonymous_bytes, gauge->charged.anonymous_bytes) +
                              (charged_shared > walked_shared ? gauge->charged : gauge->walked).shared_bytes;
        gauge->peak_bytes = MAX(gauge->peak_bytes, gauge->memory_bytes);
        tally->usage.memory_bytes += gauge->memory_bytes;
        if (gauge->walked.anonymous_bytes > 0)
            gauge->last_anonymous_bytes = gauge->walked.anonymous_bytes;
        tally_note_peaks(tally, gauge);
    }
    tally->departed_bytes = 0;
}

void gatherers_sample(struct tally *tally, bool needs_memory)
{
    enum gatherer wanted = tally->meter->gatherer;
    bool samples = wanted != GATHERER_RUSAGE || needs_memory;
    int64_t now = now_ms();
    for (struct gauge *gauge = tally->gauges; gauge; gauge = gauge->next) {
        gauge->is_sampled = samples && gauge->processes;
        gauge->memory_bytes = 0;
        gauge->charged = (struct footprint){0};
        if (!gauge->is_sampled)
            continue;
        enum gatherer gatherer = choose(gauge, now);
        samplers[gatherer](gauge);
        usage_note_gatherer(&tally->usage, gatherer);
    }
    tally->usage.memory_bytes = 0;
    if (samples) {
        sharing_apportion(tally, wanted == GATHERER_AUTO || wanted == GATHERER_CGROUP);
        settle_memory(tally);
    }
}
