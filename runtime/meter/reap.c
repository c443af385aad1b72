/* What a process's end tells: exact totals, and the largest size that it or a child of it reached. */
#include "runtime/meter/internal.h"

#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#define BLOCK_BYTES 512
/* The kernel's counts of resident pages are approximate. */
#define SIZE_SLACK (1 << 20)

static int64_t microseconds(struct timeval time)
{
    return (int64_t)time.tv_sec * 1000000 + time.tv_usec;
}

/* A task starts in this process's memory, and the kernel takes that for the task's first size. */
static bool may_be_inherited(struct meter *meter, int64_t bytes)
{
    struct rusage own;
    if (bytes > meter->own_peak_bytes + SIZE_SLACK && getrusage(RUSAGE_SELF, &own) == 0)
        meter->own_peak_bytes = (int64_t)own.ru_maxrss << 10;
    return bytes <= meter->own_peak_bytes + SIZE_SLACK;
}

/* Where the kernel's figure is no use, the task has grown by about a page for each fault since its last
 * sample. If that comes to more still, pages were used over again, and nothing is learnt. */
static int64_t peak_at_end(const struct process *process, const struct rusage *rusage)
{
    const struct gauge *gauge = process->gauge;
    int64_t largest = (int64_t)rusage->ru_maxrss << 10;
    if (process->pid != gauge->pid || !may_be_inherited(gauge->tally->meter, largest))
        return largest - gauge->uncounted_bytes;
    int64_t faults = rusage->ru_minflt + rusage->ru_majflt - gauge->sampled_faults;
    int64_t grown = gauge->sampled_bytes + faults * sysconf(_SC_PAGESIZE);
    return grown < largest ? grown : 0;
}

/* A task is taken to keep its last size until the next sample has been taken. */
static void settle_peak(struct gauge *gauge, int64_t peak)
{
    struct tally *tally = gauge->tally;
    int64_t last = peak > gauge->peak_bytes || !gauge->is_sampled
                       ? MAX(peak, gauge->peak_bytes)
                       : MAX(gauge->memory_bytes, gauge->last_anonymous_bytes);
    gauge->peak_bytes = MAX(gauge->peak_bytes, peak);
    if (!gauge->processes) {
        tally->usage.memory_bytes -= gauge->memory_bytes;
        gauge->memory_bytes = 0;
        tally->departed_bytes += last - MIN(last, gauge->departed_bytes);
        gauge->departed_bytes = MAX(gauge->departed_bytes, last);
    }
    tally_note_peaks(tally, gauge);
}

static void account(struct process *process, const struct rusage *rusage, struct ending *ending)
{
    struct gauge *gauge = process->gauge;
    struct meter *meter = gauge->tally->meter;
    gauge->finished.cpu_us += microseconds(rusage->ru_utime) + microseconds(rusage->ru_stime);
    gauge->finished.read_bytes += (int64_t)rusage->ru_inblock * BLOCK_BYTES;
    gauge->finished.written_bytes += (int64_t)rusage->ru_oublock * BLOCK_BYTES;
    int64_t peak = peak_at_end(process, rusage);
    bool is_task = process->pid == gauge->pid;
    family_forget(meter, process);
    /* Descendants that it waited for since the last sample are still listed. */
    if (gauge->processes && is_task)
        family_walk(gauge, false);
    settle_peak(gauge, peak);
    if (is_task) {
        if (ending->status != 0 || gauge->is_kernel_limited)
            guard_notice_kill(gauge);
        ending->out_of_memory = gauge->out_of_memory;
    }
    if (gauge->cgroup && !gauge->processes && !cgroup_has_process(gauge->cgroup, 0, &meter->text))
        gauge_leave_cgroup(gauge);
}

static bool reap(struct meter *meter, pid_t pid, struct ending *ending)
{
    struct process *process = family_find(meter, pid);
    struct rusage rusage;
    *ending = (struct ending){.pid = pid};
    if (wait4(pid, &ending->status, WNOHANG, &rusage) != pid)
        return false;
    if (process && process->gauge)
        account(process, &rusage, ending);
    else if (process)
        family_forget(meter, process);
    return true;
}

/* An orphan's process group can be asked for only until it is reaped. */
bool meter_reap(struct meter *meter, pid_t likely, struct ending *ending)
{
    if (family_find(meter, likely) && reap(meter, likely, ending))
        return true;
    siginfo_t info = {0};
    if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid == 0)
        return false;
    if (!family_find(meter, info.si_pid))
        family_claim(meter, info.si_pid);
    return reap(meter, info.si_pid, ending);
}
