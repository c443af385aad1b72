#include "runtime/model/resume.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/suggest.h"

#define MOST_LISTED 20

struct verdict {
    bool is_new;
    bool changed;
    bool kept;
    bool redo_all;
    struct idset redo;
    bool renumbered; /* its list has changed, so that its indices mean something else */
    bool renews;     /* as a service: what it serves will be different */
    bool has_work;
};

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct step_history *)left)->name, ((const struct step_history *)right)->name);
}

/* Puts the history in the job's order. Returns whether a step has gone from the job. */
static bool match_steps(const struct job_spec *job, struct history *history, struct verdict *verdicts)
{
    struct history matched = {xcalloc(job->step_count, sizeof *matched.steps), job->step_count,
                              history->succeeded, history->was_cut_short};
    if (history->step_count > 0)
        qsort(history->steps, history->step_count, sizeof *history->steps, by_name);
    size_t found = 0;
    for (size_t i = 0; i < job->step_count; i++) {
        struct step_history wanted = {.name = job->steps[i].name};
        struct step_history *old = history->step_count ? bsearch(&wanted, history->steps, history->step_count,
                                                                 sizeof wanted, by_name)
                                                       : NULL;
        verdicts[i].is_new = !old;
        if (!old)
            continue;
        found++;
        verdicts[i].changed = strcmp(old->fingerprint, job->steps[i].fingerprint) != 0;
        verdicts[i].renumbered = verdicts[i].changed && !list_extends(&job->steps[i].list, old->list_mark);
        matched.steps[i] = *old;
        matched.steps[i].name = NULL;
        *old = (struct step_history){.name = old->name};
    }
    bool lost_one = found < history->step_count;
    history_clear(history);
    *history = matched;
    return lost_one;
}

static int read_choice(const struct job_spec *job, const char *text, bool is_redo, struct verdict *verdicts,
                       struct error *error)
{
    size_t length = is_redo ? strcspn(text, "/") : strlen(text);
    char *name = xstrndup(text, length);
    struct suggestion suggestion = {.typed = name};
    struct verdict *verdict = NULL;
    for (size_t i = 0; i < job->step_count && !verdict; i++)
        verdict = strcmp(job->steps[i].name, name) == 0 ? &verdicts[i] : NULL;
    for (size_t i = 0; i < job->step_count && !verdict; i++)
        suggestion_offer(&suggestion, job->steps[i].name);
    free(name);
    if (!verdict && suggestion.best)
        return error_set(error, "there is no such step: did you mean \"%s\"?", suggestion.best);
    if (!verdict)
        return error_set(error, "there is no such step");
    verdict->kept |= !is_redo;
    verdict->redo_all |= is_redo && !text[length];
    return text[length] ? idset_parse(&verdict->redo, text + length + 1, error) : 0;
}

static int read_choices(const struct job_spec *job, const struct strings *texts, bool is_redo,
                        struct verdict *verdicts, struct strings *notes)
{
    int result = 0;
    for (size_t i = 0; i < texts->count; i++) {
        struct error error;
        if (read_choice(job, texts->items[i], is_redo, verdicts, &error) < 0) {
            strings_printf(notes, "%s %s: %s", is_redo ? "--redo" : "--keep", texts->items[i], error.text);
            result = -1;
        }
    }
    return result;
}

static int check_redo(const struct job_spec *job, const struct history *history,
                      const struct verdict *verdicts, struct strings *notes)
{
    int result = 0;
    for (size_t i = 0; i < job->step_count; i++) {
        const struct step_spec *step = &job->steps[i];
        struct idset known = {0};
        idset_copy(&known, &verdicts[i].redo);
        idset_intersect(&known, idset_is_empty(&step->indices) ? &history->steps[i].done : &step->indices);
        if (!idset_is_empty(&verdicts[i].redo) && idset_is_empty(&known)) {
            strings_printf(notes, "--redo: step \"%s\" has finished none of those indices", step->name);
            result = -1;
        }
        idset_clear(&known);
    }
    return result;
}

static bool need_stands(const struct need *need, int64_t index, const struct history *history,
                        const struct verdict *verdicts)
{
    if (need->kind == NEED_EACH)
        return idset_contains(&history->steps[need->step].done, index);
    return need->kind == NEED_READY ? !verdicts[need->step].renews : !verdicts[need->step].has_work;
}

/* As a failure step was, when what it needs succeeded; so what follows it has no cause to run again. */
static bool will_be_skipped(const struct step_spec *step, const struct history *history,
                            const struct verdict *verdicts)
{
    for (size_t n = 0; n < step->need_count; n++) {
        const struct need *need = &step->needs[n];
        bool needs_success = need->kind == NEED_SUCCESS || need->kind == NEED_EACH;
        if (!verdicts[need->step].has_work &&
            (need->kind == NEED_FAILURE ||
             (needs_success && idset_is_empty(&history->steps[need->step].done))))
            return true;
    }
    return false;
}

/* A finished index stands unless it is to be redone, or something that it needed will run again. */
static void prune(const struct step_spec *step, struct step_history *past, struct verdict *verdict,
                  const struct history *history, const struct verdict *verdicts)
{
    bool is_listed = !idset_is_empty(&step->indices);
    bool rereads = verdict->redo_all;
    for (size_t n = 0; n < step->need_count; n++)
        rereads |= step->needs[n].kind == NEED_EACH ? verdicts[step->needs[n].step].redo_all
                                                    : !need_stands(&step->needs[n], 0, history, verdicts);
    verdict->renews = rereads || !idset_is_empty(&verdict->redo);
    rereads |= verdict->changed && idset_is_empty(&past->done);
    /* A list that is read again may number its items anew. */
    verdict->redo_all = rereads;
    if (rereads) {
        idset_clear(&past->done);
        buffer_clear(&past->items);
    }
    bool dropped = false;
    for (int64_t index = IDSET_NONE; (index = idset_next(&past->done, index)) != IDSET_NONE;) {
        bool stands =
            !idset_contains(&verdict->redo, index) && (!is_listed || idset_contains(&step->indices, index));
        for (size_t n = 0; stands && n < step->need_count; n++)
            stands = need_stands(&step->needs[n], index, history, verdicts);
        if (!stands)
            idset_remove(&past->done, index);
        dropped |= !stands;
    }
    verdict->has_work = is_listed ? idset_count(&past->done) < idset_count(&step->indices)
                                  : !past->complete || dropped || rereads;
    verdict->has_work &= !will_be_skipped(step, history, verdicts);
}

/* A service has to run again for the sake of any step that has work and needs it. */
static void revive_services(const struct job_spec *job, const int *order, struct history *history,
                            struct verdict *verdicts)
{
    for (size_t i = job->step_count; i-- > 0;) {
        const struct step_spec *step = &job->steps[order[i]];
        for (size_t n = 0; verdicts[order[i]].has_work && n < step->need_count; n++) {
            if (step->needs[n].kind != NEED_READY)
                continue;
            idset_clear(&history->steps[step->needs[n].step].done);
            verdicts[step->needs[n].step].has_work = true;
        }
    }
}

/* Returns how many steps need a choice. */
static size_t list_changes(const struct job_spec *job, const struct history *history,
                           const struct verdict *verdicts, struct strings *notes)
{
    size_t undecided = 0;
    size_t listed = 0;
    for (size_t i = 0; i < job->step_count; i++) {
        const struct verdict *verdict = &verdicts[i];
        const char *name = job->steps[i].name;
        uint64_t finished = idset_count(&history->steps[i].done);
        bool needs_choice =
            verdict->changed && finished > 0 && !verdict->kept && idset_is_empty(&verdict->redo);
        if (verdict->renumbered && finished > 0 && undecided++ < MOST_LISTED)
            strings_printf(
                notes,
                "the list of step \"%s\" has changed, so its %" PRIu64
                " finished indices no longer mean the same: add --redo %s, or add new items only at the end",
                name, finished, name);
        else if (needs_choice && undecided++ < MOST_LISTED)
            strings_printf(notes,
                           "step \"%s\" has changed, and %" PRIu64 " of its indices finished before that: "
                           "add --redo %s to run them again, or --keep %s",
                           name, finished, name, name);
        else if ((verdict->changed || verdict->is_new) && listed++ < MOST_LISTED)
            strings_printf(notes, "step \"%s\" %s", name, verdict->is_new ? "is new" : "has changed");
    }
    if (listed > MOST_LISTED)
        strings_printf(notes, "%zu more steps have changed", listed - MOST_LISTED);
    return undecided;
}

int resume_plan(const struct job_spec *job, const struct resume_choices *choices, struct history *history,
                struct strings *notes)
{
    struct verdict *verdicts = xcalloc(job->step_count, sizeof *verdicts);
    bool differs = match_steps(job, history, verdicts) || choices->redo.count > 0;
    int result = read_choices(job, &choices->redo, true, verdicts, notes) |
                 read_choices(job, &choices->keep, false, verdicts, notes);
    result |= check_redo(job, history, verdicts, notes);
    int *order = job_spec_order(job);
    for (size_t i = 0; i < job->step_count; i++) {
        int number = order[i];
        differs |= verdicts[number].is_new || verdicts[number].changed;
        prune(&job->steps[number], &history->steps[number], &verdicts[number], history, verdicts);
    }
    revive_services(job, order, history, verdicts);
    if (result == 0 && list_changes(job, history, verdicts, notes) > 0)
        result = -1;
    history->succeeded &= !differs;
    for (size_t i = 0; i < job->step_count; i++)
        idset_clear(&verdicts[i].redo);
    free(order);
    free(verdicts);
    return result;
}
