#include "runtime/model/bill.h"

#include <inttypes.h>
#include <sys/param.h>

#include "runtime/model/allot.h"
#include "runtime/model/refit.h"
#include "runtime/model/search.h"
#include "runtime/model/shortage.h"
#include "runtime/model/step.h"

/* The steps that it names, which lie side by side. */
static int find_steps(const struct model *model, const struct resize *resize, struct step **steps,
                      size_t *count, struct error *error)
{
    const struct job *job = model_job(model, resize->job);
    bool is_all = resize->step == NO_STEP;
    if (!job || job->open_steps == 0)
        return error_set(error, "job %" PRId64 " is not running", resize->job);
    if (!is_all && (size_t)resize->step >= job->spec.step_count)
        return error_set(error, "job %" PRId64 " has no such step", job->id);
    *steps = &job->steps[is_all ? 0 : resize->step];
    *count = is_all ? job->spec.step_count : 1;
    return is_all || !(*steps)->ended ? 0 : error_set(error, "%s has ended", (*steps)->spec->name);
}

int bill_find_attempts(const struct model *model, struct waiter *waiter, struct error *error)
{
    const struct resize *resize = &waiter->resize;
    if (resize->target == RESIZE_ATTEMPT)
        idset_add(&waiter->serials, MAX(resize->serial, 0));
    if (resize->target == RESIZE_ATTEMPT || resize_is_lasting(resize))
        return 0;
    struct step *step;
    size_t count;
    if (find_steps(model, resize, &step, &count, error) < 0)
        return -1;
    for (int64_t index = IDSET_NONE; (index = idset_next(&resize->indices, index)) != IDSET_NONE;)
        if (!step_index_is(step, index, STATE_RUNNING))
            return error_set(
                error, "%s/%" PRId64 " is not running; name the whole step to change what later attempts get",
                step->spec->name, index);
    for (const struct attempt *attempt = step->attempts; attempt; attempt = attempt->next)
        if (idset_contains(&resize->indices, attempt->index))
            idset_add(&waiter->serials, attempt->serial);
    return 0;
}

static int check_changeable(const struct step *step, const struct resize *resize, struct error *error)
{
    if (allot_is_given(step) && (resize->cores.is_set || resize->memory_bytes.is_set))
        return error_set(
            error,
            "this launch holds whole nodes, so only its memory limit, timeout and licences can change");
    return 0;
}

/* A resize must not leave a step's later attempts unable to start. */
static int check_later_attempts(struct step *step, const struct resize *resize, struct error *error)
{
    struct step resized = *step;
    resized.claims = claims_copy(step->claims, step->claim_count);
    refit_step(&resized, resize);
    search_assess(step);
    search_assess(&resized);
    bool is_spoilt = step->is_possible && !resized.is_possible && step_has(step, STATE_WAITING);
    if (is_spoilt) {
        shortage_explain(&resized, error);
        error_format(error, "the rest of %s could never start: %s", step->spec->name, error->text);
    }
    free(resized.claims);
    return is_spoilt ? -1 : 0;
}

static int list_steps(const struct model *model, struct waiter *waiter, struct error *error)
{
    struct bill *bill = &waiter->bill;
    if (find_steps(model, &waiter->resize, &bill->steps, &bill->step_count, error) < 0)
        return -1;
    for (struct step *step = bill->steps; step < bill->steps + bill->step_count; step++) {
        if (step->ended)
            continue;
        if (check_changeable(step, &waiter->resize, error) < 0 ||
            check_later_attempts(step, &waiter->resize, error) < 0)
            return -1;
        for (struct attempt *attempt = step->attempts; attempt; attempt = attempt->next)
            if (!attempt->kill_signal)
                *ARRAY_PUSH(bill->attempts, bill->attempt_count) = attempt;
    }
    return 0;
}

static int list_attempts(const struct model *model, struct waiter *waiter, struct error *error)
{
    for (int64_t serial = IDSET_NONE; (serial = idset_next(&waiter->serials, serial)) != IDSET_NONE;) {
        struct attempt *attempt = model_attempt(model, serial);
        if (!attempt || attempt->kill_signal)
            return error_set(error, "an attempt that it was for %s",
                             attempt ? "is being stopped" : "has ended");
        if (check_changeable(attempt->step, &waiter->resize, error) < 0)
            return -1;
        *ARRAY_PUSH(waiter->bill.attempts, waiter->bill.attempt_count) = attempt;
    }
    return 0;
}

static void add_line(struct bill *bill, uint64_t mark, struct line line)
{
    int64_t number = sum_get(&line.sums->line, mark);
    if (number == 0 || !bill->lines) {
        *ARRAY_PUSH(bill->lines, bill->line_count) = line;
        sum_add(&line.sums->line, mark, (int64_t)bill->line_count);
        return;
    }
    struct line *known = &bill->lines[number - 1];
    known->held += line.held;
    known->growth += line.growth;
    known->must_fit |= line.must_fit;
}

static void add_part(struct bill *bill, uint64_t mark, const struct part *part, const struct resize *resize)
{
    struct node *node = part->grant.node;
    struct holding holding = resize_holding(resize, part->attempt->holding);
    struct amounts before = grant_footprint(&part->grant);
    struct amounts after = refit_footprint(part, &holding);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        int64_t growth = after.of[resource] - before.of[resource];
        bool is_forced = resize->forces && resource == RESOURCE_MEMORY;
        add_line(bill, mark,
                 (struct line){&node->sums[resource], NULL, node, resource, before.of[resource], growth,
                               growth > 0 && !is_forced});
    }
}

static void add_attempt(struct bill *bill, uint64_t mark, const struct attempt *attempt,
                        const struct resize *resize)
{
    for (size_t i = 0; i < attempt->part_count; i++)
        if (refit_concerns(&attempt->parts[i]))
            add_part(bill, mark, &attempt->parts[i], resize);
    for (size_t i = 0; i < attempt->claim_count; i++) {
        struct claim claim = attempt->claims[i];
        add_line(bill, mark, (struct line){&claim.pool->sums, claim.pool, .held = claim.count});
    }
    for (size_t i = 0; i < resize->license_count; i++) {
        struct pool *pool = pool_find(attempt->step->job->model->pools, resize->licenses[i].name);
        int64_t growth = resize->licenses[i].count - claims_on(attempt->claims, attempt->claim_count, pool);
        add_line(bill, mark, (struct line){&pool->sums, pool, .growth = growth, .must_fit = growth > 0});
    }
}

int64_t line_total(const struct line *line)
{
    return line->pool ? line->pool->total : line->node->offered.of[line->resource];
}

static int64_t line_free(const struct line *line)
{
    return line->pool ? line->pool->free : line->node->free.of[line->resource];
}

void line_explain(const struct line *line, struct error *error)
{
    int64_t growth = MAX(line->growth, 0);
    int64_t left = MAX(line_free(line), 0);
    if (line->pool)
        error_format(error, "needs %" PRId64 " more of the licence %s, with %" PRId64 " free", growth,
                     line->pool->name, left);
    else
        error_format(error, "needs %s more on node %" PRId64 " (%s), with %s free",
                     resource_format(line->resource, growth).text, line->node->id, line->node->facts.host,
                     resource_format(line->resource, left).text);
}

static int check_line(const struct line *line, struct error *error)
{
    int64_t wanted = line->held + line->growth;
    int64_t total = line_total(line);
    if (!line->must_fit || wanted <= total)
        return 0;
    if (line->pool)
        return error_set(error,
                         "it could never fit: it needs %" PRId64
                         " of the licence %s in all, and its pool has %" PRId64
                         "; ask for fewer, or enlarge the pool with `muster config set`",
                         wanted, line->pool->name, total);
    return error_set(error,
                     "it could never fit: it needs %s in all on node %" PRId64
                     " (%s), which offers %s; ask for less%s",
                     resource_format(line->resource, wanted).text, line->node->id, line->node->facts.host,
                     total ? resource_format(line->resource, total).text : "none",
                     line->resource == RESOURCE_MEMORY ? ", or raise that with `muster resize --node`" : "");
}

int bill_draw(struct model *model, struct waiter *waiter, struct error *error)
{
    const struct resize *resize = &waiter->resize;
    struct bill *bill = &waiter->bill;
    bill_clear(bill);
    for (size_t i = 0; i < resize->license_count; i++)
        if (!pool_find(model->pools, resize->licenses[i].name))
            return error_set(
                error, "there is no pool of \"%s\" licences; add one under \"licenses\" in the settings",
                resize->licenses[i].name);
    if ((resize_is_lasting(resize) ? list_steps : list_attempts)(model, waiter, error) < 0)
        return -1;
    uint64_t mark = mark_create(model);
    for (size_t i = 0; i < bill->attempt_count; i++)
        add_attempt(bill, mark, bill->attempts[i], resize);
    for (size_t i = 0; i < bill->line_count; i++)
        if (check_line(&bill->lines[i], error) < 0)
            return -1;
    return 0;
}

void bill_clear(struct bill *bill)
{
    free(bill->attempts);
    free(bill->lines);
    *bill = (struct bill){0};
}

const struct line *bill_shortfall(const struct bill *bill, uint64_t promise_mark)
{
    for (size_t i = 0; i < bill->line_count; i++) {
        const struct line *line = &bill->lines[i];
        if (line->must_fit && line->growth > line_free(line) - sum_get(&line->sums->promised, promise_mark))
            return line;
    }
    return NULL;
}

void bill_promise(const struct bill *bill, uint64_t promise_mark)
{
    for (size_t i = 0; i < bill->line_count; i++)
        if (bill->lines[i].must_fit)
            sum_add(&bill->lines[i].sums->promised, promise_mark, MAX(bill->lines[i].growth, 0));
    for (size_t i = 0; i < bill->step_count; i++)
        bill->steps[i].promise_mark = promise_mark;
}
