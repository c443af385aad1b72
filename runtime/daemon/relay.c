/* Carries a command's messages to a controller on another machine, and ends when either side does. */
#include <signal.h>

#include "runtime/daemon/daemon.h"
#include "runtime/link/protocol.h"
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

int relay_main(struct event_base *base, struct link *link, const char *folder)
{
    static const struct branch_handler handler = {on_opened, on_setback};
    struct relay_ends ends = {base, link};
    struct contact contact = {0};
    struct error error;
    signal(SIGPIPE, SIG_IGN);
    link_hold(link);
    struct branch *branch = NULL;
    if (contact_read(folder, &contact, NULL, &error) == 0) {
        contact_keep_distant(&contact);
        branch = branch_create(base, &contact, false, &handler, &ends);
        event_base_dispatch(base);
    } else {
        send_text(link, MESSAGE_UNREACHED, error.text);
    }
    link_flush(link, LAST_ANSWER_MS);
    link_destroy(link);
    link_destroy(ends.controller);
    branch_destroy(branch);
    contact_clear(&contact);
    return 0;
}
