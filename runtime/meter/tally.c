/* The lives of tallies and gauges. */
#include "runtime/meter/internal.h"

#include <signal.h>
#include <sys/param.h>
#include <utlist.h>

#include "runtime/base/system.h"

/* How soon a limit that needs samples gets its first. */
#define FIRST_LOOK_MS 10

struct tally *tally_open(struct meter *meter, const char *mark, void *owner)
{
    struct tally *tally = xcalloc(1, sizeof *tally);
    *tally = (struct tally){.meter = meter, .owner = owner, .started_ms = now_ms()};
    strings_add(&tally->mark, mark);
    usage_note_gatherer(&tally->usage, meter->gatherer);
    DL_APPEND(meter->tallies, tally);
    meter->tally_count++;
    return tally;
}

static void unhash(struct meter *meter, struct gauge *gauge)
{
    if (meter->gauges && gauge && gauge->is_hashed) {
        HASH_DEL(meter->gauges, gauge);
        gauge->is_hashed = false;
    }
}

void tally_close(struct tally *tally)
{
    if (!tally)
        return;
    struct meter *meter = tally->meter;
    struct gauge *gauge, *next;
    LL_FOREACH_SAFE (tally->gauges, gauge, next) {
        struct process *process, *later;
        DL_FOREACH_SAFE (gauge->processes, process, later)
            family_forget(meter, process);
        unhash(meter, gauge);
        cgroup_destroy(gauge->cgroup);
        free(gauge->out_of_memory);
        free(gauge);
    }
    DL_DELETE(meter->tallies, tally);
    meter->tally_count--;
    strings_clear(&tally->mark);
    free(tally);
}

static struct gauge *add_gauge(struct tally *tally, int task)
{
    struct gauge *gauge = xcalloc(1, sizeof *gauge);
    *gauge = (struct gauge){.tally = tally, .task = task, .started_ms = now_ms()};
    LL_PREPEND(tally->gauges, gauge);
    return gauge;
}

struct gauge *tally_loose_gauge(struct tally *tally)
{
    if (!tally->loose) {
        tally->loose = add_gauge(tally, LOOSE_TASK);
        tally->loose->has_tried_cgroup = true;
    }
    return tally->loose;
}

void gauge_limit(struct gauge *gauge)
{
    int64_t limit = gauge->tally->limit_bytes;
    gauge->is_kernel_limited = gauge->cgroup && cgroup_set_limit(gauge->cgroup, limit) && limit;
}

struct gauge *gauge_prepare(struct tally *tally, int task, int doors[MOST_DOORS])
{
    struct meter *meter = tally->meter;
    struct gauge *gauge = add_gauge(tally, task);
    bool is_asked_for = meter->gatherer == GATHERER_CGROUP;
    tally->task_count++;
    tally->departed_bytes = 0;
    doors[0] = doors[1] = -1;
    gauge->has_tried_cgroup = is_asked_for || tally->limit_bytes;
    if (gauge->has_tried_cgroup && gatherers_home(meter) &&
        (gauge->cgroup = cgroup_create(meter->home, is_asked_for))) {
        if (tally->limit_bytes)
            gauge_limit(gauge);
        cgroup_open_doors(gauge->cgroup, doors);
        gauge->was_born_inside = doors[0] >= 0;
    }
    return gauge;
}

static void look_soon(struct tally *tally, int64_t now)
{
    tally->due_ms = tally->due_ms ? MIN(tally->due_ms, now + FIRST_LOOK_MS) : now + FIRST_LOOK_MS;
    meter_wake(tally->meter, now, FIRST_LOOK_MS);
}

void gauge_start(struct gauge *gauge, pid_t pid)
{
    struct meter *meter = gauge->tally->meter;
    if (gauge->cgroup)
        cgroup_close_doors(gauge->cgroup);
    if (pid <= 0) {
        gauge_leave_cgroup(gauge);
        return;
    }
    struct gauge *namesake;
    HASH_FIND(hh, meter->gauges, &pid, sizeof pid, namesake);
    unhash(meter, namesake);
    gauge->pid = pid;
    gauge->is_hashed = true;
    HASH_ADD(hh, meter->gauges, pid, sizeof gauge->pid, gauge);
    family_add(meter, gauge, pid, true);
    if (gauge->tally->limit_bytes && !(gauge->is_kernel_limited && gauge->was_born_inside))
        look_soon(gauge->tally, gauge->started_ms);
    else
        meter_wake(meter, gauge->started_ms,
                   meter->wake_ms ? meter->interval_ms : MIN(meter->interval_ms, YOUTH_MS));
}

void gauge_read_cgroup_cpu(struct gauge *gauge)
{
    int64_t inside_us = cgroup_cpu_us(gauge->cgroup, &gauge->tally->meter->text);
    gauge->cgroup_cpu_us = MAX(gauge->cgroup_cpu_us, gauge->cpu_us_before_cgroup + inside_us);
}

void gauge_leave_cgroup(struct gauge *gauge)
{
    if (gauge->cgroup)
        gauge_read_cgroup_cpu(gauge);
    cgroup_destroy(gauge->cgroup);
    gauge->cgroup = NULL;
}

static bool tally_is_running(const struct tally *tally)
{
    for (const struct gauge *gauge = tally->gauges; gauge; gauge = gauge->next)
        if (gauge->processes)
            return true;
    return false;
}

void tally_set_memory(struct tally *tally, int64_t reserved_bytes, int64_t limit_bytes)
{
    bool is_new_limit = limit_bytes != tally->limit_bytes;
    tally->reserved_bytes = reserved_bytes;
    tally->limit_bytes = limit_bytes;
    tally->told_ms = 0;
    for (struct gauge *gauge = tally->gauges; gauge && is_new_limit; gauge = gauge->next)
        gauge_limit(gauge);
    if (tally_is_running(tally))
        look_soon(tally, now_ms());
}

void tally_note_peaks(struct tally *tally, const struct gauge *gauge)
{
    struct usage *usage = &tally->usage;
    int64_t together = MAX(usage->memory_bytes + tally->departed_bytes, gauge->peak_bytes);
    usage->peak_task_bytes = MAX(usage->peak_task_bytes, gauge->peak_bytes);
    usage->peak_memory_bytes = MAX(usage->peak_memory_bytes, together);
}

struct usage tally_read(struct tally *tally)
{
    if (tally_is_running(tally)) {
        family_claim_orphans(tally->meter);
        gatherers_sample(tally, guard_needs_samples(tally));
    }
    struct usage usage = tally->usage;
    int64_t enclosed_us = 0; /* a loose orphan's time is also in the cgroup of whichever task it came from */
    for (struct gauge *gauge = tally->gauges; gauge; gauge = gauge->next) {
        if (gauge->is_sampled)
            family_read_io(gauge);
        int64_t walked_us = MAX(gauge->effort.cpu_us, gauge->finished.cpu_us);
        usage.cpu_us += walked_us;
        enclosed_us += gauge == tally->loose ? 0 : MAX(walked_us, gauge->cgroup_cpu_us);
        usage.read_bytes += MAX(gauge->effort.read_bytes, gauge->finished.read_bytes);
        usage.written_bytes += MAX(gauge->effort.written_bytes, gauge->finished.written_bytes);
    }
    usage.cpu_us = MAX(usage.cpu_us, enclosed_us);
    usage.wall_ms = now_ms() - tally->started_ms;
    if (usage.gatherer_count == 0)
        usage_note_gatherer(&usage, GATHERER_RUSAGE);
    return usage;
}

void tally_kill_task(struct tally *tally, int task)
{
    struct gauge *gauge;
    LL_SEARCH_SCALAR(tally->gauges, gauge, task, task);
    if (!gauge)
        return;
    family_walk(gauge, true);
    for (const struct process *process = gauge->processes; process; process = process->next)
        kill(process->pid == gauge->pid ? -process->pid : process->pid, SIGKILL);
}
