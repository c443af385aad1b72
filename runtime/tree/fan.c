#include "runtime/tree/fan.h"

#include <stdlib.h>
#include <utlist.h>

#include "runtime/base/system.h"

static void on_receive(void *context, const struct packet *packet)
{
    struct fan_child *child = context;
    child->heard_ms = now_ms();
    child->fan->handler->receive(child->fan->context, child, packet);
}

static void on_closed(void *context)
{
    fan_drop(context);
}

void fan_adopt(struct fan *fan, struct channel *channel, const void *standing, const struct path *path,
               int64_t node)
{
    static const struct channel_handler handler = {on_receive, on_closed};
    struct fan_child *child = xcalloc(1, sizeof *child);
    *child = (struct fan_child){fan, channel, standing, now_ms()};
    DL_APPEND(fan->children, child);
    channel_listen(channel, &handler, child);
    struct buffer body = {0};
    path_write(path, node, &body);
    channel_send(channel, &(struct packet){PACKET_PATH, .body = bytes_of(&body)});
    buffer_clear(&body);
}

void fan_drop(struct fan_child *child)
{
    struct fan *fan = child->fan;
    struct route *route, *next;
    DL_FOREACH_SAFE (child->routes, route, next) {
        route_lay(route, NULL);
        fan->handler->broken(fan->context, route);
    }
    DL_DELETE(fan->children, child);
    channel_destroy(child->channel);
    free(child);
}

void fan_close(struct fan *fan)
{
    struct fan_child *child, *next;
    DL_FOREACH_SAFE (fan->children, child, next)
        fan_drop(child);
}

struct route *fan_find(const struct fan *fan, int64_t session)
{
    struct route *route;
    HASH_FIND(hh, fan->routes, &session, sizeof session, route);
    return route;
}

void fan_remember(struct fan *fan, struct route *route)
{
    HASH_ADD(hh, fan->routes, session, sizeof route->session, route);
}

void fan_forget(struct fan *fan, struct route *route)
{
    route_lay(route, NULL);
    HASH_DELETE(hh, fan->routes, route);
}

void route_lay(struct route *route, struct fan_child *child)
{
    if (route->child)
        DL_DELETE(route->child->routes, route);
    route->child = child;
    if (child)
        DL_APPEND(child->routes, route);
}

struct channel *route_channel(const struct route *route)
{
    return route && route->child ? route->child->channel : NULL;
}

void fan_broadcast(struct fan *fan, const struct packet *packet)
{
    struct fan_child *child;
    DL_FOREACH (fan->children, child)
        channel_send(child->channel, packet);
}

void fan_address(struct fan *fan, const struct route *route, const struct packet *numbers)
{
    struct fan_child *child = route ? route->child : NULL;
    if (!child)
        return;
    if (child->addressees.length == 0)
        LL_PREPEND2(fan->addressed, child, next_addressed);
    struct wire wire = wire_writer(&child->addressees);
    struct packet copy = *numbers;
    packet_transfer_numbers(&wire, &copy);
}

void fan_send(struct fan *fan, struct bytes body, struct bytes more)
{
    struct bulk *bulk = fan->addressed ? bulk_create(more) : NULL;
    for (struct fan_child *child = fan->addressed; child; child = child->next_addressed) {
        struct wire wire = wire_writer(&child->addressees);
        packet_transfer_numbers(&wire, &(struct packet){0});
        buffer_append(&child->addressees, body.data, body.length);
        channel_send(child->channel, &(struct packet){PACKET_MANY, .body = bytes_of(&child->addressees),
                                                      .more = more, .bulk = bulk});
        buffer_clear(&child->addressees);
    }
    bulk_release(bulk);
    fan->addressed = NULL;
}

bool fan_next_addressee(struct wire *wire, struct packet *numbers)
{
    *numbers = (struct packet){PACKET_DATA};
    packet_transfer_numbers(wire, numbers);
    return !wire->failed && numbers->session != 0;
}

bool fan_flush(struct fan *fan)
{
    bool is_flushed = true;
    struct fan_child *child;
    DL_FOREACH (fan->children, child)
        is_flushed &= channel_flush(child->channel);
    return is_flushed;
}

void fan_move(struct fan *fan, struct event_base *base)
{
    struct fan_child *child;
    DL_FOREACH (fan->children, child)
        channel_move(child->channel, base);
}
