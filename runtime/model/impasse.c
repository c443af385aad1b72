#include "runtime/model/impasse.h"

#include <sys/param.h>

#include "runtime/model/bill.h"
#include "runtime/model/search.h"

/* A supposed future, in which all work ends that can. */
struct future {
    uint64_t mark;      /* of what is kept */
    uint64_t pass_mark; /* of what is awaited */
    bool is_in_turn;
};

/* Adds a reason for which the attempt keeps what it has, or with `times` -1 takes one away. */
static void keep(const struct future *future, struct attempt *attempt, int times)
{
    if (sum_add(&attempt->waits, future->mark, times) != (times > 0))
        return;
    for (size_t i = 0; i < attempt->claim_count; i++)
        sum_add(&attempt->claims[i].pool->sums.kept, future->mark, attempt->claims[i].count * times);
    for (const struct part *part = attempt->parts; part < attempt->parts + attempt->part_count; part++) {
        struct amounts footprint = grant_footprint(&part->grant);
        for (int i = 0; !part->ended && i < RESOURCE_COUNT; i++)
            sum_add(&part->grant.node->sums[i].kept, future->mark, footprint.of[i] * times);
    }
}

static void set_stuck(const struct future *future, struct waiter *waiter, bool is_stuck)
{
    waiter->is_stuck = is_stuck;
    for (size_t i = 0; i < waiter->bill.attempt_count; i++)
        keep(future, waiter->bill.attempts[i], is_stuck ? 1 : -1);
}

static bool falls_short(const struct future *future, const struct line *line)
{
    int64_t ahead = future->is_in_turn ? sum_get(&line->sums->awaited, future->pass_mark) : 0;
    return line->must_fit &&
           line->growth > line_total(line) - sum_get(&line->sums->kept, future->mark) - ahead;
}

static const struct line *first_short(const struct future *future, const struct bill *bill)
{
    for (size_t i = 0; i < bill->line_count; i++)
        if (falls_short(future, &bill->lines[i]))
            return &bill->lines[i];
    return NULL;
}

/* Returns whether it served any. In turn, a waiter holds up all that it needs; otherwise what it lacks is
 * noted. */
static bool serve(struct model *model, struct future *future)
{
    bool has_served = false;
    future->pass_mark = mark_create(model);
    for (struct waiter *waiter = model->waiters; waiter; waiter = waiter->next) {
        if (waiter->is_stuck && !first_short(future, &waiter->bill)) {
            set_stuck(future, waiter, false);
            has_served = true;
        }
        for (size_t i = 0; waiter->is_stuck && i < waiter->bill.line_count; i++) {
            const struct line *line = &waiter->bill.lines[i];
            if (future->is_in_turn ? line->must_fit : falls_short(future, line))
                sum_add(&line->sums->awaited, future->pass_mark, MAX(line->growth, 0));
        }
    }
    return has_served;
}

static struct future foresee(struct model *model, bool is_in_turn)
{
    struct future future = {mark_create(model), .is_in_turn = is_in_turn};
    for (struct attempt *service = model->services; service; service = service->service_next)
        if (!service->kill_signal)
            keep(&future, service, 1);
    for (struct waiter *waiter = model->waiters; waiter; waiter = waiter->next)
        set_stuck(&future, waiter, true);
    while (serve(model, &future))
        continue;
    return future;
}

bool impasse_in_turn(struct model *model)
{
    foresee(model, true);
    const struct waiter *waiter = model->waiters;
    while (waiter && !waiter->is_stuck)
        waiter = waiter->next;
    return waiter;
}

static bool holds_what_is_lacked(const struct future *future, const struct bill *bill)
{
    for (size_t i = 0; i < bill->line_count; i++)
        if (bill->lines[i].held > 0 && sum_get(&bill->lines[i].sums->awaited, future->pass_mark) > 0)
            return true;
    return false;
}

/* The newest, but one that only stands behind the others goes last. */
struct waiter *impasse_find_victim(struct model *model, struct error *error)
{
    struct future future = foresee(model, false);
    struct waiter *newest = NULL;
    struct waiter *holder = NULL;
    for (struct waiter *waiter = model->waiters; waiter; waiter = waiter->next) {
        newest = waiter->is_stuck ? waiter : newest;
        holder = waiter->is_stuck && holds_what_is_lacked(&future, &waiter->bill) ? waiter : holder;
    }
    struct waiter *victim = holder ? holder : newest;
    if (!victim)
        return NULL;
    line_explain(first_short(&future, &victim->bill), error);
    error_format(error,
                 "it would wait for ever: it %s, and the rest is held by %swork that also waits to grow; "
                 "give something up first, or ask again later",
                 error->text, model->services ? "services or by " : "");
    return victim;
}
