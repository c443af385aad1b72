/* Reads one process's counters from /proc. */
#include "runtime/meter/internal.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/base/system.h"

/* The fields of "stat", numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10, /* then its children's, and then the same two for major ones */
    STAT_USER_TICKS = 14,   /* then system time, and then the same two for its children */
    STAT_THREADS = 20,
    STAT_BIRTH = 22,
    STAT_RESIDENT_PAGES = 24,
    STAT_IGNORED_SIGNALS = 33,
    STAT_COUNT
};

#define FLAG_FORKED_WITHOUT_EXEC 0x40

/* The name before the fields may hold anything. Negative ones, of which none is wanted, lose their sign. */
static bool parse_stat(const char *text, uint64_t fields[STAT_COUNT])
{
    const char *cursor = strrchr(text, ')');
    int field = 2;
    for (; cursor && *cursor && field < STAT_COUNT; cursor++) {
        if (*cursor == ' ')
            field++;
        else if (*cursor >= '0' && *cursor <= '9')
            fields[field] = fields[field] * 10 + (uint64_t)(*cursor - '0');
    }
    return field == STAT_COUNT;
}

static int64_t sum_of_four(const uint64_t *fields)
{
    return (int64_t)(fields[0] + fields[1] + fields[2] + fields[3]);
}

/* As between vfork and exec, when /proc shows its parent's memory as its own. */
static bool borrows_memory(const struct process *process)
{
    return process->is_fork && (process->pid == process->gauge->pid ||
                                syscall(SYS_kcmp, process->pid, process->parent, KCMP_VM, 0, 0) == 0);
}

pid_t process_live_thread(const struct process *process)
{
    if (process->resident_pages > 0 || process->threads <= 1)
        return process->pid;
    struct idset threads = {0};
    process_list_threads(process, &threads);
    idset_remove(&threads, process->pid);
    pid_t thread = idset_is_empty(&threads) ? process->pid : (pid_t)idset_last(&threads);
    idset_clear(&threads);
    return thread;
}

static void read_memory(struct meter *meter, struct process *process, bool is_new)
{
    struct buffer *text = &meter->text;
    pid_t thread = process_live_thread(process);
    struct kernel_file *file = thread == process->pid ? &process->status : NULL;
    if (borrows_memory(process) || !kernel_file_read(file, text, "/proc/%d/status", thread)) {
        process->mapped = (struct footprint){0};
        process->resident_bytes = process->most_resident_bytes = 0;
        return;
    }
    process->mapped.anonymous_bytes = (kernel_field(text, "RssAnon:") + kernel_field(text, "VmSwap:")) << 10;
    process->mapped.shared_bytes = kernel_field(text, "RssShmem:") << 10;
    process->resident_bytes = kernel_field(text, "VmRSS:") << 10;
    process->most_resident_bytes = kernel_field(text, "VmHWM:") << 10;
    if (is_new && process->is_fork) {
        const struct process *parent = family_find(meter, process->parent);
        process->inherited_bytes =
            MIN(process->mapped.anonymous_bytes, parent ? parent->mapped.anonymous_bytes : INT64_MAX);
    }
}

enum sighting process_read(struct meter *meter, struct process *process)
{
    uint64_t fields[STAT_COUNT] = {0};
    if (!kernel_file_read(&process->stat, &meter->text, "/proc/%d/stat", process->pid)) {
        bool is_gone = errno == ESRCH || (kill(process->pid, 0) < 0 && errno == ESRCH);
        return is_gone ? PROCESS_GONE : PROCESS_HIDDEN;
    }
    if (!parse_stat(meter->text.data, fields))
        return PROCESS_HIDDEN;
    bool is_new = !process->threads;
    if (!is_new && process->birth != (int64_t)fields[STAT_BIRTH])
        return PROCESS_GONE;
    bool is_fork = fields[STAT_FLAGS] & FLAG_FORKED_WITHOUT_EXEC;
    int64_t faults = sum_of_four(&fields[STAT_MINOR_FAULTS]);
    bool is_stirred = is_new || faults != process->faults ||
                      process->resident_pages != (int64_t)fields[STAT_RESIDENT_PAGES];
    if (process->is_fork && !is_fork)
        process->inherited_bytes = 0;
    process->is_fork = is_fork;
    process->faults = faults;
    process->resident_pages = (int64_t)fields[STAT_RESIDENT_PAGES];
    process->birth = (int64_t)fields[STAT_BIRTH];
    process->parent = (pid_t)fields[STAT_PARENT];
    process->threads = MAX((int64_t)fields[STAT_THREADS], 1);
    process->ignores_children = fields[STAT_IGNORED_SIGNALS] >> (SIGCHLD - 1) & 1;
    process->cpu_us = sum_of_four(&fields[STAT_USER_TICKS]) * (1000000 / sysconf(_SC_CLK_TCK));
    if (is_stirred)
        read_memory(meter, process, is_new);
    return is_stirred ? PROCESS_STIRRED : PROCESS_STILL;
}

struct footprint process_footprint(const struct process *process)
{
    return (struct footprint){MAX(process->mapped.anonymous_bytes - process->inherited_bytes, 0),
                              MIN(process->share_bytes, process->mapped.shared_bytes)};
}

void process_list_threads(const struct process *process, struct idset *threads)
{
    char *path = xasprintf("/proc/%d/task", process->pid);
    list_numbered(path, "", threads);
    idset_add(threads, process->pid);
    free(path);
}
