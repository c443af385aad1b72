#include "runtime/model/waiters.h"

#include "runtime/model/bill.h"
#include "runtime/model/impasse.h"
#include "runtime/model/needs.h"
#include "runtime/model/refit.h"
#include "runtime/model/search.h"

/* One that is queued or has yet to be answered, or NULL. */
static struct waiter *waiter_find(const struct model *model, int64_t token)
{
    struct waiter *waiter;
    DL_SEARCH_SCALAR(model->to_answer, waiter, resize.token, token);
    if (!waiter)
        DL_SEARCH_SCALAR(model->waiters, waiter, resize.token, token);
    return waiter;
}

void waiter_destroy(struct model *model, struct waiter *waiter)
{
    struct waiter **list = waiter->is_decided ? &model->to_answer : &model->waiters;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the head of a list of one is its own `prev`. */
    LIST_KEEP(*list, waiter, prev, next, false);
    resize_clear(&waiter->resize);
    idset_clear(&waiter->serials);
    bill_clear(&waiter->bill);
    free(waiter->failure);
    free(waiter);
}

/* Grants it if `failure` is NULL. */
static void decide(struct model *model, struct waiter *waiter, const char *failure)
{
    if (failure)
        waiter->failure = xstrdup(failure);
    else
        refit_all(model, &waiter->resize, &waiter->bill);
    bill_clear(&waiter->bill);
    waiter->is_decided = true;
    DL_DELETE(model->waiters, waiter);
    DL_APPEND(model->to_answer, waiter);
}

static bool serve_in_turn(struct model *model)
{
    bool has_decided = false;
    struct waiter *waiter, *next;
    DL_FOREACH_SAFE (model->waiters, waiter, next) {
        struct error error;
        if (bill_draw(model, waiter, &error) < 0)
            decide(model, waiter, error.text);
        else if (!bill_shortfall(&waiter->bill, model->promise_mark))
            decide(model, waiter, NULL);
        else
            bill_promise(&waiter->bill, model->promise_mark);
        has_decided |= waiter->is_decided;
    }
    return has_decided;
}

static bool break_impasse(struct model *model)
{
    if (!impasse_in_turn(model))
        return false;
    struct waiter *passer = model->waiters;
    while (passer && (!passer->is_stuck || bill_shortfall(&passer->bill, 0)))
        passer = passer->next;
    struct error error;
    struct waiter *victim = impasse_find_victim(model, &error);
    if (victim)
        decide(model, victim, error.text);
    else if (passer)
        decide(model, passer, NULL);
    return victim || passer;
}

bool waiters_review(struct model *model)
{
    model->promise_mark = model->waiters ? mark_create(model) : 0;
    return model->waiters && (serve_in_turn(model) || break_impasse(model));
}

bool waiters_hold_back(const struct step *step)
{
    uint64_t mark = step->job->model->promise_mark;
    return mark && (step->promise_mark == mark || !claims_are_spare(step->claims, step->claim_count, mark));
}

static void explain_shortfall(const struct line *line, struct error *error, bool is_promised)
{
    line_explain(line, error);
    error_format(error, "it %s%s; ask for less, or add --wait%s", error->text,
                 is_promised ? " but held for an earlier resize" : "",
                 !line->pool && line->resource == RESOURCE_MEMORY ? " or --force" : "");
}

/* Leaves it in the queue only if it is to wait. */
static enum resize_result try_waiter(struct model *model, struct waiter *waiter, struct error *error)
{
    if (bill_find_attempts(model, waiter, error) < 0 || bill_draw(model, waiter, error) < 0)
        return RESIZE_REFUSED;
    const struct line *promised = bill_shortfall(&waiter->bill, model->promise_mark);
    if (promised && !waiter->resize.waits) {
        const struct line *lacking = bill_shortfall(&waiter->bill, 0);
        explain_shortfall(lacking ? lacking : promised, error, !lacking);
        return RESIZE_REFUSED;
    }
    DL_APPEND(model->waiters, waiter);
    if (!promised)
        decide(model, waiter, NULL);
    model_settle(model);
    if (waiter->failure)
        error_format(error, "%s", waiter->failure);
    return !waiter->is_decided ? RESIZE_QUEUED : waiter->failure ? RESIZE_REFUSED : RESIZE_GRANTED;
}

enum resize_result model_resize(struct model *model, const struct resize *resize, struct error *error)
{
    if (waiter_find(model, resize->token))
        return RESIZE_QUEUED;
    if (resize_check(resize, error) < 0)
        return RESIZE_REFUSED;
    if (resize->target == RESIZE_NODE) {
        if (refit_node(model, resize, error) < 0)
            return RESIZE_REFUSED;
        model_settle(model);
        return RESIZE_GRANTED;
    }
    struct waiter *waiter = xcalloc(1, sizeof *waiter);
    resize_copy(&waiter->resize, resize);
    enum resize_result result = try_waiter(model, waiter, error);
    if (result != RESIZE_QUEUED)
        waiter_destroy(model, waiter);
    return result;
}

void model_withdraw_resize(struct model *model, int64_t token)
{
    struct waiter *waiter = waiter_find(model, token);
    if (!waiter)
        return;
    waiter_destroy(model, waiter);
    model_settle(model);
}
