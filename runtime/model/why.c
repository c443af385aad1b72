#include "runtime/model/why.h"

#include <inttypes.h>

#include "runtime/base/units.h"
#include "runtime/model/queue.h"
#include "runtime/model/search.h"
#include "runtime/model/shortage.h"
#include "runtime/model/step.h"

#define MOST_NAMED 4

static bool is_awaited(const struct step *needed, enum need_kind kind, bool counts_each)
{
    if (kind == NEED_READY)
        return !needed->is_ready;
    return !needed->ended && (kind != NEED_EACH || counts_each);
}

static char *name_needs(const struct step *step, bool counts_each)
{
    static const char *const phrases[NEED_COUNT] = {[NEED_SUCCESS] = "to succeed",
                                                    [NEED_EACH] = "to finish the same index",
                                                    [NEED_FAILURE] = "to fail",
                                                    [NEED_ALWAYS] = "to end",
                                                    [NEED_READY] = "to be ready"};
    struct buffer text = {0};
    size_t count = 0;
    for (size_t i = 0; i < step->spec->need_count; i++) {
        enum need_kind kind = step->spec->needs[i].kind;
        if (is_awaited(step_needed(step, i), kind, counts_each) && count++ < MOST_NAMED)
            buffer_printf(&text, "%s %s %s", count == 1 ? "needs" : ",", step_needed(step, i)->spec->name,
                          phrases[kind]);
    }
    if (count > MOST_NAMED)
        buffer_printf(&text, ", and %zu more", count - MOST_NAMED);
    return count ? buffer_take(&text) : NULL;
}

static char *name_shortage(const struct model *model, struct step *step)
{
    search_assess(step);
    if (!step->is_possible) {
        struct error error;
        shortage_explain(step, &error);
        return xasprintf("waits for the instance to grow: %s", error.text);
    }
    if (search_is_hopeless(step))
        return xasprintf("waits for the instance to grow: its timeout of %s would outlast the allocation of "
                         "the nodes that could hold it",
                         duration_format(step->upcoming.timeout_ms).text);
    char *shortage = shortage_now(step);
    if (shortage)
        return shortage;
    const struct step *first = queue_first(model);
    if (!step->job->turn)
        return xstrdup("its job has yet to start");
    if (model->waiters)
        return xstrdup("what is free is held for running work that waits to grow");
    if (first && first->job != step->job)
        return xasprintf("what is free is held for job %" PRId64 ", which has waited longer", first->job->id);
    if (step->spec->service)
        return xstrdup("needs room beside it for the steps that use services");
    if (first && first != step)
        return xasprintf("what is free is held for %s, which has waited longer", first->spec->name);
    return xstrdup("needs free cores that suit its placement");
}

char *step_why(const struct model *model, struct step *step)
{
    const struct step_spec *spec = step->spec;
    if (!step_has(step, STATE_WAITING))
        return step->trouble ? xstrdup(step->trouble) : NULL;
    bool has_startable = step_has_startable(model, step);
    char *needs = name_needs(step, !has_startable);
    if (needs)
        return needs;
    if (spec->service && !step->is_wanted)
        return xstrdup("starts when a step that needs it can");
    if (step->load_prev)
        return xasprintf("is about to read %s", spec->list.file);
    if (!has_startable)
        return xasprintf("waits out its retry-delay of %s", duration_format(spec->retry_delay_ms).text);
    if (step->max_running && step->running >= step->max_running)
        return xasprintf("is at its max-running of %" PRId64, step->max_running);
    return name_shortage(model, step);
}
