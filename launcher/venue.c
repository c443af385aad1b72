#include "launcher/venue.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/keeper/children.h"
#include "runtime/link/limits.h"
#include "workflows/config.h"

#define LEAVING_MS 3000

static int fail(const struct venue *venue, const struct error *error)
{
    struct strings lines = {0};
    if (!venue->session->stop_signal)
        strings_split(&lines, error->text, "\n");
    for (size_t i = 0; i < lines.count; i++)
        say("%s", lines.items[i]);
    strings_clear(&lines);
    return -1;
}

bool venue_may_be_standing(const struct resource_options *resources, const char *config)
{
    return !config && !resources_are_given(resources);
}

int venue_open(struct venue *venue, struct session *session, bool is_standing, const char *config,
               char *const *env)
{
    *venue = (struct venue){.session = session, .is_standing = is_standing, .watch = -1};
    struct error error;
    if (is_standing)
        return session_settings(session, 0, &venue->setup.settings, NULL, &error) < 0 ? fail(venue, &error)
                                                                                      : 0;
    struct buffer report = {0};
    int result = config_load(&venue->setup.settings, config, env, &report);
    fputs(buffer_text(&report), stderr);
    buffer_clear(&report);
    return result;
}

int venue_start(struct venue *venue, const struct resource_options *resources, const struct job_spec *job)
{
    struct session *session = venue->session;
    struct setup *setup = &venue->setup;
    setup->state = job && job->direct ? NULL : xstrdup(session->state);
    setup->offer =
        (struct offer){.cores = resources->offer.cores, .memory_bytes = resources->offer.memory_bytes};
    offer_suit(&setup->offer, job);
    setup->listen = resources->listen ? xstrdup(resources->listen) : NULL;
    daemon_finish(&session->reader);
    session_disconnect(session);
    struct error error;
    if ((venue->watch = children_watch(&error)) < 0)
        return fail(venue, &error);
    children_list(venue->watch, &venue->strangers);
    if (daemon_start(&venue->keeper, session->base, "instance", NULL, &error) < 0)
        return fail(venue, &error);
    struct message request = {.type = MESSAGE_SETUP};
    struct wire wire = wire_writer(&request.tail);
    setup_transfer(&wire, setup);
    struct answer answer = {0};
    session_exchange(session, venue->keeper.link, &request, &answer);
    link_hold(venue->keeper.link);
    if (answer.last.type == MESSAGE_ACCEPTED)
        session->own_address = xstrdup(buffer_text(&answer.last.tail));
    answer_clear(&answer);
    buffer_clear(&request.tail);
    /* Otherwise it has said why. */
    return session->own_address ? 0 : -1;
}

int venue_roster(struct venue *venue, struct roster *roster)
{
    struct error error;
    return session_roster(venue->session, 0, roster, &error) < 0 ? fail(venue, &error) : 0;
}

static struct link *dial(void *context, bool again)
{
    struct error ignored;
    if (again)
        session_disconnect(context);
    return session_connect(context, 0, &ignored);
}

static bool may_return(void *context)
{
    const struct session *session = context;
    return session->owner.state != OWNER_NONE || session_instance_remains(session);
}

int venue_submit(struct venue *venue, struct submission *submission, bool quiet)
{
    struct session *session = venue->session;
    if (*submission->spec.folder != '/') {
        say("the working folder has been removed, so the tasks cannot be started in it");
        return EXIT_MUSTER;
    }
    limits_note(&submission->spec);
    struct attach_options options = {
        quiet, session->hint, session->signals, dial, session, .companion = venue->companion, may_return};
    options.patience_ms =
        venue->is_standing && submission->attached ? venue->setup.settings.timing.controller_timeout_ms : 0;
    return attach_run(session->base, submission, &options);
}

int venue_close(struct venue *venue, bool stays, int status)
{
    session_disconnect(venue->session);
    int ending = 0;
    if (stays)
        link_destroy(venue->keeper.link);
    else
        ending = daemon_finish(&venue->keeper);
    /* If the instance's keeper was killed, what it left is this process's: a controller and nodes that are
     * ending. */
    if (ending > 128)
        children_finish(venue->watch, &venue->strangers, LEAVING_MS);
    setup_clear(&venue->setup);
    idset_clear(&venue->strangers);
    if (venue->session->stop_signal)
        return 128 + venue->session->stop_signal;
    return status != ATTACH_LOST ? status : ending > 0 ? ending : EXIT_MUSTER;
}
