#include "launcher/usage_figures.h"

#include <string.h>
#include <sys/param.h>

#define MEGABYTE (INT64_C(1) << 20)
#define GIGABYTE (INT64_C(1) << 30)

static bool account_is_measured(const struct account *account)
{
    return account->usage.gatherer_count > 0;
}

struct efficiency account_cpu_efficiency(const struct account *account)
{
    double reserved_us = (double)account->usage.wall_ms * 1000 * account->holding.cores * account->tasks;
    if (!account_is_measured(account) || reserved_us <= 0)
        return (struct efficiency){0};
    return (struct efficiency){(double)account->usage.cpu_us, reserved_us};
}

struct efficiency account_memory_efficiency(const struct account *account)
{
    double reserved_bytes = (double)account->holding.memory_bytes * account->tasks;
    if (!account_is_measured(account) || reserved_bytes <= 0)
        return (struct efficiency){0};
    return (struct efficiency){(double)account->usage.peak_memory_bytes, reserved_bytes};
}

static void add_efficiency(struct efficiency *sum, struct efficiency part)
{
    sum->used += part.used;
    sum->reserved += part.reserved;
}

static void add_shortage(struct step_usage *step, const struct account *account)
{
    if (account->index != step->index) {
        step->shortage_bytes = MAX(step->shortage_bytes, step->index_shortage_bytes);
        step->index_shortage_bytes = 0;
        step->index = account->index;
    }
    if (account->state == STATE_DONE) {
        step->index_shortage_bytes = 0;
    } else if (account->cause && strcmp(account->cause, "out-of-memory") == 0) {
        int64_t bytes = MAX(account->usage.peak_task_bytes, account->holding.memory_limit_bytes);
        step->index_shortage_bytes = MAX(step->index_shortage_bytes, bytes);
        step->out_of_memory++;
    }
}

void step_usage_add(struct step_usage *step, const struct account *account)
{
    const struct usage *usage = &account->usage;
    struct usage before = step->sum;
    usage_add(&step->sum, usage);
    step->sum.wall_ms = before.wall_ms + MIN(usage->wall_ms, INT64_MAX - before.wall_ms);
    step->sum.peak_memory_bytes = MAX(before.peak_memory_bytes, usage->peak_memory_bytes);
    step->attempts++;
    step->running += account->state == STATE_RUNNING;
    step->memory_bytes = MAX(step->memory_bytes, account->holding.memory_bytes);
    add_efficiency(&step->cpu, account_cpu_efficiency(account));
    add_efficiency(&step->memory, account_memory_efficiency(account));
    add_shortage(step, account);
}

bool step_usage_is_short(const struct step_usage *step)
{
    return step->shortage_bytes > 0 || step->index_shortage_bytes > 0;
}

/* To a size that size_format() writes exactly, up to 1T. */
static int64_t round_up(int64_t bytes)
{
    int64_t unit = bytes > GIGABYTE ? GIGABYTE / 2 : MEGABYTE;
    while (bytes / unit >= 32)
        unit *= 2;
    return (bytes + unit - 1) / unit * unit;
}

int64_t step_usage_suggestion(const struct step_usage *step)
{
    int64_t peak = MIN(step->sum.peak_task_bytes, MOST_TASK_MEMORY);
    int64_t shortage = MIN(MAX(step->shortage_bytes, step->index_shortage_bytes), MOST_TASK_MEMORY);
    return round_up(MAX(peak + peak * SUGGESTED_MARGIN_PERCENT / 100, 2 * shortage));
}
