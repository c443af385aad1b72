#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launcher/commands.h"
#include "launcher/resources.h"
#include "launcher/target.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"
#include "runtime/daemon/setup.h"
#include "workflows/config.h"

#define JOIN_TIMEOUT_MS 300000

struct joining {
    const char *address; /* or NULL */
    const char *config;
    const char *group;
    int64_t offset;
    int64_t index;
    int64_t timeout_ms;
    struct resource_options resources;
};

static int set_number(void *field, char *const *values, struct error *error)
{
    return number_parse(values[0], 0, INT64_MAX, field, error);
}

static int set_duration(void *field, char *const *values, struct error *error)
{
    return duration_parse(values[0], field, error);
}

/* The state folder's instance gives its key. Without one, only MUNGE can say who this is. */
static int find_contact(const struct joining *joining, struct session *session,
                        const struct settings *settings, struct contact *contact, struct error *error)
{
    char *folder = session_find_owner(session, 0);
    bool is_known = contact_read(folder, contact, NULL, error) == 0;
    free(folder);
    if (!is_known && !joining->address)
        return error_set(
            error, "there is no standing instance in %s: give its HOST:PORT, or name its folder with --state",
            session->state);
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

static int join(struct session *session, struct target *target, void *context, struct error *error)
{
    (void)target;
    const struct joining *joining = context;
    struct settings settings = {0};
    struct buffer report = {0};
    struct node_orders orders = {.offer = joining->resources.offer,
                                 .offset = joining->offset,
                                 .group = xstrdup(joining->group),
                                 .join_timeout_ms = joining->timeout_ms,
                                 .is_away = true,
                                 .is_by_hand = true};
    orders.offer.local_count = joining->resources.local_nodes;
    offer_suit(&orders.offer, NULL);
    int result = config_load(&settings, joining->config, environ, &report) < 0
                     ? EXIT_MUSTER
                     : find_contact(joining, session, &settings, &orders.contact, error);
    fputs(buffer_text(&report), stderr);
    if (result == 0)
        result = become_node(&orders, joining->index < 0 ? allocation_own_index() : joining->index, error);
    node_orders_clear(&orders);
    settings_clear(&settings);
    buffer_clear(&report);
    return result;
}

int command_join(char **arguments)
{
    static const struct option_spec options[] = {
        {"--offset", "N", "Take the id N plus the index (default: any free id)", set_number,
         offsetof(struct joining, offset)},
        {"--index", "N",
         "This machine's index in its own allocation (default: as its scheduler says, else 0)", set_number,
         offsetof(struct joining, index)},
        {"--group", "NAME", "The group that it belongs to (home)", option_text,
         offsetof(struct joining, group)},
        {"--join-timeout", "TIME", "Wait this long for the controller, or for the id to be free (5m)",
         set_duration, offsetof(struct joining, timeout_ms)},
        {"--config", "FILE", "Read these settings, after the system's and the user's", option_text,
         offsetof(struct joining, config)},
        {0}};
    const char *state = NULL;
    struct joining joining = {
        .group = HOME_GROUP, .offset = ANY_NODE_ID, .index = -1, .timeout_ms = JOIN_TIMEOUT_MS};
    const struct command_line line = {
        "muster join", "[OPTIONS] [HOST:PORT]",
        "Makes this machine a node of a standing instance, and stays in the foreground until it leaves.",
        "head:7311 --offset 10",
        (struct option_group[]){{"Options", options, &joining},
                                {NULL, state_option_table, &state},
                                {"Resources", node_option_table, &joining.resources},
                                {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &joining.address, 0, 1);
    return parsed == PARSE_GO_ON ? target_run(state, NULL, join, &joining) : options_exit_status(parsed);
}
