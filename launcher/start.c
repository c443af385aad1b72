#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "launcher/commands.h"
#include "launcher/takeover.h"
#include "launcher/venue.h"
#include "runtime/keeper/watch.h"

struct founding {
    struct resource_options resources;
    const char *state;
    const char *config;
    bool forced;
};

static void tell_ready(const struct session *session, const struct roster *roster)
{
    size_t nodes = 0;
    int64_t cores = 0;
    for (const struct roster_entry *node = roster->nodes; node < roster->nodes + roster->node_count; node++) {
        nodes += node->state != NODE_LOST;
        cores += node->state != NODE_LOST ? node->offered.of[RESOURCE_CORES] : 0;
    }
    say("the instance in %s is ready at %s, with %zu node%s and %s", session->state, roster->address, nodes,
        nodes == 1 ? "" : "s", resource_format(RESOURCE_CORES, cores).text);
}

/* An instance whose nodes did not all come is of no use, and is not left behind. */
static int await_ready(struct venue *venue)
{
    struct roster roster = {0};
    int result = venue_roster(venue, &roster);
    if (result == 0)
        tell_ready(venue->session, &roster);
    roster_clear(&roster);
    struct error ignored;
    struct link *link = result < 0 ? session_connect(venue->session, 0, &ignored) : NULL;
    if (link) {
        link_send(link, &(struct message){.type = MESSAGE_SHUT_DOWN, .code = SHUTDOWN_CANCEL});
        link_flush(link, -1);
    }
    return result;
}

static void tell_of_adoption(const struct founding *founding)
{
    if (resources_are_given(&founding->resources))
        say("nodes that were adopted stay as they were, so resource options applied only to those that were "
            "missing: see \"muster nodes\", and \"muster resize --node\" or \"muster stop\" to change them");
    if (founding->config)
        say("the adopted instance keeps its settings, in place of those in %s: see \"muster config get\", "
            "and "
            "\"muster config set\" to change them",
            founding->config);
}

static int found(struct founding *founding, struct session *session)
{
    struct venue venue;
    struct error error;
    int result = venue_open(&venue, session, false, founding->config, environ);
    if (result == 0 && (resources_allocation(&founding->resources, &venue.setup.allocation, &error) < 0 ||
                        takeover_instance(session, founding->forced, &error) < 0)) {
        say("%s", error.text);
        result = -1;
    }
    bool adopts = result == 0 && session_instance_remains(session);
    venue.setup.is_standing = venue.setup.is_detached = true;
    venue.setup.owner_generation = session->owner.generation;
    if (result == 0 && (result = venue_start(&venue, &founding->resources, NULL)) == 0) {
        session->signals = (struct signal_source){watch_signals(&error), watch_next};
        result = await_ready(&venue);
    }
    if (result == 0 && adopts)
        tell_of_adoption(founding);
    return venue_close(&venue, result == 0, result < 0 ? EXIT_MUSTER : 0);
}

int command_start(char **arguments)
{
    static const struct option_spec options[] = {
        {"--config", "FILE", "Read these settings, after the system's and the user's", option_text,
         offsetof(struct founding, config)},
        {"--force", NULL, "Take the instance over from another machine without waiting for proof of death",
         option_flag, offsetof(struct founding, forced)},
        {0}};
    struct founding founding = {0};
    const struct command_line line = {
        "muster start", "[OPTIONS]",
        "Starts a standing instance, which the state folder's jobs then share, and returns once it is "
        "ready.\n"
        "If the last one was killed, its waiting nodes and its jobs are adopted.",
        "--hosts 'n[1-4]' --config site.yaml",
        (struct option_group[]){{"Options", options, &founding},
                                {NULL, state_option_table, &founding.state},
                                {"Resources", host_option_table, &founding.resources},
                                {NULL, resource_option_table, &founding.resources},
                                {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, NULL, 0, 0);
    if (parsed != PARSE_GO_ON)
        return options_exit_status(parsed);
    struct session session;
    struct error error;
    int status = EXIT_MUSTER;
    if (session_open(&session, founding.state, &error) < 0)
        say("%s", error.text);
    else
        status = found(&founding, &session);
    session_close(&session);
    return status;
}
