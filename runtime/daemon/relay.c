/* Carries a command's messages to a controller on another machine, and ends when either side does. */
#include <signal.h>
#include <stdlib.h>

#include "runtime/daemon/daemon.h"
#include "runtime/link/protocol.h"
#include "runtime/link/ticket.h"
#include "runtime/tree/branch.h"

#define LAST_ANSWER_MS 2000

struct relay_ends {
    struct event_base *base;
    struct link *command;
    struct link *controller; /* NULL until it is reached */
};

static void on_closed(void *context)
{
    const struct relay_ends *ends = context;
    event_base_loopbreak(ends->base);
}

static void on_command_message(void *context, struct message *message)
{
    const struct relay_ends *ends = context;
    link_send(ends->controller, message);
}

static void on_controller_message(void *context, struct message *message)
{
    const struct relay_ends *ends = context;
    link_send(ends->command, message);
}

static void on_opened(void *context, struct link *link)
{
    static const struct link_handler from_command = {on_command_message, on_closed};
    static const struct link_handler from_controller = {on_controller_message, on_closed};
    struct relay_ends *ends = context;
    ends->controller = link;
    link_listen(link, &from_controller, ends);
    link_listen(ends->command, &from_command, ends);
}

static void on_setback(void *context, enum setback setback, const char *why)
{
    (void)setback;
    const struct relay_ends *ends = context;
    send_text(ends->command, MESSAGE_UNREACHED, why);
    event_base_loopbreak(ends->base);
}

/* Takes the contact, or says `failure` unless that is NULL. */
static int relay(struct event_base *base, struct link *link, struct contact *contact, const char *failure)
{
    static const struct branch_handler handler = {on_opened, on_setback};
    struct relay_ends ends = {base, link};

    signal(SIGPIPE, SIG_IGN);
    link_hold(link);
    struct branch *branch = NULL;
    if (!failure) {
        branch = branch_create(base, contact, false, &handler, &ends);
        event_base_dispatch(base);
    } else {
        send_text(link, MESSAGE_UNREACHED, failure);
    }
    link_flush(link, LAST_ANSWER_MS);
    link_destroy(link);
    link_destroy(ends.controller);
    branch_destroy(branch);
    contact_clear(contact);
    return 0;
}

int relay_main(struct event_base *base, struct link *link, const char *folder)
{
    struct contact contact = {0};
    struct error error;
    int result = contact_read(folder, &contact, NULL, &error);
    contact_keep_distant(&contact);
    return relay(base, link, &contact, result < 0 ? error.text : NULL);
}

int relay_by_ticket_main(struct event_base *base, struct link *link, const char *path)
{
    struct contact contact = {0};
    struct error error;
    char *group = NULL;
    int result = ticket_read(path, &contact, &group, &error);
    free(group);
    return relay(base, link, &contact, result < 0 ? error.text : NULL);
}
