/* Usage for people: the first attempts, and each step's summary. */
#include "launcher/usage.h"

#include <inttypes.h>
#include <string.h>

#include "launcher/table.h"
#include "runtime/base/units.h"

#define MOST_ROWS 40
#define NOTHING "-"

static char *const attempt_heading[] = {"INDEX", "ATTEMPT", "STATE",   "WALL", "CPU",     "CORES", "CPU%",
                                        "PEAK",  "MEMORY",  "MEMORY%", "READ", "WRITTEN", NULL};
static char *const step_heading[] = {"STEP",         "ATTEMPTS", "WALL",    "CPU",       "CPU%",
                                     "LARGEST TASK", "MEMORY",   "MEMORY%", "SUGGESTED", NULL};

static void add_size(struct table *cells, int64_t bytes)
{
    table_add(cells, bytes > 0 ? size_format(bytes).text : NOTHING);
}

static void add_efficiency(struct table *cells, struct efficiency efficiency)
{
    if (efficiency.reserved > 0)
        table_printf(cells, "%.0f%%", 100 * efficiency.used / efficiency.reserved);
    else
        table_add(cells, NOTHING);
}

static void add_times(struct table *cells, const struct usage *usage)
{
    table_add(cells, usage->wall_ms > 0 ? duration_format(usage->wall_ms).text : NOTHING);
    table_add(cells, usage->gatherer_count > 0 ? duration_format(usage->cpu_us / 1000).text : NOTHING);
}

/* What each task has, and how many have it if there are several. */
static void add_reserved(struct table *cells, int tasks, int64_t amount, struct quantity (*format)(int64_t))
{
    if (amount > 0 && tasks > 1)
        table_printf(cells, "%dx%s", tasks, format(amount).text);
    else
        table_add(cells, amount > 0 ? format(amount).text : NOTHING);
}

static void add_attempt(struct usage_report *report, const struct account *account)
{
    if (report->count >= MOST_ROWS)
        return;
    struct table *cells = &report->cells;
    if (report->count == 0)
        table_extend(cells, attempt_heading);
    const struct step_status *step = &report->status.steps[account->step];
    if (step->indexed)
        table_printf(cells, "%s/%" PRId64, step->name, account->index);
    else
        table_add(cells, step->name);
    table_printf(cells, "%d", account->attempt);
    bool is_plain = !account->cause || account->state != STATE_FAILED;
    table_add(cells,
              is_plain || strcmp(account->cause, "exit") == 0 ? state_name(account->state) : account->cause);
    add_times(cells, &account->usage);
    add_reserved(cells, account->tasks, account->holding.cores, number_format);
    add_efficiency(cells, account_cpu_efficiency(account));
    add_size(cells, account->usage.peak_memory_bytes);
    add_reserved(cells, account->tasks, account->holding.memory_bytes, size_format);
    add_efficiency(cells, account_memory_efficiency(account));
    add_size(cells, account->usage.read_bytes);
    add_size(cells, account->usage.written_bytes);
}

static void add_step(struct table *cells, const char *name, const struct step_usage *step)
{
    table_add(cells, name);
    table_printf(cells, "%" PRId64, step->attempts);
    add_times(cells, &step->sum);
    add_efficiency(cells, step->cpu);
    add_size(cells, step->sum.peak_task_bytes);
    add_size(cells, step->memory_bytes);
    add_efficiency(cells, step->memory);
    add_size(cells, step_usage_suggestion(step));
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
            print_line(
                "%s ran out of memory, so its need is unknown: it gets at least twice what was too little.",
                report->status.steps[i].name);
}

static void finish(struct usage_report *report)
{
    if (report->count == 0) {
        puts("no attempt has started");
        return;
    }
    table_print(&report->cells, COUNT_OF(attempt_heading) - 1);
    if (report->count > MOST_ROWS)
        printf("... and %" PRId64 " more: name a step or indices, or use --csv for all\n",
               report->count - MOST_ROWS);
    putchar('\n');
    struct table rows = {0};
    table_extend(&rows, step_heading);
    for (size_t i = 0; i < report->status.step_count; i++)
        if (report->steps[i].attempts > 0)
            add_step(&rows, report->status.steps[i].name, &report->steps[i]);
    table_print(&rows, COUNT_OF(step_heading) - 1);
    table_clear(&rows);
    print_notes(report);
}

const struct usage_form usage_as_table = {add_attempt, finish};
