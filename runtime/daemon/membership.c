#include "runtime/daemon/membership.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "runtime/agent/agent.h"
#include "runtime/agent/uplink.h"
#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"
#include "runtime/keeper/watch.h"
#include "runtime/providers/starter.h"
#include "runtime/tree/branch.h"

#define FAREWELL_MS 2000
/* For the controller's answer to a signal. */
#define TERMINATION_MS 2000

struct membership {
    const struct candidate *candidate;
    const struct keeper_ward *ward;
    struct event_base *base;
    struct node_facts facts;
    struct branch *branch;
    struct uplink *uplink;
    struct agent *agent;

    struct event *keeper;
    struct event *deadline;
    struct event *rejoin;
    int64_t controller_timeout_ms; /* 0 until it has joined */
    int64_t ends_ms;               /* its allocation, or 0 */
    int signal;                    /* that asked it to end, or 0 */
    bool is_terminated;
    char *setback; /* the last */
    int status;
};

PRINTF_LIKE(2, 3) static void give_up(struct membership *membership, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *why = xvasprintf(format, arguments);
    va_end(arguments);
    if (membership->status == 0)
        say("%s", why);
    free(why);
    membership->status = EXIT_MUSTER;
    event_base_loopbreak(membership->base);
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct membership *membership = context;
    int64_t limit_ms = membership->controller_timeout_ms;
    int64_t left_ms = branch_heard_ms(membership->branch) + limit_ms - now_ms();
    const char *why = membership->setback ? membership->setback : "it gave no answer";
    if (membership->is_terminated)
        uplink_leave(membership->uplink, SIGTERM);
    else if (limit_ms == 0)
        give_up(membership, "%s could not join within %s: %s", membership->facts.host,
                duration_format(membership->candidate->orders->join_timeout_ms).text, why);
    else if (left_ms <= 0)
        give_up(membership, "node %" PRId64 " has had no controller for %s, and has ended its tasks: %s",
                membership->facts.id, duration_format(limit_ms).text, why);
    else
        timer_set(membership->deadline, left_ms);
}

static void on_welcomed(void *context, int64_t id, const struct timing *timing)
{
    struct membership *membership = context;
    if (membership->controller_timeout_ms == 0 && membership->candidate->orders->is_by_hand)
        say("%s has joined as node %" PRId64, membership->facts.host, id);
    else if (membership->controller_timeout_ms == 0)
        write_all(STDOUT_FILENO, JOINED_LINE, strlen(JOINED_LINE));
    membership->controller_timeout_ms = timing->controller_timeout_ms;
    free(membership->setback);
    membership->setback = NULL;
    /* After a signal, being welcomed means that the whole instance is ending, in its own time. */
    membership->is_terminated = false;
    timer_set(membership->deadline, timing->controller_timeout_ms);
}

/* A private instance's command has heard any refusal itself. */
static void on_parted(void *context, enum parting parting, const struct strings *reasons)
{
    struct membership *membership = context;
    bool is_news = !(membership->controller_timeout_ms && membership->candidate->orders->is_private);
    if (parting == PARTING_GIVEN_UP)
        event_active(membership->rejoin, 0, 0);
    else if (parting == PARTING_REFUSED && is_news)
        give_up(membership, "%s", reasons->count ? reasons->items[0] : "the controller refused this node");
    else
        event_base_loopbreak(membership->base);
}

static void stop_agent(struct membership *membership)
{
    agent_destroy(membership->agent);
    uplink_destroy(membership->uplink);
}

static void start_agent(struct membership *membership)
{
    static const struct uplink_handler handler = {on_welcomed, on_parted};
    const struct candidate *candidate = membership->candidate;
    struct link *link;
    struct error error;
    membership->uplink = uplink_create(
        membership->base, &membership->facts,
        candidate->orders->lock || candidate->orders->is_private ? -1 : candidate->orders->offset,
        candidate->succeeds, &link, &handler, membership);
    membership->agent =
        agent_create(membership->base, link, candidate->orders->is_away ? AGENT_AWAY : AGENT_APART,
                     membership->ward->scratch, &error);
    if (!membership->agent)
        give_up(membership, "%s", error.text);
    else if (agent_check_gatherer(membership->agent, candidate->orders->gatherer, &error) < 0)
        uplink_confess(membership->uplink, error.text);
}

static void on_rejoin(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct membership *membership = context;
    if (membership->candidate->orders->is_by_hand)
        say("node %" PRId64 " was given up as lost, so its tasks were ended; it joins afresh",
            membership->facts.id);
    stop_agent(membership);
    membership->facts.incarnation++;
    start_agent(membership);
}

static void note_address(char **field, const char *address)
{
    if (!*field && *address && !starts_with(address, "127.") && strcmp(address, "::1") != 0)
        *field = xstrdup(address);
}

static void on_opened(void *context, struct link *link)
{
    struct membership *membership = context;
    note_address(&membership->facts.address, branch_own_address(membership->branch));
    note_address(&membership->facts.head_address, branch_root_address(membership->branch));
    membership->facts.ends_ms = membership->ends_ms ? MAX(membership->ends_ms - now_ms(), 1) : 0;
    text_replace(&membership->setback, "its id is held by a node that is silent, and is not yet lost");
    uplink_connect(membership->uplink, link);
}

static void on_setback(void *context, enum setback setback, const char *why)
{
    struct membership *membership = context;
    text_replace(&membership->setback, why);
    if (setback == SETBACK_REFUSED)
        give_up(membership, "%s", why);
    else if (setback == SETBACK_GONE && membership->candidate->orders->is_private)
        event_base_loopbreak(membership->base);
}

static void terminate(struct membership *membership, int signal)
{
    if (uplink_terminate(membership->uplink)) {
        membership->signal = signal;
        membership->is_terminated = true;
        timer_set(membership->deadline, TERMINATION_MS);
    }
}

static void on_keeper(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct membership *membership = context;
    int signal = keeper_next_signal(fd);
    if (signal == KEEPER_GONE) {
        event_del(membership->keeper);
        uplink_leave(membership->uplink, SIGKILL);
    } else if (is_stop_signal(signal)) {
        terminate(membership, signal);
    }
}

/* The keeper's word of it would come after that of the tasks which it ends. */
static void on_termination(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    if (watch_next(fd))
        terminate(context, SIGTERM);
}

static void serve(struct membership *membership)
{
    static const struct branch_handler handler = {on_opened, on_setback};
    struct event_base *base = membership->base;
    const struct node_orders *orders = membership->candidate->orders;
    struct event *termination = loop_watch(base, watch_termination(), on_termination, membership);
    membership->keeper = loop_watch(base, membership->ward->signals, on_keeper, membership);
    membership->deadline = must(evtimer_new(base, on_deadline, membership));
    membership->rejoin = must(evtimer_new(base, on_rejoin, membership));
    timer_set(membership->deadline, orders->join_timeout_ms);
    start_agent(membership);
    membership->branch = branch_create(base, &orders->contact, true, &handler, membership);
    if (membership->agent)
        event_base_dispatch(base);
    stop_agent(membership);
    event_close(termination);
    event_free(membership->keeper);
    event_free(membership->deadline);
    event_free(membership->rejoin);
    branch_destroy(membership->branch);
}

int membership_main(const struct candidate *candidate, const struct keeper_ward *ward)
{
    struct error error;
    struct membership membership = {candidate, ward, loop_create(&error)};
    membership.facts = (struct node_facts){.id = candidate->id,
                                           .incarnation = candidate->incarnation,
                                           .host = xstrdup(host_name()),
                                           .group = xstrdup(candidate->orders->group),
                                           .pid = getpid()};
    /* Asking a scheduler takes too long for nodes that a command is waiting for. */
    int64_t left_ms = allocation_time_left_ms(candidate->orders->is_by_hand);
    membership.ends_ms = left_ms ? now_ms() + left_ms : 0;
    if (membership.base &&
        (membership.facts.machine = offer_machine(&candidate->orders->offer, NULL, &error))) {
        serve(&membership);
    } else {
        say("%s", error.text);
        membership.status = EXIT_MUSTER;
    }
    if (membership.base)
        event_base_free(membership.base);
    node_facts_clear(&membership.facts);
    free(membership.setback);
    /* So that whatever started it knows to replace it. */
    return membership.signal && candidate->orders->is_by_hand ? 128 + membership.signal : membership.status;
}

struct obituary {
    struct event_base *base;
    int64_t incarnation;
    struct link *link;
};

static void on_heard(void *context)
{
    event_base_loopbreak(((struct obituary *)context)->base);
}

static void on_answer(void *context, struct message *message)
{
    (void)message;
    on_heard(context);
}

static void on_reached(void *context, struct link *link)
{
    static const struct link_handler handler = {on_answer, on_heard};
    struct obituary *obituary = context;
    obituary->link = link;
    link_listen(link, &handler, obituary);
    link_send(link, &(struct message){.type = MESSAGE_FAREWELL, .node = obituary->incarnation});
}

static void on_unreached(void *context, enum setback setback, const char *why)
{
    (void)setback;
    (void)why;
    on_heard(context);
}

void membership_report_death(const struct candidate *candidate)
{
    static const struct branch_handler handler = {on_reached, on_unreached};
    struct error ignored;
    struct obituary obituary = {loop_create(&ignored), candidate->incarnation | ((1 << REJOIN_BITS) - 1)};
    if (!obituary.base)
        return;
    struct branch *branch =
        branch_create(obituary.base, &candidate->orders->contact, false, &handler, &obituary);
    struct timeval span = timeval_from_ms(FAREWELL_MS);
    event_base_loopexit(obituary.base, &span);
    event_base_dispatch(obituary.base);
    link_destroy(obituary.link);
    branch_destroy(branch);
    event_base_free(obituary.base);
}
