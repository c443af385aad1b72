/* Random workflows and direct launches, each of which fits the hosts when all are up. */
#include "tests/simulation/simulation.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(buffer_read_plain_file) __wrap_buffer_read_plain_file, __real_buffer_read_plain_file;

int __wrap_buffer_read_plain_file(struct buffer *buffer, const char *path, size_t limit, struct error *error)
{
    if (!starts_with(path, LIST_PREFIX))
        return __real_buffer_read_plain_file(buffer, path, limit, error);
    if (one_in(sim.failure_odds))
        return error_set(error, "%s is missing", path);
    for (long line = strtol(path + strlen(LIST_PREFIX), NULL, 10); line > 0; line--)
        buffer_printf(buffer, "item %ld\n", line);
    sim.sights[SIGHT_LIST]++;
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static struct step_spec *add_shaped_step(struct job_spec *job)
{
    char name[] = {(char)('a' + job->step_count), 0};
    struct step_spec *step = job_spec_add_step(job, name);
    step->fingerprint = job->direct ? NULL : xstrdup(name);
    step->nodes = one_in(job->direct ? 1 : 3) ? 1 + (int)draw(sim.host_count) : 0;
    step->cores = 1 + (int)draw(2);
    step->memory_bytes = draw(3) * MEMORY_UNIT;
    *ARRAY_PUSH(step->programs, step->program_count) = (struct program_spec){
        xstrdup("true"), .tasks = MAX(step->nodes, 1) + one_in(sim.has_followers ? 8 : 2)};
    step->on_failure = (enum failure_action)draw(ACTION_COUNT);
    return step;
}

static void add_needs(struct plan *plan, struct step_spec *step, int number)
{
    for (int earlier = 0; earlier < number; earlier++) {
        const struct step_spec *needed = &plan->spec.steps[earlier];
        if (!(needed->service && number == earlier + 1) && !one_in(3))
            continue;
        enum need_kind kind = needed->service ? NEED_READY : (enum need_kind)draw(NEED_READY);
        if (kind == NEED_EACH && (step->need_count > 0 || step->service))
            kind = NEED_SUCCESS;
        if (kind == NEED_EACH) {
            plan->indices[number] = plan->indices[earlier];
            step->indices_from = idset_is_empty(&needed->indices) ? earlier : NO_STEP;
        }
        *ARRAY_PUSH(step->needs, step->need_count) = (struct need){earlier, kind};
    }
}

static void add_workflow_step(struct plan *plan, bool is_last)
{
    int number = (int)plan->spec.step_count;
    struct step_spec *step = add_shaped_step(&plan->spec);
    step->service = !is_last && one_in(6);
    step->is_batch = !step->service && one_in(6);
    step->indexed = !step->service;
    plan->indices[number] = step->service       ? 1
                            : sim.has_followers ? MOST_INDICES
                                                : 1 + (int)draw(USUAL_INDICES);
    add_needs(plan, step, number);
    if (!step->service && (step->need_count == 0 || step->needs->kind != NEED_EACH) && one_in(5)) {
        step->list = (struct list_spec){.kind = LISTING_LINES,
                                        .file = xasprintf(LIST_PREFIX "%d", plan->indices[number])};
        *ARRAY_PUSH(step->list_steps, step->list_step_count) = number;
    } else if (step->indices_from == NO_STEP) {
        idset_add_range(&step->indices, 0, plan->indices[number] - 1);
    }
    step->max_running = draw(4);
    step->retries = one_in(3) ? 1 + (int)draw(2) : 0;
    step->retry_delay_ms = draw(2) * draw(300);
    step->retries_node_loss = !one_in(3);
    step->max_failures = one_in(5) ? draw(3) : NO_LIMIT;
    if (one_in(sim.has_followers ? 20 : 3))
        *ARRAY_PUSH(step->licenses, step->license_count) = (struct licenses){xstrdup(POOL), 1 + draw(2)};
}

void plan_draw(struct plan *plan, int number)
{
    *plan = (struct plan){.spec = {.name = xasprintf("%d", number), .folder = xstrdup("/")}};
    plan->spec.direct = !sim.has_store || (!sim.has_followers && one_in(4));
    plan->is_attached = plan->spec.direct || one_in(2);
    plan->output_bytes = one_in(40) ? 1 << 20 : one_in(4) ? CREDIT_STEP : 100;
    if (plan->spec.direct) {
        struct step_spec *step = add_shaped_step(&plan->spec);
        idset_add(&step->indices, 0);
        step->stdio.stdin_rank = (int)draw(3) + STDIN_ALL;
        plan->indices[0] = 1;
        plan->input_pieces = draw(4);
        return;
    }
    for (int64_t left = 1 + draw(plan->output_bytes > CREDIT_STEP ? 1 : MOST_STEPS); left > 0; left--)
        add_workflow_step(plan, left == 1);
}

struct plan *plan_named(const char *name)
{
    return &sim.plans[strtol(name, NULL, 10)];
}
