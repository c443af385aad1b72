/* Usage for programs. JSON and CSV have the same fields, and each attempt is written as it comes. */
#include "launcher/usage.h"

#include <csv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "launcher/table.h"
#include "runtime/base/units.h"

/* A spreadsheet takes a cell that starts with one of these for a formula. */
#define FORMULA_STARTS "=+-@\t\r"

struct row {
    enum {
        ROW_JSON,
        ROW_CSV,
        ROW_HEADING
    } kind;
    bool has_field;
};

/* Returns whether the value is to follow. */
static bool start_field(struct row *row, const char *name)
{
    if (row->has_field)
        putchar_unlocked(',');
    if (row->kind == ROW_JSON) {
        fputs_unlocked(row->has_field ? " \"" : "\"", stdout);
        fputs_unlocked(name, stdout);
        fputs_unlocked("\": ", stdout);
    } else if (row->kind == ROW_HEADING) {
        fputs_unlocked(name, stdout);
    }
    row->has_field = true;
    return row->kind != ROW_HEADING;
}

/* NULL for no value. */
static void put_bare(struct row *row, const char *name, const char *text)
{
    if (start_field(row, name))
        fputs_unlocked(text ? text : row->kind == ROW_JSON ? "null" : "", stdout);
}

static void put_number(struct row *row, const char *name, int64_t number)
{
    put_bare(row, name, number_format(number).text);
}

static void put_unless_zero(struct row *row, const char *name, int64_t number)
{
    put_bare(row, name, number > 0 ? number_format(number).text : NULL);
}

/* `per_unit` is a power of ten. */
static void put_fraction(struct row *row, const char *name, int64_t amount, int64_t per_unit)
{
    char text[2 * LONGEST_NUMBER + 1];
    char *point = number_write(text, amount / per_unit);
    /* The leading 1 keeps the zeros after it, and gives its place to the point. */
    *number_write(point, per_unit + amount % per_unit) = '\0';
    *point = '.';
    put_bare(row, name, text);
}

static void put_efficiency(struct row *row, const char *name, struct efficiency efficiency)
{
    if (efficiency.reserved <= 0)
        put_bare(row, name, NULL);
    else if (start_field(row, name))
        printf("%.4f", efficiency.used / efficiency.reserved);
}

static void write_text(const struct row *row, const char *text)
{
    if (row->kind == ROW_JSON) {
        json_put_text("", text);
    } else {
        char *guarded = *text && strchr(FORMULA_STARTS, *text) ? xasprintf("'%s", text) : xstrdup(text);
        csv_fwrite(stdout, guarded, strlen(guarded));
        free(guarded);
    }
}

static void put_text(struct row *row, const char *name, const char *text)
{
    if (!text)
        put_bare(row, name, NULL);
    else if (start_field(row, name))
        write_text(row, text);
}

static void put_gatherers(struct row *row, const struct usage *usage)
{
    if (!start_field(row, "gatherers"))
        return;
    bool is_json = row->kind == ROW_JSON;
    fputs_unlocked(is_json ? "[" : "", stdout);
    for (int i = 0; i < usage->gatherer_count; i++) {
        fputs_unlocked(i == 0 ? "" : is_json ? ", " : " ", stdout);
        if (is_json)
            json_put_text("", gatherer_names[usage->gatherers[i]]);
        else
            fputs_unlocked(gatherer_names[usage->gatherers[i]], stdout);
    }
    fputs_unlocked(is_json ? "]" : "", stdout);
}

static void put_usage(struct row *row, const struct usage *usage)
{
    put_fraction(row, "wall_seconds", usage->wall_ms, 1000);
    put_fraction(row, "cpu_seconds", usage->cpu_us, 1000000);
    put_number(row, "peak_memory_bytes", usage->peak_memory_bytes);
    put_number(row, "peak_task_bytes", usage->peak_task_bytes);
    put_number(row, "read_bytes", usage->read_bytes);
    put_number(row, "written_bytes", usage->written_bytes);
    put_gatherers(row, usage);
}

static void put_attempt(struct row *row, const char *step, const struct account *account)
{
    put_text(row, "step", step);
    put_number(row, "index", account->index);
    put_number(row, "attempt", account->attempt);
    put_text(row, "state", state_name(account->state));
    put_text(row, "cause", account->cause);
    put_usage(row, &account->usage);
    put_bare(row, "current_memory_bytes",
             account->state == STATE_RUNNING ? number_format(account->usage.memory_bytes).text : NULL);
    put_unless_zero(row, "tasks", account->tasks);
    put_unless_zero(row, "cores", account->holding.cores);
    put_unless_zero(row, "memory_bytes", account->holding.memory_bytes);
    put_unless_zero(row, "memory_limit_bytes", account->holding.memory_limit_bytes);
    put_efficiency(row, "cpu_efficiency", account_cpu_efficiency(account));
    put_efficiency(row, "memory_efficiency", account_memory_efficiency(account));
}

static void put_step(struct row *row, const char *name, const struct step_usage *step)
{
    put_text(row, "step", name);
    put_number(row, "attempts", step->attempts);
    put_number(row, "running", step->running);
    put_number(row, "out_of_memory", step->out_of_memory);
    put_usage(row, &step->sum);
    put_unless_zero(row, "memory_bytes", step->memory_bytes);
    put_efficiency(row, "cpu_efficiency", step->cpu);
    put_efficiency(row, "memory_efficiency", step->memory);
    put_unless_zero(row, "suggested_memory_bytes", step_usage_suggestion(step));
}

static void start_json(const struct usage_report *report)
{
    if (report->count == 0)
        printf("{\"job\": %" PRId64 ", \"attempts\": [", report->status.id);
}

static void add_json(struct usage_report *report, const struct account *account)
{
    start_json(report);
    fputs(report->count > 0 ? ",\n{" : "\n{", stdout);
    put_attempt(&(struct row){ROW_JSON}, report->status.steps[account->step].name, account);
    putchar('}');
}

static void finish_json(struct usage_report *report)
{
    start_json(report);
    fputs("\n], \"steps\": [", stdout);
    const char *separator = "";
    for (size_t i = 0; i < report->status.step_count; i++) {
        if (report->steps[i].attempts == 0)
            continue;
        printf("%s\n{", separator);
        put_step(&(struct row){ROW_JSON}, report->status.steps[i].name, &report->steps[i]);
        putchar('}');
        separator = ",";
    }
    puts("\n]}");
}

static void start_csv(struct usage_report *report)
{
    if (report->count > 0)
        return;
    put_attempt(&(struct row){ROW_HEADING}, "", &(struct account){0});
    putchar('\n');
}

static void add_csv(struct usage_report *report, const struct account *account)
{
    start_csv(report);
    put_attempt(&(struct row){ROW_CSV}, report->status.steps[account->step].name, account);
    putchar('\n');
}

const struct usage_form usage_as_json = {add_json, finish_json};
const struct usage_form usage_as_csv = {add_csv, start_csv};
