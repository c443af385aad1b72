/* Usage for people: the first attempts, and each step's summary. */
#include "launcher/usage.h"

#include <inttypes.h>
#include <string.h>

#include "launcher/table.h"
#include "runtime/base/units.h"

#define MOST_ROWS 40
#define NOTHING "-"

static void add_size(struct strings *cells, int64_t bytes)
{
    strings_add(cells, bytes > 0 ? size_format(bytes).text : NOTHING);
}

static void add_efficiency(struct strings *cells, struct efficiency efficiency)
{
    if (efficiency.reserved > 0)
        strings_printf(cells, "%.0f%%", 100 * efficiency.used / efficiency.reserved);
    else
        strings_add(cells, NOTHING);
}

static void add_times(struct strings *cells, const struct usage *usage)
{
    strings_add(cells, usage->wall_ms > 0 ? duration_format(usage->wall_ms).text : NOTHING);
    strings_add(cells, usage->gatherer_count > 0 ? duration_format(usage->cpu_us / 1000).text : NOTHING);
}

/* What each task has, and how many have it if there are several. */
static void add_reserved(struct strings *cells, int tasks, int64_t amount, struct quantity (*format)(int64_t))
{
    if (amount > 0 && tasks > 1)
        strings_printf(cells, "%dx%s", tasks, format(amount).text);
    else
        strings_add(cells, amount > 0 ? format(amount).text : NOTHING);
}

static void add_attempt(struct usage_report *report, const struct account *account)
{
    if (report->count >= MOST_ROWS)
        return;
    struct strings *cells = &report->cells;
    const struct step_status *step = &report->status.steps[account->step];
    if (step->indexed)
        strings_printf(cells, "%s/%" PRId64, step->name, account->index);
    else
        strings_add(cells, step->name);
    strings_printf(cells, "%d", account->attempt);
    bool is_plain = !account->cause || account->state != STATE_FAILED;
    strings_add(cells, is_plain || strcmp(account->cause, "exit") == 0 ? state_name(account->state)
                                                                       : account->cause);
    add_times(cells, &account->usage);
    add_reserved(cells, account->tasks, account->holding.cores, number_format);
    add_efficiency(cells, account_cpu_efficiency(account));
    add_size(cells, account->usage.peak_memory_bytes);
    add_reserved(cells, account->tasks, account->holding.memory_bytes, size_format);
    add_efficiency(cells, account_memory_efficiency(account));
    add_size(cells, account->usage.read_bytes);
    add_size(cells, account->usage.written_bytes);
}

static void add_step(struct strings *cells, const char *name, const struct step_usage *step)
{
    strings_add(cells, name);
    strings_printf(cells, "%" PRId64, step->attempts);
    add_times(cells, &step->sum);
    add_efficiency(cells, step->cpu);
    add_size(cells, step->sum.peak_task_bytes);
    add_size(cells, step->memory_bytes);
    add_efficiency(cells, step->memory);
    add_size(cells, step_usage_suggestion(step));
}

static void print_table(char *const *heading, const struct strings *rows)
{
    struct strings cells = {0};
    strings_extend(&cells, heading);
    size_t columns = cells.count;
    strings_extend(&cells, rows->items);
    table_print(&cells, columns);
    strings_clear(&cells);
}

static void print_notes(const struct usage_report *report)
{
    bool suggests = false;
    bool is_running = false;
    for (size_t i = 0; i < report->status.step_count; i++) {
        suggests |= step_usage_suggestion(&report->steps[i]) > 0;
        is_running |= report->steps[i].running > 0;
    }
    if (suggests)
        printf("\nThe suggested memory is the largest task's peak%s plus %d%%, rounded up.\n",
               is_running ? " so far" : "", SUGGESTED_MARGIN_PERCENT);
    for (size_t i = 0; i < report->status.step_count; i++)
        if (step_usage_is_short(&report->steps[i]))
            printf(
                "%s ran out of memory, so its need is unknown: it gets at least twice what was too little.\n",
                report->status.steps[i].name);
}

static void finish(struct usage_report *report)
{
    if (report->count == 0) {
        puts("no attempt has started");
        return;
    }
    print_table((char *[]){"INDEX", "ATTEMPT", "STATE", "WALL", "CPU", "CORES", "CPU%", "PEAK", "MEMORY",
                           "MEMORY%", "READ", "WRITTEN", NULL},
                &report->cells);
    if (report->count > MOST_ROWS)
        printf("... and %" PRId64 " more: name a step or indices, or use --csv for all\n",
               report->count - MOST_ROWS);
    putchar('\n');
    struct strings rows = {0};
    for (size_t i = 0; i < report->status.step_count; i++)
        if (report->steps[i].attempts > 0)
            add_step(&rows, report->status.steps[i].name, &report->steps[i]);
    print_table((char *[]){"STEP", "ATTEMPTS", "WALL", "CPU", "CPU%", "LARGEST TASK", "MEMORY", "MEMORY%",
                           "SUGGESTED", NULL},
                &rows);
    strings_clear(&rows);
    print_notes(report);
}

const struct usage_form usage_as_table = {add_attempt, finish};
