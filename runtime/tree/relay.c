/* A branch's side towards its children: it takes their connections, and passes packets on. */
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/base/system.h"
#include "runtime/tree/address.h"
#include "runtime/tree/branch_state.h"
#include "runtime/tree/listen.h"

static void drop_route(struct branch *branch, struct route *route)
{
    fan_forget(&branch->fan, route);
    free(route);
}

static void on_broken(void *context, struct route *route)
{
    struct branch *branch = context;
    channel_send(branch->uplink, &(struct packet){PACKET_DETACHED, route->session, route->epoch});
    drop_route(branch, route);
}

/* Whatever comes by an outdated route is dropped: it has been sent again by the new one. */
static void on_child_packet(void *context, struct fan_child *child, const struct packet *packet)
{
    struct branch *branch = context;
    struct route *route = fan_find(&branch->fan, packet->session);
    if (packet->kind == PACKET_ATTACH && (!route || packet->number > route->epoch)) {
        if (!route) {
            route = xcalloc(1, sizeof *route);
            route->session = packet->session;
            fan_remember(&branch->fan, route);
        }
        route->epoch = packet->number;
        route_lay(route, child);
        channel_send(branch->uplink, packet);
    } else if (route && route->child == child && packet->kind != PACKET_ATTACH) {
        channel_send(branch->uplink, packet);
        if (packet->kind == PACKET_ENDED ||
            (packet->kind == PACKET_DETACHED && packet->number == route->epoch))
            drop_route(branch, route);
    }
}

void relay_init(struct branch *branch)
{
    static const struct fan_handler handler = {on_child_packet, on_broken};
    branch->fan = (struct fan){&handler, branch};
    branch->listener = -1;
}

/* A node that is cut off itself sends the newcomer on to the next ancestor. */
static void admit(void *context, struct channel *channel, const char *ticket)
{
    (void)ticket;
    struct branch *branch = context;
    if (branch->uplink && now_ms() - branch->heard_ms < timing_doubt_ms(&branch->path.timing))
        fan_adopt(&branch->fan, channel, NULL, &branch->path, branch->node);
    else
        channel_destroy(channel);
}

/* A node that cannot listen stays a leaf. */
void relay_listen(struct branch *branch)
{
    if (!branch->takes_children || branch->gate || branch->is_leaving || !*branch->own_ip)
        return;
    struct error ignored;
    bool is_on_loopback = address_is_loopback(branch->own_ip);
    branch->listener = tcp_listen(is_on_loopback ? branch->own_ip : LISTEN_EVERYWHERE, &ignored);
    if (branch->listener < 0)
        return;
    branch->gate =
        gate_create(branch->base, branch->listener, false, &branch->terms, &branch->path.timing, admit);
    strings_adopt(&branch->addresses, address_join(branch->own_ip, tcp_port(branch->listener)));
    struct strings all = {0};
    tcp_addresses(branch->listener, &all);
    for (size_t i = 0; i < all.count && branch->addresses.count < MOST_NODE_ADDRESSES; i++)
        if (!address_is_loopback(all.items[i]) && !strings_contain(&branch->addresses, all.items[i]))
            strings_add(&branch->addresses, all.items[i]);
    strings_clear(&all);
}

void relay_stop_listening(struct branch *branch)
{
    gate_destroy(branch->gate);
    branch->gate = NULL;
    if (branch->listener >= 0)
        close(branch->listener);
    branch->listener = -1;
    strings_clear(&branch->addresses);
}

static void relay_many(struct branch *branch, const struct packet *packet)
{
    struct wire wire = packet_reader(packet);
    struct packet addressee;
    while (fan_next_addressee(&wire, &addressee))
        fan_address(&branch->fan, fan_find(&branch->fan, addressee.session), &addressee);
    struct bytes message = {wire.next, (size_t)(wire.end - wire.next)};
    fan_send(&branch->fan, (struct bytes){0}, message);
    for (wire = packet_reader(packet); fan_next_addressee(&wire, &addressee);) {
        addressee.body = message;
        if (addressee.session == branch->session)
            branch_receive(branch, &addressee);
    }
}

void relay_down(struct branch *branch, const struct packet *packet)
{
    if (packet->kind == PACKET_MANY) {
        relay_many(branch, packet);
    } else if (packet->kind == PACKET_BEAT) {
        fan_broadcast(&branch->fan, packet);
    } else if (branch->session && packet->session == branch->session) {
        branch_receive(branch, packet);
    } else {
        struct route *route = fan_find(&branch->fan, packet->session);
        channel_send(route_channel(route), packet);
        if (route && packet->kind == PACKET_ENDED)
            drop_route(branch, route);
    }
}

void relay_announce_path(struct branch *branch)
{
    struct buffer body = {0};
    path_write(&branch->path, branch->node, &body);
    fan_broadcast(&branch->fan, &(struct packet){PACKET_PATH, .body = bytes_of(&body)});
    buffer_clear(&body);
}

void relay_drop_silent(struct branch *branch, int64_t now)
{
    struct fan_child *child, *next;
    DL_FOREACH_SAFE (branch->fan.children, child, next)
        if (now - child->heard_ms > branch->path.timing.node_timeout_ms)
            fan_drop(child);
}
