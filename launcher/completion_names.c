#include "launcher/completion_names.h"

#include <stdlib.h>
#include <string.h>

#include "launcher/target.h"
#include "runtime/base/units.h"
#include "runtime/store/folder.h"
#include "workflows/outline.h"

static void offer_jobs(struct offers *offers, const char *state, const char *ending)
{
    struct session session;
    struct idset jobs = {0};
    if (session_open(&session, state, &(struct error){0}) == 0)
        state_list_jobs(session.state, &jobs);
    if (!idset_is_empty(&jobs))
        offers_add(offers, "last", ending, "The newest job");
    for (int64_t job = IDSET_NONE; (job = idset_next(&jobs, job)) != IDSET_NONE;)
        offers_add(offers, number_format(job).text, ending, "");
    idset_clear(&jobs);
    session_close(&session);
}

static void offer_steps(struct offers *offers, const char *state, const char *job, bool names_job,
                        const char *ending)
{
    struct session session;
    struct job_status status = {0};
    struct error ignored;
    int64_t id = session_open(&session, state, &ignored) < 0 ? -1 : target_parse_job(&session, job, &ignored);
    bool is_known = id > 0 && session_status(&session, MESSAGE_STATUS, id, &status, &ignored) == 0;
    for (size_t i = 0; is_known && i < status.step_count; i++) {
        const struct step_status *step = &status.steps[i];
        char *text = names_job ? xasprintf("%s/%s", job, step->name) : xstrdup(step->name);
        offers_add(offers, text, ending ? ending : step->indexed ? "" : " ", state_name(step->state));
        free(text);
    }
    job_status_clear(&status);
    session_close(&session);
}

void complete_job(struct offers *offers, const char *state)
{
    offer_jobs(offers, state, " ");
}

/* A job is left open, and once it is whole its steps follow. */
void complete_target(struct offers *offers, const char *state)
{
    char *job = xstrndup(offers->rest, strcspn(offers->rest, "/"));
    size_t before = offers->lines.length;
    offer_steps(offers, state, job, true, NULL);
    /* Job 1 may be the start of job 10. */
    if (offers->lines.length == before || strcmp(job, "last") != 0)
        offer_jobs(offers, state, "");
    free(job);
}

void complete_job_step(struct offers *offers, const char *state, const char *job, const char *ending)
{
    offer_steps(offers, state, job, false, ending);
}

void complete_node(struct offers *offers, const char *state)
{
    struct session session;
    struct roster roster = {0};
    struct error ignored;
    if (session_open(&session, state, &ignored) == 0 && session_roster(&session, 0, &roster, &ignored) == 0)
        for (size_t i = 0; i < roster.node_count; i++)
            offers_add(offers, number_format(roster.nodes[i].facts.id).text, " ", "");
    roster_clear(&roster);
    session_close(&session);
}

/* Leaves the settings empty if there is no instance. */
static void fetch_settings(const char *state, struct settings *settings)
{
    struct session session;
    struct error ignored;
    if (session_open(&session, state, &ignored) < 0 ||
        session_settings(&session, 0, settings, NULL, &ignored) < 0)
        settings_clear(settings);
    session_close(&session);
}

void complete_burst(struct offers *offers, const char *state, const char *ending)
{
    struct settings settings = {0};
    fetch_settings(state, &settings);
    for (size_t i = 0; i < settings.burst_count; i++)
        offers_add(offers, settings.bursts[i].name, ending, burst_provider_name(settings.bursts[i].provider));
    settings_clear(&settings);
}

void complete_pool(struct offers *offers, const char *state, const char *ending)
{
    struct settings settings = {0};
    fetch_settings(state, &settings);
    for (size_t i = 0; i < settings.pool_count; i++)
        offers_add(offers, settings.pools[i].name, ending, "");
    settings_clear(&settings);
}

void complete_from_file(struct offers *offers, const char *path, const char *top_key, const char *ending)
{
    struct strings names = {0};
    outline_names(path, top_key, &names);
    for (size_t i = 0; i < names.count; i++)
        offers_add(offers, names.items[i], ending, "");
    strings_clear(&names);
}
