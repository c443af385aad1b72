#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launcher/commands.h"
#include "launcher/resources.h"
#include "launcher/session.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"
#include "runtime/daemon/setup.h"
#include "runtime/link/ticket.h"
#include "runtime/store/folder.h"
#include "workflows/config.h"

#define JOIN_TIMEOUT_MS 300000
#define LOOK_US 100000

struct joining {
    const char *address; /* or NULL */
    const char *config;
    const char *state;
    const char *group;
    const char *ticket;
    int64_t offset;
    int64_t index;
    int64_t timeout_ms;
    struct resource_options resources;
};

static bool read_contact(struct session *session, struct contact *contact)
{
    char *folder = session_find_owner(session, 0);
    bool is_known = contact_read(folder, contact, NULL, &(struct error){0}) == 0;
    free(folder);
    return is_known;
}

/* For a script that runs "start" and "join" side by side. */
static int await_contact(struct session *session, int64_t timeout_ms, struct contact *contact,
                         struct error *error)
{
    say("there is no standing instance in %s yet, so this waits up to %s: to join another, give its "
        "HOST:PORT or --state",
        session->state, duration_format(timeout_ms).text);
    for (int64_t start_ms = now_ms(); now_ms() - start_ms < timeout_ms; usleep(LOOK_US))
        if (read_contact(session, contact))
            return 0;
    return error_set(error, "no standing instance has started in %s", session->state);
}

/* The state folder's instance gives its key. Without one, only MUNGE can say who this is. */
static int find_contact(const struct joining *joining, struct session *session,
                        const struct settings *settings, struct contact *contact, struct error *error)
{
    bool is_known = read_contact(session, contact);
    if (!is_known && !joining->address) {
        if (await_contact(session, joining->timeout_ms, contact, error) < 0)
            return -1;
        is_known = true;
    }
    /* It may be another user's by now. */
    if (state_check(session->state, false, error) < 0)
        return -1;
    struct strings known = contact->addresses;
    contact->addresses = (struct strings){0};
    if (joining->address)
        strings_add(&contact->addresses, joining->address);
    else
        strings_extend(&contact->addresses, known.items + 1);
    strings_clear(&known);
    if (!joining->address && session->owner.state == OWNER_ELSEWHERE)
        contact_keep_distant(contact);
    if (settings->munge_socket || !is_known) {
        free(contact->munge_socket);
        contact->munge_socket = settings->munge_socket ? xstrdup(settings->munge_socket) : NULL;
    }
    return contact->addresses.count > 0
               ? 0
               : error_set(error, "the instance on %s listens only there: start it with --listen",
                           session->owner.host);
}

static int use_ticket(const struct joining *joining, struct node_orders *orders, struct error *error)
{
    if (ticket_read(joining->ticket, &orders->contact, &orders->group, error) < 0)
        return -1;
    if (joining->group && strcmp(joining->group, orders->group) != 0)
        return error_set(error, "the ticket is for the group \"%s\", so it cannot join \"%s\"", orders->group,
                         joining->group);
    if (joining->address) {
        strings_clear(&orders->contact.addresses);
        strings_add(&orders->contact.addresses, joining->address);
    }
    return 0;
}

static int use_own_standing(const struct joining *joining, struct node_orders *orders, struct error *error)
{
    struct settings settings = {0};
    struct buffer report = {0};
    struct session session;
    orders->group = xstrdup(joining->group ? joining->group : DEFAULT_GROUP);
    int result = session_open(&session, joining->state, error) < 0 ? -1 : group_check(orders->group, error);
    if (result == 0)
        result = config_load(&settings, joining->config, environ, &report) < 0
                     ? EXIT_MUSTER
                     : find_contact(joining, &session, &settings, &orders->contact, error);
    fputs(buffer_text(&report), stderr);
    session_close(&session);
    settings_clear(&settings);
    buffer_clear(&report);
    return result;
}

/* Returns only if it fails. */
static int become_node(struct node_orders *orders, int64_t index, struct error *error)
{
    struct buffer bytes = {0};
    node_orders_encode(orders, &bytes);
    char *program = sibling_program("musterd");
    int fd = memory_file(bytes.data, bytes.length);
    if (fd >= 0 && dup2(fd, STDIN_FILENO) >= 0)
        execv(program, (char *[]){program, "node", number_format(index).text, NULL});
    error_format(error, "cannot start %s: %s", program, strerror(errno));
    free(program);
    buffer_clear(&bytes);
    return -1;
}

static int join(const struct joining *joining)
{
    struct node_orders orders = {.offer = joining->resources.offer,
                                 .offset = joining->offset,
                                 .join_timeout_ms = joining->timeout_ms,
                                 .is_away = true,
                                 .is_by_hand = true};
    orders.offer.local_count = joining->resources.local_nodes;
    offer_suit(&orders.offer, NULL);
    struct error error;
    int result = (joining->ticket ? use_ticket : use_own_standing)(joining, &orders, &error);
    if (result == 0)
        result = become_node(&orders, joining->index < 0 ? allocation_own_index() : joining->index, &error);
    if (result < 0)
        say("%s", error.text);
    node_orders_clear(&orders);
    return EXIT_MUSTER;
}

static bool has_port(const char *address)
{
    const char *colon = strrchr(address, ':');
    return colon && number_parse(colon + 1, 1, UINT16_MAX, &(int64_t){0}, &(struct error){0}) == 0;
}

int command_join(char **arguments)
{
    static const struct option_spec options[] = {
        {"--offset", "N", "Take the id N plus the index (default: any free id)", option_id,
         offsetof(struct joining, offset)},
        {"--index", "N",
         "This machine's index in its own allocation (default: as its scheduler says, else 0)", option_id,
         offsetof(struct joining, index)},
        {"--group", "NAME", "The group that it belongs to (default: the ticket's, else " DEFAULT_GROUP ")",
         option_text, offsetof(struct joining, group)},
        {"--ticket", "FILE", "Join with what \"muster ticket\" printed; - reads it from stdin", option_text,
         offsetof(struct joining, ticket)},
        {"--join-timeout", "TIME", "Wait this long for the controller, or for the id to be free (5m)",
         option_duration, offsetof(struct joining, timeout_ms)},
        {"--config", "FILE", "Read these settings, after the system's and the user's", option_text,
         offsetof(struct joining, config)},
        {0}};

    struct joining joining = {.offset = ANY_NODE_ID, .index = -1, .timeout_ms = JOIN_TIMEOUT_MS};
    const struct command_line line = {
        "muster join", "[OPTIONS] [HOST:PORT]",
        "Makes this machine a node of a standing instance, and stays in the foreground until it leaves.",
        "--ticket cloud.ticket --offset 10",
        (struct option_group[]){{"Options", options, &joining},
                                {NULL, state_option_table, &joining.state},
                                {"Resources", node_option_table, &joining.resources},
                                {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &joining.address, 0, 1);
    if (parsed == PARSE_GO_ON && joining.address && !has_port(joining.address))
        parsed = options_refuse(&line, "\"%s\" is not HOST:PORT, with the port that \"muster start\" printed",
                                joining.address);
    return parsed == PARSE_GO_ON ? join(&joining) : options_exit_status(parsed);
}
