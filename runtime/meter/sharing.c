/* Counts shared pages once. Only smaps_rollup can tell, and it walks the page tables, so it is read only for
 * processes that can share, only after a change, and within an allowance of time. In between, new private
 * pages count and newly mapped shared ones do not. */
#include "runtime/meter/internal.h"

#include <sys/param.h>
#include <time.h>

#include "runtime/base/system.h"

/* For all attempts together: 0.2% of a core, or ten times that for one that may be beyond its limit. */
#define ALLOWANCE_US_PER_MS 2
#define URGENCY 10
#define MOST_ALLOWANCE_US 50000

static int64_t thread_time_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

struct exposure {
    bool has_forks;
    bool has_shared;
    int64_t most_bytes; /* if nothing were shared */
};

static struct exposure exposure_of(const struct gauge *gauge)
{
    struct exposure exposure = {0};
    for (const struct process *process = gauge->processes; process; process = process->next) {
        exposure.has_forks |= process->is_fork;
        exposure.has_shared |= process->mapped.shared_bytes > 0;
        exposure.most_bytes += process->mapped.anonymous_bytes + process->mapped.shared_bytes;
    }
    exposure.has_forks &= gauge->processes && gauge->processes->next;
    return exposure;
}

static void apportion(struct process *process, struct buffer *text)
{
    if (process->resident_bytes == 0)
        return;
    /* It is not dumpable, or the kernel is older than 5.3. */
    if (!kernel_file_read(NULL, text, "/proc/%d/smaps_rollup", process_live_thread(process)) ||
        !strstr(text->data, "Pss_Anon:")) {
        process->share_bytes = process->is_fork ? 0 : process->mapped.shared_bytes;
        return;
    }
    int64_t own_kb = kernel_field(text, "Pss_Anon:") + kernel_field(text, "SwapPss:");
    process->inherited_bytes = MAX(kernel_field(text, "Anonymous:") + kernel_field(text, "Swap:") - own_kb, 0)
                               << 10;
    process->share_bytes = kernel_field(text, "Pss_Shmem:") << 10;
}

/* Shares are read one after another. A process that has ended or run a program meanwhile has left its share
 * to those read after it, and pages that one has newly mapped are counted in those read before it. */
static void discount_changes(struct gauge *gauge)
{
    for (struct process *process = gauge->processes; process; process = process->next)
        process->shared_before_bytes = process->mapped.shared_bytes;
    family_walk(gauge, false);
    for (struct process *process = gauge->processes; process; process = process->next) {
        int64_t growth = MAX(process->mapped.shared_bytes - process->shared_before_bytes, 0);
        process->share_bytes = MAX(process->share_bytes - growth, 0);
    }
}

static bool can_afford(struct tally *tally, bool is_urgent)
{
    int64_t now = now_ms(), count = tally->meter->tally_count;
    int64_t earned_us = (now - tally->allowance_ms) * ALLOWANCE_US_PER_MS * (is_urgent ? URGENCY : 1) / count;
    if (earned_us > 0) {
        tally->allowance_us = MIN(tally->allowance_us + earned_us, MOST_ALLOWANCE_US / count + 1);
        tally->allowance_ms = now;
    }
    return tally->allowance_us > 0;
}

/* An attempt's tasks are done together, since a page that one maps changes the others' shares. */
void sharing_apportion(struct tally *tally, bool trusts_cgroups)
{
    bool is_needed = false, is_urgent = false;
    for (struct gauge *gauge = tally->gauges; gauge; gauge = gauge->next) {
        struct exposure exposure = exposure_of(gauge);
        for (struct process *process = gauge->processes; process && !exposure.has_forks;
             process = process->next)
            process->inherited_bytes = 0;
        if (gauge->needs_apportioning && (exposure.has_forks || exposure.has_shared) &&
            !(trusts_cgroups && gauge->was_born_inside)) {
            is_needed = true;
            is_urgent |= tally->limit_bytes && exposure.most_bytes > tally->limit_bytes;
        }
    }
    if (!is_needed || !can_afford(tally, is_urgent))
        return;
    int64_t began_us = thread_time_us();
    for (struct gauge *gauge = tally->gauges; gauge; gauge = gauge->next) {
        bool has_new_forks = gauge->needs_apportioning && exposure_of(gauge).has_forks;
        for (struct process *process = gauge->processes; process; process = process->next)
            if (has_new_forks || process->mapped.shared_bytes > 0)
                apportion(process, &tally->meter->text);
        gauge->needs_apportioning = false;
    }
    for (struct gauge *gauge = tally->gauges; gauge; gauge = gauge->next)
        discount_changes(gauge);
    tally->allowance_us -= thread_time_us() - began_us;
}
