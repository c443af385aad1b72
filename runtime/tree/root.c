#include "runtime/tree/root.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/tree/fan.h"
#include "runtime/tree/gate.h"
#include "runtime/tree/linger.h"
#include "runtime/tree/shape.h"
#include "runtime/tree/stream.h"

/* A ticket that has been shown. Its address is the standing of a connection; NULL is the user's own. */
struct shown_ticket {
    char *name;
    char *key;
    struct shown_ticket *next;
};

/* It lasts until it is over and its link is destroyed, in either order. */
struct session {
    struct route route; /* first, so that each leads to the other */
    struct root *root;
    const struct shown_ticket *ticket;
    struct link *link;
    struct stream stream;
    struct place *place; /* while it has a link and is not over */
    bool is_over;
    bool is_enlisted;
    int64_t heard_ms; /* these two by the waking clock */
    int64_t detached_ms;
    struct session *prev, *next;
};

struct root {
    struct event_base *base;
    const struct root_handler *handler;
    void *context;
    struct contact own;
    struct timing timing;
    struct terms terms;
    struct link_carrier carrier;
    int tcp_listener;
    struct gate *local_gate;
    struct gate *tcp_gate;
    struct shown_ticket *tickets;
    struct fan fan;
    struct tree_shape shape;
    struct session *enlisted; /* the longest silent first */
    size_t movable_count;     /* of sessions that are not over */
    bool is_leaving;

    struct event *tick;
    int64_t tick_due_ms;
    int64_t beat_due_ms;
    int64_t stalled_ms; /* in all */
};

/* A clock that stands still while this process is frozen, for that is no node's silence. */
static int64_t waking_ms(struct root *root, int64_t now)
{
    if (now - root->tick_due_ms > timing_beat_ms(&root->timing)) {
        root->stalled_ms += now - root->tick_due_ms;
        root->tick_due_ms = now;
    }
    return now - root->stalled_ms;
}

static int64_t waking_now(struct root *root)
{
    return waking_ms(root, now_ms());
}

static void leave_shape(struct session *session)
{
    if (session->place)
        shape_leave(&session->root->shape, session->place);
    session->place = NULL;
}

static void forget(struct session *session)
{
    struct root *root = session->root;
    session->is_over = true;
    root->movable_count -= !session->stream.is_fixed;
    fan_forget(&root->fan, &session->route);
    stream_clear(&session->stream);
    leave_shape(session);
    if (session->is_enlisted)
        DL_DELETE(root->enlisted, session);
    if (session->link)
        link_sever(session->link);
    else
        free(session);
}

static void end(struct session *session)
{
    channel_send(route_channel(&session->route), &(struct packet){PACKET_ENDED, session->route.session});
    forget(session);
}

static void hear(struct session *session, int64_t now)
{
    struct root *root = session->root;
    session->heard_ms = waking_ms(root, now);
    if (session->is_enlisted && session->next) {
        DL_DELETE(root->enlisted, session);
        DL_APPEND(root->enlisted, session);
    }
}

static void send_one(struct session *session, struct cargo *cargo)
{
    struct packet packet = stream_send(&session->stream, session->route.session, cargo);
    channel_send(route_channel(&session->route), &packet);
}

static void carry(void *context, void *const *ends, size_t count, struct message *message)
{
    struct root *root = context;
    struct cargo *cargo = cargo_create(message);
    if (count == 1) {
        send_one(*ends, cargo);
    } else {
        struct packet packet = {0};
        for (size_t i = 0; i < count; i++) {
            struct session *session = ends[i];
            packet = stream_send(&session->stream, session->route.session, cargo);
            fan_address(&root->fan, &session->route, &packet);
        }
        fan_send(&root->fan, packet.body, packet.more);
    }
    cargo_release(cargo);
}

static void on_link_destroyed(void *context, void *end_of_link)
{
    (void)context;
    struct session *session = end_of_link;
    session->link = NULL;
    if (session->is_over) {
        free(session);
        return;
    }
    leave_shape(session);
    struct cargo *last_word = cargo_create(NULL);
    send_one(session, last_word);
    cargo_release(last_word);
}

static void on_broken(void *context, struct route *route)
{
    struct root *root = context;
    struct session *session = (struct session *)route;
    session->detached_ms = waking_now(root);
    if (!session->is_enlisted || session->stream.is_fixed)
        forget(session);
    else if (session->place)
        shape_detached(&root->shape, session->place);
}

/* A branch has one session at a time, and its epochs only rise. */
static struct session *begin(struct root *root, const struct fan_child *child, const struct packet *packet,
                             struct attachment *attachment)
{
    struct session *earlier = shape_owner(&root->shape, child->standing, attachment->node);
    if (root->is_leaving || (earlier && earlier->route.epoch >= packet->number))
        return NULL;
    if (earlier)
        end(earlier);
    struct session *session = xcalloc(1, sizeof *session);
    session->route.session = packet->session;
    session->root = root;
    session->ticket = child->standing;
    session->stream.is_fixed = attachment->is_fixed;
    session->place = shape_enter(&root->shape, child->standing, attachment, session);
    session->link = link_carried(root->base, &root->carrier, session);
    root->movable_count += !attachment->is_fixed;
    fan_remember(&root->fan, &session->route);
    return session;
}

static void attach(struct session *session, struct fan_child *child, const struct packet *packet,
                   int64_t parent)
{
    route_lay(&session->route, child);
    session->route.epoch = packet->number;
    hear(session, child->heard_ms);
    struct packet answer = stream_confirm(&session->stream, packet->session, PACKET_ATTACHED);
    answer.number = packet->number;
    channel_send(child->channel, &answer);
    stream_settle(&session->stream, packet->ack);
    stream_resend(&session->stream, packet->session, child->channel);
    if (session->place)
        shape_attached(&session->root->shape, session->place, parent, session->heard_ms);
}

static void on_attach(struct root *root, struct fan_child *child, const struct packet *packet,
                      struct session *session)
{
    struct attachment attachment = {0};
    struct wire wire = packet_reader(packet);
    attachment_transfer(&wire, &attachment);
    if (!wire_finish(&wire) || packet->session == 0) {
        fan_drop(child);
    } else if (session) {
        if (session->ticket == child->standing && packet->number > session->route.epoch)
            attach(session, child, packet, attachment.parent);
    } else if (!attachment.is_new) {
        channel_send(child->channel, &(struct packet){PACKET_ENDED, packet->session});
    } else {
        session = begin(root, child, packet, &attachment);
        if (session) {
            attach(session, child, packet, attachment.parent);
            root->handler->opened(root->context, session->link,
                                  session->ticket ? session->ticket->name : NULL);
        }
    }
    strings_clear(&attachment.addresses);
}

static void on_heartbeat(struct session *session, const struct packet *packet)
{
    struct stream *stream = &session->stream;
    stream_settle(stream, packet->ack);
    if (!stream->is_fixed && stream->confirmed < stream->received) {
        struct packet ack = stream_confirm(stream, packet->session, PACKET_ACK);
        channel_send(route_channel(&session->route), &ack);
    }
    if (session->place)
        shape_review(&session->root->shape, session->place, session->heard_ms);
}

static void on_session_packet(struct session *session, struct fan_child *child, const struct packet *packet)
{
    if (packet->kind != PACKET_DETACHED)
        hear(session, child->heard_ms);
    switch (packet->kind) {
    case PACKET_DATA:
        if (!stream_receive(&session->stream, packet, child->channel, session->link))
            end(session);
        break;
    case PACKET_ACK:
        on_heartbeat(session, packet);
        break;
    case PACKET_ENDED:
        forget(session);
        break;
    case PACKET_DETACHED:
        if (packet->number == session->route.epoch) {
            route_lay(&session->route, NULL);
            on_broken(session->root, &session->route);
        }
        break;
    case PACKET_DECLINE:
        if (session->place)
            shape_declined(&session->root->shape, session->place, packet->number, session->heard_ms);
        break;
    default:
        fan_drop(child);
    }
}

static void on_packet(void *context, struct fan_child *child, const struct packet *packet)
{
    struct root *root = context;
    struct session *session = (struct session *)fan_find(&root->fan, packet->session);
    if (packet->kind == PACKET_ATTACH)
        on_attach(root, child, packet, session);
    else if (session && session->route.child == child)
        on_session_packet(session, child, packet);
    else if (!session && packet->kind == PACKET_ACK && packet->session != 0)
        channel_send(child->channel, &(struct packet){PACKET_ENDED, packet->session});
}

static void offer(void *owner, int64_t parent, const struct strings *addresses)
{
    struct session *session = owner;
    struct buffer body = {0};
    struct wire wire = wire_writer(&body);
    struct strings borrowed = *addresses;
    wire_strings(&wire, &borrowed);
    channel_send(route_channel(&session->route),
                 &(struct packet){PACKET_OFFER, session->route.session, parent, .body = bytes_of(&body)});
    buffer_clear(&body);
}

static bool is_awake(const void *owner)
{
    const struct session *session = owner;
    return waking_now(session->root) - session->heard_ms < timing_doubt_ms(&session->root->timing);
}

static struct shown_ticket *find_ticket(const struct root *root, const char *name)
{
    struct shown_ticket *ticket = root->tickets;
    while (ticket && strcmp(ticket->name, name) != 0)
        ticket = ticket->next;
    return ticket;
}

/* While the root leaves, its owner is past asking, and orphans may still come for their last messages. */
static const char *ticket_key(void *context, const char *name)
{
    struct root *root = context;
    struct shown_ticket *ticket = find_ticket(root, name);
    if (root->is_leaving)
        return ticket ? ticket->key : NULL;
    const char *key = root->handler->ticket_key ? root->handler->ticket_key(root->context, name) : NULL;
    if (!ticket && key) {
        ticket = xcalloc(1, sizeof *ticket);
        ticket->name = xstrdup(name);
        LL_PREPEND(root->tickets, ticket);
    }
    if (ticket) {
        free(ticket->key);
        ticket->key = key ? xstrdup(key) : NULL;
    }
    return key;
}

static void admit(void *context, struct channel *channel, const char *ticket)
{
    struct root *root = context;
    fan_adopt(&root->fan, channel, ticket ? must(find_ticket(root, ticket)) : NULL,
              &(struct path){root->timing}, THE_ROOT);
}

/* A silent connection stays while it has a session, so that a command may be suspended. */
static void beat(struct root *root, int64_t now)
{
    struct fan_child *child, *next;
    DL_FOREACH_SAFE (root->fan.children, child, next)
        if (!child->routes && now - child->heard_ms > root->timing.node_timeout_ms &&
            channel_flush(child->channel))
            fan_drop(child);
    struct buffer body = {0};
    struct wire wire = wire_writer(&body);
    timing_transfer(&wire, &root->timing);
    fan_broadcast(&root->fan, &(struct packet){PACKET_BEAT, .body = bytes_of(&body)});
    buffer_clear(&body);
    root->beat_due_ms = now + timing_beat_ms(&root->timing);
}

static void set_tick(struct root *root, int64_t now, int64_t delay_ms)
{
    root->tick_due_ms = now + delay_ms;
    timer_set(root->tick, delay_ms);
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct root *root = context;
    int64_t now = now_ms();
    /* Timers fire late, and the node-timeout is a promise. */
    int64_t patience_ms = root->timing.node_timeout_ms - MIN(root->timing.node_timeout_ms / 50, 50);
    int64_t oldest_ms = waking_ms(root, now) - patience_ms;
    struct session *session, *next;
    DL_FOREACH_SAFE (root->enlisted, session, next) {
        if (session->heard_ms > oldest_ms)
            break;
        end(session);
    }
    if (now >= root->beat_due_ms)
        beat(root, now);
    int64_t delay_ms = root->beat_due_ms - now;
    set_tick(root, now, session ? MIN(delay_ms, session->heard_ms - oldest_ms) : delay_ms);
}

struct root *root_create(struct event_base *base, int local_listener, int tcp_listener,
                         const struct contact *own, const struct timing *timing,
                         const struct root_handler *handler, void *context)
{
    static const struct fan_handler fan_handler = {on_packet, on_broken};
    static const struct shape_handler shape_handler = {offer, is_awake};
    struct root *root = xcalloc(1, sizeof *root);
    *root = (struct root){base, handler, context, contact_copy(own), *timing, .tcp_listener = tcp_listener};
    free(root->own.ticket);
    root->own.ticket = NULL;
    root->terms = (struct terms){&root->own, ticket_key, root};
    root->carrier = (struct link_carrier){carry, on_link_destroyed, root};
    root->fan = (struct fan){&fan_handler, root};
    root->shape = (struct tree_shape){&shape_handler, &root->timing};
    root->local_gate = gate_create(base, local_listener, true, &root->terms, &root->timing, admit);
    root->tcp_gate = gate_create(base, tcp_listener, false, &root->terms, &root->timing, admit);
    root->tick = must(evtimer_new(base, on_tick, root));
    set_tick(root, now_ms(), timing_beat_ms(timing));
    return root;
}

/* Nodes beat at the old pace until they hear of the new, so their silence counts from here. */
void root_set_timing(struct root *root, const struct timing *timing)
{
    int64_t now = now_ms();
    int64_t waking = waking_ms(root, now);
    if (timing->node_timeout_ms < root->timing.node_timeout_ms) {
        struct session *session;
        DL_FOREACH (root->enlisted, session)
            session->heard_ms = waking;
    }
    root->timing = *timing;
    root->beat_due_ms = now;
    set_tick(root, now, 0);
}

void root_enlist(struct root *root, struct link *link, const char *group)
{
    struct session *session = link_end(link, &root->carrier);
    if (!session || session->is_over || session->is_enlisted)
        return;
    session->is_enlisted = true;
    session->heard_ms = waking_now(root);
    DL_APPEND(root->enlisted, session);
    shape_enlist(&root->shape, session->place, group ? group : HOME_GROUP, session->heard_ms);
}

struct link *root_parent(const struct root *root, const struct link *link)
{
    const struct session *session = link_end(link, &root->carrier);
    const struct session *parent =
        session && session->place ? shape_parent(&root->shape, session->place) : NULL;
    return parent ? parent->link : NULL;
}

static void close_gates(struct root *root)
{
    gate_destroy(root->local_gate);
    gate_destroy(root->tcp_gate);
    root->local_gate = root->tcp_gate = NULL;
}

static void move_to_last_loop(void *context, struct event_base *base)
{
    struct root *root = context;
    fan_move(&root->fan, base);
    root->tcp_gate = gate_create(base, root->tcp_listener, false, &root->terms, &root->timing, admit);
}

static bool has_said_all(void *context)
{
    struct root *root = context;
    return root->movable_count == 0 && fan_flush(&root->fan);
}

/* Nodes that are dead or frozen by every sign are not waited for. */
static void give_up_the_absent(struct root *root)
{
    int64_t waking = waking_now(root);
    struct session *session, *next;
    DL_FOREACH_SAFE (root->enlisted, session, next)
        if (session->route.child ? !is_awake(session) : waking - session->detached_ms > LINGER_MS)
            end(session);
}

void root_destroy(struct root *root)
{
    if (!root)
        return;
    root->is_leaving = true;
    event_free(root->tick);
    close_gates(root);
    give_up_the_absent(root);
    struct event_base *last_loop = linger(move_to_last_loop, has_said_all, root);
    close_gates(root);
    fan_close(&root->fan);
    linger_end(last_loop);
    struct session *session, *next_session;
    DL_FOREACH_SAFE (root->enlisted, session, next_session)
        forget(session);
    shape_clear(&root->shape);
    struct shown_ticket *ticket, *next;
    LL_FOREACH_SAFE (root->tickets, ticket, next) {
        free(ticket->name);
        free(ticket->key);
        free(ticket);
    }
    contact_clear(&root->own);
    free(root);
}
