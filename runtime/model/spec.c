#include "runtime/model/spec.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/suggest.h"

static const char *const action_names[ACTION_COUNT] = {"ignore", "kill-index", "kill-step", "kill-job"};

const char *failure_action_name(enum failure_action action)
{
    return action_names[action];
}

int failure_action_parse(const char *text, enum failure_action *action, struct error *error)
{
    for (enum failure_action known = 0; known < ACTION_COUNT; known++) {
        if (strcmp(text, action_names[known]) == 0) {
            *action = known;
            return 0;
        }
    }
    struct suggestion suggestion = {.typed = text};
    for (enum failure_action known = 0; known < ACTION_COUNT; known++)
        suggestion_offer(&suggestion, action_names[known]);
    if (suggestion.best)
        return error_set(error, "\"%s\" is not a failure action: did you mean \"%s\"?", text,
                         suggestion.best);
    return error_set(error, "\"%s\" is not a failure action: use ignore, kill-index, kill-step or kill-job",
                     text);
}

const char *need_kind_name(enum need_kind kind)
{
    static const char *const names[NEED_COUNT] = {"success", "each", "failure", "always", "ready"};
    return names[kind];
}

char *service_variable(const char *step, const char *suffix)
{
    char *name = xasprintf("MUSTER_SERVICE_%s_%s", step, suffix);
    for (char *at = name; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)toupper((unsigned char)*at) : '_';
    return name;
}

struct step_spec *job_spec_add_step(struct job_spec *job, const char *name)
{
    struct step_spec *step = ARRAY_PUSH(job->steps, job->step_count);
    step->name = xstrdup(name);
    step->cores = job->direct ? 0 : 1;
    step->stdio = (struct stdio_spec){.stdin_rank = job->direct ? 0 : STDIN_NONE, .labelled = !job->direct};
    step->grace_ms = DEFAULT_GRACE_MS;
    step->ready_timeout_ms = DEFAULT_READY_TIMEOUT_MS;
    step->indices_from = NO_STEP;
    step->max_failures = NO_LIMIT;
    step->on_failure = ACTION_KILL_INDEX;
    step->on_failure_origin = xstrdup(DEFAULT_ORIGIN);
    return step;
}

int step_spec_tasks(const struct step_spec *step)
{
    int tasks = 0;
    for (size_t i = 0; i < step->program_count; i++)
        tasks += step->programs[i].tasks;
    return tasks;
}

/* Depth first, with a stack of its own: a chain may be 100,000 long. */
int *job_spec_order(const struct job_spec *job)
{
    int *order = xcalloc(job->step_count, sizeof *order);
    int *stack = xcalloc(job->step_count, sizeof *stack);
    size_t *visited = xcalloc(job->step_count, sizeof *visited); /* 1 + how many of its needs were followed */
    size_t count = 0;
    for (size_t root = 0; root < job->step_count; root++) {
        size_t depth = 0;
        if (!visited[root]) {
            visited[root] = 1;
            stack[depth++] = (int)root;
        }
        while (depth > 0) {
            int top = stack[depth - 1];
            if (visited[top] > job->steps[top].need_count) {
                order[count++] = stack[--depth];
                continue;
            }
            int needed = job->steps[top].needs[visited[top]++ - 1].step;
            if (!visited[needed]) {
                visited[needed] = 1;
                stack[depth++] = needed;
            }
        }
    }
    free(visited);
    free(stack);
    return order;
}

enum detail job_spec_detail(const struct job_spec *job)
{
    enum detail most = DETAIL_CORES;
    for (size_t i = 0; i < job->step_count; i++) {
        enum detail detail = request_detail(&job->steps[i].placement);
        most = detail > most ? detail : most;
    }
    return most;
}

static void transfer_program(struct wire *wire, struct program_spec *program)
{
    wire_text(wire, &program->script);
    wire_strings(wire, &program->argv);
    wire_strings(wire, &program->env);
    wire_text(wire, &program->workdir);
    WIRE_BOUNDED(wire, program->tasks, MOST_TASKS + 1);
}

static void transfer_stdio(struct wire *wire, struct stdio_spec *stdio)
{
    wire_int(wire, &stdio->stdin_rank);
    wire_bool(wire, &stdio->labelled);
    wire_bool(wire, &stdio->merged);
    WIRE_BOUNDED(wire, stdio->terminal, TERMINAL_COUNT);
    wire_int(wire, &stdio->window.rows);
    wire_int(wire, &stdio->window.columns);
    wire_text(wire, &stdio->copy_folder);
    wire_bool(wire, &stdio->copy_only);
    wire_text(wire, &stdio->files[0]);
    wire_text(wire, &stdio->files[1]);
}

void licenses_transfer(struct wire *wire, struct licenses **licenses, size_t *count)
{
    WIRE_ARRAY(wire, *licenses, *count);
    for (size_t i = 0; i < *count; i++) {
        wire_text(wire, &(*licenses)[i].name);
        wire_int64(wire, &(*licenses)[i].count);
        wire_check(wire, (*licenses)[i].name);
    }
}

void licenses_clear(struct licenses *licenses, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(licenses[i].name);
    free(licenses);
}

static void transfer_indices(struct wire *wire, struct step_spec *step)
{
    wire_idset(wire, &step->indices);
    wire_bool(wire, &step->indexed);
    wire_int(wire, &step->indices_from);
    items_transfer(wire, &step->list.items);
    WIRE_BOUNDED(wire, step->list.kind, LISTING_COUNT);
    wire_text(wire, &step->list.file);
    wire_int64(wire, &step->list.start);
    WIRE_ARRAY(wire, step->list_steps, step->list_step_count);
    for (size_t i = 0; i < step->list_step_count; i++)
        WIRE_BOUNDED(wire, step->list_steps[i], INT_MAX);
}

static void transfer_failure_rules(struct wire *wire, struct step_spec *step)
{
    wire_int(wire, &step->retries);
    wire_int64(wire, &step->retry_delay_ms);
    wire_idset(wire, &step->success_codes);
    wire_idset(wire, &step->no_retry_codes);
    wire_int64(wire, &step->max_failures);
    wire_bool(wire, &step->max_failures_in_ppm);
    WIRE_BOUNDED(wire, step->on_failure, ACTION_COUNT);
    wire_text(wire, &step->on_failure_origin);
}

static void transfer_sizes(struct wire *wire, int64_t *first, struct later_sizes *later)
{
    wire_int64(wire, first);
    WIRE_ARRAY(wire, later->bytes, later->count);
    for (size_t i = 0; i < later->count; i++)
        wire_int64(wire, &later->bytes[i]);
}

void step_spec_transfer(struct wire *wire, struct step_spec *step)
{
    wire_text(wire, &step->name);
    wire_text(wire, &step->fingerprint);
    WIRE_ARRAY(wire, step->programs, step->program_count);
    for (size_t i = 0; i < step->program_count; i++) {
        transfer_program(wire, &step->programs[i]);
        wire_check(wire, step->programs[i].script || step->programs[i].argv.count > 0);
    }
    WIRE_ARRAY(wire, step->needs, step->need_count);
    for (size_t i = 0; i < step->need_count; i++) {
        WIRE_BOUNDED(wire, step->needs[i].step, INT_MAX);
        WIRE_BOUNDED(wire, step->needs[i].kind, NEED_COUNT);
    }
    transfer_indices(wire, step);
    wire_int64(wire, &step->max_running);
    WIRE_BOUNDED(wire, step->cores, MOST_CORES + 1);
    request_transfer(wire, &step->placement);
    wire_bool(wire, &step->shares_gpus);
    wire_bool(wire, &step->is_batch);
    WIRE_BOUNDED(wire, step->nodes, MOST_TASKS + 1);
    WIRE_BOUNDED(wire, step->tasks_per_node, MOST_TASKS + 1);
    wire_text(wire, &step->group);
    wire_bool(wire, &step->spans_groups);
    layout_transfer(wire, &step->layout);
    WIRE_BOUNDED(wire, step->rank_offset, MOST_TASKS + 1);
    wire_buffer(wire, &step->slice);
    wire_bool(wire, &step->retries_node_loss);
    transfer_sizes(wire, &step->memory_bytes, &step->later_memory);
    transfer_sizes(wire, &step->memory_limit_bytes, &step->later_memory_limits);
    licenses_transfer(wire, &step->licenses, &step->license_count);
    wire_strings(wire, &step->shell);
    wire_bool(wire, &step->service);
    transfer_program(wire, &step->ready);
    wire_int64(wire, &step->ready_timeout_ms);
    transfer_stdio(wire, &step->stdio);
    wire_int64(wire, &step->timeout_ms);
    wire_int64(wire, &step->grace_ms);
    transfer_failure_rules(wire, step);
    wire_check(wire, step->name && step->on_failure_origin && step->program_count > 0);
}

void program_spec_clear(struct program_spec *program)
{
    free(program->script);
    strings_clear(&program->argv);
    strings_clear(&program->env);
    free(program->workdir);
}

void step_spec_clear(struct step_spec *step)
{
    for (size_t i = 0; i < step->program_count; i++)
        program_spec_clear(&step->programs[i]);
    request_clear(&step->placement);
    free(step->stdio.copy_folder);
    free(step->stdio.files[0]);
    free(step->stdio.files[1]);
    free(step->fingerprint);
    free(step->group);
    layout_clear(&step->layout);
    buffer_clear(&step->slice);
    items_clear(&step->list.items);
    free(step->list.file);
    free(step->list_steps);
    free(step->later_memory.bytes);
    free(step->later_memory_limits.bytes);
    licenses_clear(step->licenses, step->license_count);
    strings_clear(&step->shell);
    program_spec_clear(&step->ready);
    idset_clear(&step->success_codes);
    idset_clear(&step->no_retry_codes);
    free(step->name);
    free(step->programs);
    free(step->needs);
    idset_clear(&step->indices);
    free(step->on_failure_origin);
    *step = (struct step_spec){0};
}

void job_spec_transfer_head(struct wire *wire, struct job_spec *job)
{
    wire_text(wire, &job->name);
    wire_bool(wire, &job->direct);
    wire_text(wire, &job->folder);
    wire_strings(wire, &job->env);
    wire_strings(wire, &job->params);
    wire_int(wire, &job->umask);
    for (int i = 0; i < LIMIT_COUNT; i++)
        wire_int64(wire, &job->limits[i]);
    wire_check(wire, job->name && job->folder);
}

void job_spec_transfer(struct wire *wire, struct job_spec *job)
{
    job_spec_transfer_head(wire, job);
    licenses_transfer(wire, &job->pools, &job->pool_count);
    WIRE_ARRAY(wire, job->steps, job->step_count);
    for (size_t i = 0; i < job->step_count; i++) {
        step_spec_transfer(wire, &job->steps[i]);
        for (size_t n = 0; n < job->steps[i].need_count; n++)
            wire_check(wire, (size_t)job->steps[i].needs[n].step < job->step_count);
        for (size_t n = 0; n < job->steps[i].list_step_count; n++)
            wire_check(wire, (size_t)job->steps[i].list_steps[n] < job->step_count);
        wire_check(wire, job->steps[i].indices_from == NO_STEP ||
                             (size_t)job->steps[i].indices_from < job->step_count);
    }
}

void job_spec_clear(struct job_spec *job)
{
    for (size_t i = 0; i < job->step_count; i++)
        step_spec_clear(&job->steps[i]);
    free(job->steps);
    licenses_clear(job->pools, job->pool_count);
    free(job->name);
    free(job->folder);
    strings_clear(&job->env);
    strings_clear(&job->params);
    *job = (struct job_spec){0};
}
