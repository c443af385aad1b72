#include "launcher/target.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/suggest.h"
#include "runtime/base/units.h"
#include "runtime/store/folder.h"

int64_t target_parse_job(const struct session *session, const char *text, struct error *error)
{
    int64_t job = 0;
    if (strcmp(text, "last") == 0)
        job = state_newest_job(session->state, NULL);
    else if (number_parse(text, 1, INT64_MAX, &job, error) < 0)
        return error_set(error,
                         "\"%s\" is not a job: give its id, or \"last\", as in 7 or last/solve/13; \"muster "
                         "status\" lists them",
                         text);
    if (job == 0)
        return error_set(error, "there are no jobs in %s: name another state folder with --state",
                         session->state);
    if (!state_has_job(session->state, job, NULL))
        return error_set(error, "there is no job %" PRId64 " in %s: \"muster status\" lists them", job,
                         session->state);
    return job;
}

/* Fills `target`, which the caller clears even on failure. The job must exist. */
static int target_parse(const struct session *session, const char *text, struct target *target,
                        struct error *error)
{
    *target = (struct target){.step = EVERY_STEP};
    const char *step = strchrnul(text, '/');
    char *job = xstrndup(text, (size_t)(step - text));
    target->job = target_parse_job(session, job, error);
    free(job);
    if (target->job < 0 || !*step++)
        return target->job < 0 ? -1 : 0;
    const char *indices = strchrnul(step, '/');
    target->step_name = xstrndup(step, (size_t)(indices - step));
    return *indices ? idset_parse(&target->indices, indices + 1, error) : 0;
}

static void target_clear(struct target *target)
{
    free(target->step_name);
    idset_clear(&target->indices);
}

static int find_step(struct target *target, const struct job_status *status, struct error *error)
{
    for (size_t i = 0; i < status->step_count; i++) {
        if (strcmp(status->steps[i].name, target->step_name) == 0) {
            target->step = (int)i;
            return 0;
        }
    }
    struct suggestion suggestion = {.typed = target->step_name};
    for (size_t i = 0; i < status->step_count; i++)
        suggestion_offer(&suggestion, status->steps[i].name);
    error_format(error, "job %" PRId64 " has no step \"%s\"", target->job, target->step_name);
    return suggestion.best ? error_set(error, "%s: did you mean \"%s\"?", error->text, suggestion.best) : -1;
}

int target_narrow(struct target *target, struct job_status *status, struct error *error)
{
    if (!target->step_name)
        return 0;
    if (find_step(target, status, error) < 0)
        return -1;
    struct step_status *step = &status->steps[target->step];
    if (idset_is_empty(&target->indices) || step_status_count(step) == 0)
        return 0;
    for (int state = 0; state < STATE_COUNT; state++)
        idset_intersect(&step->indices[state], &target->indices);
    step->state = state_of_indices(step->indices, step->state);
    if (step_status_count(step) == 0)
        return error_set(error, "step \"%s\" has none of those indices: see \"muster status %" PRId64 "\"",
                         step->name, target->job);
    return 0;
}

int target_run(const char *state, const char *text, target_action *action, void *context)
{
    struct session session;
    struct target target = {.step = EVERY_STEP};
    struct error error;
    int status = -1;
    if (session_open(&session, state, &error) == 0 &&
        (!text || target_parse(&session, text, &target, &error) == 0))
        status = action(&session, &target, context, &error);
    if (status < 0)
        say("%s", error.text);
    session_point_upwards(&session);
    target_clear(&target);
    session_close(&session);
    return status < 0 ? EXIT_MUSTER : status;
}
