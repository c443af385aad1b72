#include "runtime/link/link.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_SIZE 65536
/* How many messages an empty inbox keeps room for. */
#define KEPT_ROOM 8

struct link {
    const struct link_handler *handler;
    void *context;
    struct event *incoming;
    bool ended;      /* nothing more will arrive */
    bool reported;   /* and the handler knows */
    bool delivering; /* so link_destroy() leaves the freeing to deliver() */
    bool destroyed;
    bool held;

    /* Within a process: */
    struct link *peer;
    struct message *inbox;
    size_t inbox_room, injected, taken;
    const struct link_carrier *carrier;
    void *end;

    /* Over a socket: */
    int fd;
    struct event *outgoing;
    struct buffer received;
    size_t decoded;
    struct buffer unsent;
    size_t sent;
};

static bool next_parcel(struct link *link, struct message *message)
{
    if (link->taken < link->injected) {
        *message = link->inbox[link->taken++];
        return true;
    }
    link->taken = link->injected = 0;
    if (link->inbox_room > KEPT_ROOM) {
        free(link->inbox);
        link->inbox = NULL;
        link->inbox_room = 0;
    }
    return false;
}

static bool next_frame(struct link *link, struct message *message)
{
    ssize_t length = frame_decode(buffer_text(&link->received) + link->decoded,
                                  link->received.length - link->decoded, message);
    if (length > 0) {
        link->decoded += (size_t)length;
        return true;
    }
    link->ended |= length < 0;
    buffer_drop(&link->received, link->decoded);
    link->decoded = 0;
    if (link->received.length == 0 && link->received.capacity > (size_t)4 * READ_SIZE)
        buffer_clear(&link->received);
    return false;
}

static void release(struct link *link)
{
    for (size_t i = link->taken; i < link->injected; i++)
        buffer_clear(&link->inbox[i].tail);
    free(link->inbox);
    buffer_clear(&link->received);
    buffer_clear(&link->unsent);
    free(link);
}

static void deliver(struct link *link)
{
    struct message message;
    link->delivering = true;
    while (!link->destroyed && !link->held && (link->fd < 0 ? next_parcel : next_frame)(link, &message)) {
        link->handler->receive(link->context, &message);
        buffer_clear(&message.tail);
    }
    /* A socket at its end is always ready, so even a held one must leave the loop. */
    if (!link->destroyed && link->ended)
        event_del(link->incoming);
    if (!link->destroyed && !link->held && link->ended && !link->reported) {
        link->reported = true;
        link->handler->closed(link->context);
    }
    link->delivering = false;
    if (link->destroyed)
        release(link);
}

/* Returns whether more may be waiting. */
static bool read_socket(struct link *link)
{
    if (link->fd < 0 || link->ended)
        return false;
    ssize_t count = recv(link->fd, buffer_reserve(&link->received, READ_SIZE), READ_SIZE, MSG_DONTWAIT);
    if (count > 0)
        buffer_commit(&link->received, (size_t)count);
    else if (count == 0 || (errno != EAGAIN && errno != EINTR))
        link->ended = true;
    return count > 0;
}

static void on_incoming(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    read_socket(context);
    deliver(context);
}

void link_poll(struct link *link)
{
    while (read_socket(link))
        continue;
    deliver(link);
}

static void on_outgoing(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct link *link = context;
    if (link_is_flushed(link))
        return;
    ssize_t count = send(link->fd, link->unsent.data + link->sent, link->unsent.length - link->sent,
                         MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0)
        link->sent += (size_t)count;
    else if (errno != EAGAIN && errno != EINTR)
        link->sent = link->unsent.length; /* reading will report the loss */
    if (link->sent == link->unsent.length) {
        buffer_clear(&link->unsent);
        link->sent = 0;
        return;
    }
    if (link->sent > link->unsent.length / 2) {
        buffer_drop(&link->unsent, link->sent);
        link->sent = 0;
    }
    event_add(link->outgoing, NULL);
}

static struct link *create(struct event_base *base, int fd)
{
    struct link *link = xcalloc(1, sizeof *link);
    link->fd = fd;
    link->incoming = must(event_new(base, fd, fd < 0 ? 0 : EV_READ | EV_PERSIST, on_incoming, link));
    return link;
}

void link_pair(struct event_base *base, struct link **one, struct link **other)
{
    *one = create(base, -1);
    *other = create(base, -1);
    (*one)->peer = *other;
    (*other)->peer = *one;
}

struct link *link_open(struct event_base *base, int fd)
{
    struct link *link = create(base, fd);
    link->outgoing = must(event_new(base, fd, EV_WRITE, on_outgoing, link));
    event_add(link->incoming, NULL);
    return link;
}

void link_listen(struct link *link, const struct link_handler *handler, void *context)
{
    link->handler = handler;
    link->context = context;
    if (link->held)
        event_active(link->incoming, 0, 0);
    link->held = false;
}

void *link_context(const struct link *link)
{
    return link->context;
}

void link_hold(struct link *link)
{
    link->held = true;
}

struct link *link_carried(struct event_base *base, const struct link_carrier *carrier, void *end)
{
    struct link *link = create(base, -1);
    link->carrier = carrier;
    link->end = end;
    return link;
}

void link_inject(struct link *link, struct message *message)
{
    if (link->injected == link->inbox_room) {
        link->inbox_room = link->inbox_room ? 2 * link->inbox_room : KEPT_ROOM;
        link->inbox = xreallocarray(link->inbox, link->inbox_room, sizeof *link->inbox);
    }
    link->inbox[link->injected++] = *message;
    message->tail = (struct buffer){0};
    event_active(link->incoming, 0, 0);
}

void link_sever(struct link *link)
{
    link->ended = true;
    event_active(link->incoming, 0, 0);
}

void *link_end(const struct link *link, const struct link_carrier *carrier)
{
    return link->carrier == carrier ? link->end : NULL;
}

void link_send(struct link *link, struct message *message)
{
    if (link->peer) {
        link_inject(link->peer, message);
    } else if (link->carrier && !link->ended) {
        link->carrier->send(link->carrier->context, &link->end, 1, message);
    } else if (link->fd >= 0) {
        if (link->unsent.length == 0)
            event_active(link->outgoing, EV_WRITE, 0);
        frame_encode(message, &link->unsent);
    }
    buffer_clear(&message->tail);
}

void link_send_all(struct link *const *links, size_t count, struct message *message)
{
    if (count == 1) {
        link_send(*links, message);
        return;
    }
    const struct link_carrier *carrier = NULL;
    void **ends = NULL;
    size_t carried = 0;
    for (size_t i = 0; i < count; i++) {
        carrier = carrier ? carrier : links[i]->carrier;
        if (carrier && links[i]->carrier == carrier && !links[i]->ended) {
            *ARRAY_PUSH(ends, carried) = links[i]->end;
        } else {
            struct message copy = message_copy(message);
            link_send(links[i], &copy);
        }
    }
    if (carried > 0)
        carrier->send(carrier->context, ends, carried, message);
    free(ends);
    buffer_clear(&message->tail);
}

bool link_is_flushed(const struct link *link)
{
    return link->unsent.length == 0;
}

void link_flush(struct link *link, int patience_ms)
{
    while (!link_is_flushed(link) &&
           poll(&(struct pollfd){.fd = link->fd, .events = POLLOUT}, 1, patience_ms) != 0)
        on_outgoing(link->fd, EV_WRITE, link);
}

void link_destroy(struct link *link)
{
    if (!link)
        return;
    if (link->peer) {
        link->peer->peer = NULL;
        link_sever(link->peer);
    }
    if (link->carrier)
        link->carrier->destroyed(link->carrier->context, link->end);
    event_free(link->incoming);
    if (link->fd >= 0) {
        on_outgoing(link->fd, EV_WRITE, link);
        event_free(link->outgoing);
        close(link->fd);
    }
    link->destroyed = true;
    if (!link->delivering)
        release(link);
}
