#include "runtime/wireup/relay.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/base/buffer.h"
#include "runtime/wireup/loopback.h"

#define READ_SIZE 65536

/* One direction. It reads only while it holds nothing, which bounds its memory. */
struct flow {
    struct relay *relay;
    struct event *readable;
    struct event *writable;
    struct buffer held;
};

struct relay {
    struct relay **list;
    struct flow flows[2];
    struct relay *prev, *next;
};

static void stop(struct relay **list, struct relay *relay)
{
    int sockets[] = {event_get_fd(relay->flows[0].readable), event_get_fd(relay->flows[1].readable)};
    for (size_t i = 0; i < COUNT_OF(relay->flows); i++) {
        event_free(relay->flows[i].readable);
        event_free(relay->flows[i].writable);
        buffer_clear(&relay->flows[i].held);
    }
    close(sockets[0]);
    close(sockets[1]);
    DL_DELETE(*list, relay);
    free(relay);
}

/* Returns how many bytes have left, or -1 once it has stopped the relay. */
static ssize_t forward(struct flow *flow, const char *data, size_t length)
{
    ssize_t count = send(event_get_fd(flow->writable), data, length, MSG_NOSIGNAL);
    if (count >= 0)
        return count;
    if (loopback_would_block())
        return 0;
    stop(flow->relay->list, flow->relay);
    return -1;
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct flow *flow = context;
    ssize_t sent = forward(flow, flow->held.data, flow->held.length);
    if (sent < 0)
        return;
    buffer_drop(&flow->held, (size_t)sent);
    event_add(flow->held.length ? flow->writable : flow->readable, NULL);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct flow *flow = context;
    char data[READ_SIZE];
    ssize_t count = recv(fd, data, sizeof data, 0);
    if (count <= 0) {
        if (count == 0 || !loopback_would_block())
            stop(flow->relay->list, flow->relay);
        return;
    }
    /* libpmix leaves Nagle's algorithm on, so a delayed ACK would stall its next message for 40 ms. */
    setsockopt(fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    ssize_t sent = forward(flow, data, (size_t)count);
    if (sent < 0 || sent == count)
        return;
    buffer_append(&flow->held, data + sent, (size_t)(count - sent));
    event_del(flow->readable);
    event_add(flow->writable, NULL);
}

static void start_flow(struct flow *flow, struct event_base *base, int from, int to)
{
    flow->readable = must(event_new(base, from, EV_READ | EV_PERSIST, on_readable, flow));
    flow->writable = must(event_new(base, to, EV_WRITE, on_writable, flow));
    event_add(flow->readable, NULL);
}

void relay_start(struct relay **list, struct event_base *base, int client, int server)
{
    struct relay *relay = xcalloc(1, sizeof *relay);
    relay->list = list;
    relay->flows[0].relay = relay->flows[1].relay = relay;
    start_flow(&relay->flows[0], base, client, server);
    start_flow(&relay->flows[1], base, server, client);
    DL_APPEND(*list, relay);
}

void relay_stop_all(struct relay **list)
{
    while (*list)
        stop(list, *list);
}
