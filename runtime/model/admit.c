#include "runtime/model/admit.h"

#include <inttypes.h>
#include <sys/param.h>
#include <utlist.h>

#include "runtime/model/allot.h"
#include "runtime/model/search.h"
#include "runtime/model/shortage.h"
#include "runtime/model/step.h"

#define MOST_REFUSALS 20
/* Of services times steps. A larger job that its services shut out is found out when that happens. */
#define MOST_VISITS 10000000

static void measure(struct model *model, struct step *step)
{
    const struct step_spec *spec = step->spec;
    bool is_given = allot_is_given(step);
    step->width = is_given ? (int)spec->layout.size : step_spec_tasks(spec);
    step->tasks = spec->is_batch ? 1 : step->width;
    model->most_nodes = MAX(model->most_nodes, is_given ? INT64_MAX : step->width);
    step->holding =
        (struct holding){MAX(spec->cores, !is_given), MIN(MAX(spec->memory_bytes, 0), MOST_MEMORY),
                         spec->memory_limit_bytes, spec->timeout_ms};
    step->max_running = spec->max_running;
    step_aim(step, 0);
}

void admit_weigh(struct job *job)
{
    job->widest = job->all_services = (struct amounts){{0}};
    for (const struct step *step = job->steps; step < job->steps + job->spec.step_count; step++) {
        if (!step->spec->service)
            amounts_raise(&job->widest, &step->wanted);
        else if (job->all_services.of[RESOURCE_MEMORY] < MOST_MEMORY)
            amounts_add(&job->all_services, &step->wanted, 1);
    }
}

/* A step that is not to be refused gets an empty pool in place of one that is missing. */
static int claim_licenses(struct model *model, struct step *step, bool may_refuse, struct error *error)
{
    for (size_t i = 0; i < step->spec->license_count; i++) {
        const struct licenses *wanted = &step->spec->licenses[i];
        struct pool *pool = pool_find(model->pools, wanted->name);
        if (!pool && may_refuse)
            return error_set(error, "each index needs %" PRId64 " of the licence %s, and its pool has 0",
                             wanted->count, wanted->name);
        pool = pool ? pool : pool_add(&model->pools, wanted->name, 0);
        claims_set(&step->claims, &step->claim_count, (struct claim){pool, wanted->count});
    }
    return 0;
}

static int check_possible(const struct model *model, struct step *step, struct error *error)
{
    search_assess(step);
    bool lacks_nodes = model->may_burst ? !shape_may_fit(step, VIEW_OFFERED) : !shortage_has_nodes(step);
    bool awaits_nodes = model->may_grow && !allot_is_given(step) && step_is_sound(step) && lacks_nodes &&
                        claims_are_possible(step->claims, step->claim_count);
    if (step->is_possible || awaits_nodes)
        return 0;
    shortage_explain(step, error);
    return -1;
}

static int check_retries(const struct model *model, const struct step *step, struct error *error)
{
    struct step retry = *step;
    for (int rung = 1; rung <= step->spec->retries && (size_t)rung <= step->spec->later_memory.count;
         rung++) {
        step_aim(&retry, rung);
        if (check_possible(model, &retry, error) < 0)
            return -1;
    }
    return 0;
}

static void admit_step(struct model *model, struct step *step, struct strings *refusal)
{
    const struct step_spec *spec = step->spec;
    struct error error;
    measure(model, step);
    int result = claim_licenses(model, step, refusal, &error);
    if (!refusal)
        return;
    if (result < 0 || check_possible(model, step, &error) < 0)
        strings_printf(refusal, "step \"%s\" can never start: %s", spec->name, error.text);
    else if (check_retries(model, step, &error) < 0)
        strings_printf(refusal, "step \"%s\" could never be retried with more memory: %s", spec->name,
                       error.text);
    else if (spec->stdio.stdin_rank >= step->tasks)
        strings_printf(refusal, "--stdin %d: the last rank is %d", spec->stdio.stdin_rank, step->tasks - 1);
}

/* The step, and then every service that must be up while it runs. `seen` has a place for each step. */
static const struct step **list_company(const struct step *step, const struct step **seen, size_t *count)
{
    const struct step **company = NULL;
    *ARRAY_PUSH(company, *count) = step;
    for (size_t i = 0; i < *count; i++) {
        for (size_t n = 0; n < company[i]->spec->need_count; n++) {
            const struct step *needed = step_needed(company[i], n);
            if (needed->spec->service && seen[needed->number] != step) {
                seen[needed->number] = step;
                *ARRAY_PUSH(company, *count) = needed;
            }
        }
    }
    return company;
}

static int check_company(const struct model *model, const struct step **company, size_t count,
                         struct error *error)
{
    struct amounts total = {{0}};
    for (size_t i = 0; i < count; i++)
        amounts_add(&total, &company[i]->wanted, company[i]->is_possible);
    struct amounts offered = {{0}};
    bool is_one = catalog_count(&model->catalog, &offered) == 1;
    for (enum resource resource = 0; !model->may_burst && resource < RESOURCE_COUNT; resource++)
        if (total.of[resource] > offered.of[resource])
            return error_set(error, "together they need %s, and the %s %s",
                             resource_format(resource, total.of[resource]).text,
                             is_one ? "node offers" : "nodes offer",
                             resource_format(resource, offered.of[resource]).text);
    for (const struct pool *pool = model->pools; pool; pool = pool->next) {
        int64_t left = pool->total;
        for (size_t i = 0; i < count && left >= 0; i++)
            left -= claims_on(company[i]->claims, company[i]->claim_count, pool);
        if (left < 0)
            return error_set(error, "together they need more of the licence %s than its pool of %" PRId64,
                             pool->name, pool->total);
    }
    return 0;
}

static void refuse_if_crowded(const struct model *model, const struct step **company, size_t count,
                              struct strings *refusal)
{
    struct error error;
    if (refusal->count < MOST_REFUSALS && check_company(model, company, count, &error) < 0)
        strings_printf(refusal, "step \"%s\" can never start: the service \"%s\"%s it no room, since %s",
                       company[0]->spec->name, company[1]->spec->name,
                       count > 2 ? " and others leave" : " leaves", error.text);
}

static void admit_users(const struct model *model, const struct job *job, struct strings *refusal)
{
    const struct step **seen = xcalloc(job->spec.step_count, sizeof *seen);
    for (size_t i = 0; i < job->spec.step_count; i++) {
        const struct step *step = &job->steps[i];
        if (!step->uses_services || step->spec->service)
            continue;
        size_t count = 0;
        const struct step **company = list_company(step, seen, &count);
        refuse_if_crowded(model, company, count, refusal);
        free(company);
    }
    free(seen);
}

/* A step that comes after one of a service's users and before another runs while the service is up. */
static void admit_between_users(const struct model *model, const struct step *service, const int *order,
                                struct strings *refusal)
{
    const struct job *job = service->job;
    size_t count = job->spec.step_count;
    struct {
        bool is_user, is_after, is_before;
    } *marks = xcalloc(count, sizeof *marks);
    for (size_t i = 0; i < service->dependant_count; i++)
        marks[service->dependants[i].step->number].is_user = true;
    for (size_t i = 0; i < count; i++) {
        const struct step_spec *early = &job->spec.steps[order[i]];
        for (size_t n = 0; n < early->need_count; n++)
            marks[order[i]].is_after |=
                marks[early->needs[n].step].is_user || marks[early->needs[n].step].is_after;
        int number = order[count - 1 - i];
        const struct step_spec *late = &job->spec.steps[number];
        for (size_t n = 0; n < late->need_count; n++)
            marks[late->needs[n].step].is_before |= marks[number].is_user || marks[number].is_before;
    }
    for (size_t i = 0; i < count; i++)
        if (marks[i].is_after && marks[i].is_before && !marks[i].is_user)
            refuse_if_crowded(model, (const struct step *[]){&job->steps[i], service}, 2, refusal);
    free(marks);
}

static void admit_beside_services(const struct model *model, const struct job *job, struct strings *refusal)
{
    admit_users(model, job, refusal);
    int *order = NULL;
    size_t visits = 0;
    for (size_t i = 0; i < job->spec.step_count && visits < MOST_VISITS; i++) {
        if (!job->steps[i].spec->service || job->steps[i].dependant_count < 2)
            continue;
        order = order ? order : job_spec_order(&job->spec);
        admit_between_users(model, &job->steps[i], order, refusal);
        visits += job->spec.step_count;
    }
    free(order);
}

void admit_job(struct model *model, struct job *job, struct strings *refusal)
{
    for (size_t i = 0; i < job->spec.pool_count; i++)
        if (!pool_find(model->pools, job->spec.pools[i].name))
            pool_add(&model->pools, job->spec.pools[i].name, job->spec.pools[i].count);
    for (size_t i = 0; i < job->spec.step_count && (!refusal || refusal->count < MOST_REFUSALS); i++)
        admit_step(model, &job->steps[i], refusal);
    admit_weigh(job);
    if (refusal && refusal->count == 0)
        admit_beside_services(model, job, refusal);
}
