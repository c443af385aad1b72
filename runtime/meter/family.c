/* Which processes are a task's. They are found through their parents, never by a scan of /proc, and stay the
 * task's when they become orphans. */
#include "runtime/meter/internal.h"

#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/keeper/children.h"
#include "runtime/keeper/leftovers.h"

/* Each thread lists its own children. About this many, other than first ones, are asked in a round. */
#define THREADS_PER_ROUND 64

struct process *family_find(const struct meter *meter, pid_t pid)
{
    struct process *process;
    HASH_FIND(hh, meter->processes, &pid, sizeof pid, process);
    return process;
}

struct process *family_add(struct meter *meter, struct gauge *gauge, pid_t pid, bool is_child)
{
    struct process *process = family_find(meter, pid);
    if (process)
        family_forget(meter, process);
    process = xcalloc(1, sizeof *process);
    *process = (struct process){.pid = pid, .gauge = gauge, .is_child = is_child};
    HASH_ADD(hh, meter->processes, pid, sizeof process->pid, process);
    if (gauge)
        DL_APPEND(gauge->processes, process);
    return process;
}

void family_forget(struct meter *meter, struct process *process)
{
    HASH_DEL(meter->processes, process);
    if (process->gauge) {
        DL_DELETE(process->gauge->processes, process);
        process->gauge->needs_apportioning = true;
    }
    kernel_file_close(&process->stat);
    kernel_file_close(&process->status);
    kernel_file_close(&process->children);
    free(process);
}

static struct gauge *gauge_within(struct tally *tally, pid_t pid)
{
    for (struct gauge *gauge = tally->gauges; gauge; gauge = gauge->next)
        if (gauge != tally->loose &&
            (tally->task_count == 1 ||
             (gauge->cgroup && cgroup_has_process(gauge->cgroup, pid, &tally->meter->text))))
            return gauge;
    return tally_loose_gauge(tally);
}

static struct gauge *gauge_of_group(const struct meter *meter, pid_t pid)
{
    pid_t group = getpgid(pid);
    struct gauge *gauge;
    HASH_FIND(hh, meter->gauges, &group, sizeof group, gauge);
    return gauge;
}

void family_claim(struct meter *meter, pid_t pid)
{
    struct gauge *gauge = gauge_of_group(meter, pid);
    for (struct tally *tally = meter->tallies; tally && !gauge; tally = tally->next)
        if (meter->tally_count == 1 || process_has_entries(pid, &tally->mark))
            gauge = gauge_within(tally, pid);
    if (gauge)
        family_add(meter, gauge, pid, true);
}

void tally_adopt(struct tally *tally, pid_t pid)
{
    if (family_find(tally->meter, pid))
        return;
    struct gauge *gauge = gauge_of_group(tally->meter, pid);
    family_add(tally->meter, gauge ? gauge : gauge_within(tally, pid), pid, true);
}

void family_claim_orphans(struct meter *meter)
{
    struct idset pids = {0};
    children_list(meter->watch, &pids);
    for (int64_t pid = IDSET_NONE; (pid = idset_next(&pids, pid)) != IDSET_NONE;) {
        struct process *process = family_find(meter, (pid_t)pid);
        if (process)
            process->is_child = true;
        else
            family_claim(meter, (pid_t)pid);
    }
    idset_clear(&pids);
}

static void add_children(struct process *process, struct kernel_file *file, pid_t thread)
{
    struct meter *meter = process->gauge->tally->meter;
    kernel_file_read(file, &meter->text, "/proc/%d/task/%d/children", process->pid, thread);
    char *cursor = meter->text.data;
    for (long pid; (pid = strtol(cursor, &cursor, 10)) > 0;)
        if (!family_find(meter, (pid_t)pid))
            family_add(meter, process->gauge, (pid_t)pid, false);
}

static void find_children(struct process *process, bool is_thorough)
{
    add_children(process, &process->children, process->pid);
    int64_t patience =
        (process->threads - 1) * HASH_COUNT(process->gauge->tally->meter->processes) / THREADS_PER_ROUND;
    if (process->threads <= 1 || (!is_thorough && process->samples_since_search++ < patience))
        return;
    /* The offset spreads the searches of many like tasks over the rounds. */
    process->samples_since_search = process->pid % (patience / 2 + 1);
    struct idset threads = {0};
    process_list_threads(process, &threads);
    for (int64_t thread = IDSET_NONE; (thread = idset_next(&threads, thread)) != IDSET_NONE;)
        if (thread != process->pid)
            add_children(process, NULL, (pid_t)thread);
    idset_clear(&threads);
}

/* A parent is read before its children, so one that ends meanwhile may be missed but is not counted twice. */
void family_walk(struct gauge *gauge, bool is_thorough)
{
    struct meter *meter = gauge->tally->meter;
    int64_t live_us = 0;
    for (struct process *process = gauge->processes, *next; process; process = next) {
        enum sighting sighting = process_read(meter, process);
        const struct process *parent = process->is_child ? NULL : family_find(meter, process->parent);
        bool is_unawaited = parent && parent->ignores_children;
        if (sighting == PROCESS_GONE && !process->is_child) {
            gauge->finished.cpu_us += is_unawaited && process->is_unawaited ? process->cpu_us : 0;
            next = process->next;
            family_forget(meter, process);
            continue;
        }
        process->is_unawaited = is_unawaited;
        gauge->needs_apportioning |= sighting == PROCESS_STIRRED;
        live_us += process->cpu_us;
        find_children(process, is_thorough);
        next = process->next;
    }
    gauge->effort.cpu_us = MAX(gauge->effort.cpu_us, gauge->finished.cpu_us + live_us);
}

void family_read_io(struct gauge *gauge)
{
    struct buffer *text = &gauge->tally->meter->text;
    struct effort effort = gauge->finished;
    for (const struct process *process = gauge->processes; process; process = process->next) {
        kernel_file_read(NULL, text, "/proc/%d/io", process->pid);
        effort.read_bytes += kernel_field(text, "read_bytes:");
        effort.written_bytes += kernel_field(text, "write_bytes:");
    }
    gauge->effort.read_bytes = MAX(gauge->effort.read_bytes, effort.read_bytes);
    gauge->effort.written_bytes = MAX(gauge->effort.written_bytes, effort.written_bytes);
}
