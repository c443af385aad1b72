#include "runtime/tree/branch.h"

#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/tree/address.h"
#include "runtime/tree/branch_state.h"
#include "runtime/tree/linger.h"

static void attach(struct branch *branch)
{
    struct attachment attachment = {.node = branch->node,
                                    .parent = path_parent(&branch->path),
                                    .is_new = !branch->is_open,
                                    .is_fixed = branch->stream.is_fixed,
                                    .has_key = branch->contact.key != NULL,
                                    .is_on_loopback = address_is_loopback(branch->own_ip),
                                    .addresses = branch->addresses};
    struct buffer body = {0};
    struct wire wire = wire_writer(&body);
    attachment_transfer(&wire, &attachment);
    struct packet packet = stream_confirm(&branch->stream, branch->session, PACKET_ATTACH);
    packet.number = ++branch->epoch;
    packet.body = bytes_of(&body);
    channel_send(branch->uplink, &packet);
    buffer_clear(&body);
    stream_resend(&branch->stream, branch->session, branch->uplink);
}

/* The owner gets the link only once the root has answered, so nothing that it sends can reach two roots. */
static void begin_if_due(struct branch *branch)
{
    if (branch->session || branch->link || !branch->uplink || branch->is_leaving)
        return;
    branch->session = random_id();
    branch->stream.is_fixed = channel_is_local(branch->uplink);
    attach(branch);
}

void branch_rerouted(struct branch *branch)
{
    if (branch->session)
        attach(branch);
    else
        begin_if_due(branch);
}

/* The next session waits for the tick, in case the branch is about to be destroyed. */
void branch_end_session(struct branch *branch)
{
    if (branch->link && branch->is_open)
        link_sever(branch->link);
    branch->session = 0;
    branch->is_open = false;
    stream_clear(&branch->stream);
    if (branch->tick)
        timer_set(branch->tick, 0);
}

static void send_cargo(struct branch *branch, struct message *message)
{
    struct cargo *cargo = cargo_create(message);
    struct packet packet = stream_send(&branch->stream, branch->session, cargo);
    channel_send(branch->uplink, &packet);
    cargo_release(cargo);
}

static void carry(void *context, void *const *ends, size_t count, struct message *message)
{
    (void)ends;
    (void)count;
    send_cargo(context, message);
}

static void on_link_destroyed(void *context, void *end)
{
    (void)end;
    struct branch *branch = context;
    branch->link = NULL;
    if (branch->is_open)
        send_cargo(branch, NULL);
    else
        timer_set(branch->tick, 0);
}

static void on_attached(struct branch *branch, const struct packet *packet)
{
    if (packet->number != branch->epoch)
        return;
    uplink_drop_former(branch);
    stream_settle(&branch->stream, packet->ack);
    if (branch->is_open)
        return;
    branch->is_open = true;
    branch->link = link_carried(branch->base, &branch->carrier, branch);
    branch->handler->opened(branch->context, branch->link);
}

void branch_receive(struct branch *branch, const struct packet *packet)
{
    switch (packet->kind) {
    case PACKET_DATA:
        if (branch->is_open && !stream_receive(&branch->stream, packet, branch->uplink, branch->link)) {
            channel_send(branch->uplink, &(struct packet){PACKET_ENDED, branch->session});
            branch_end_session(branch);
        }
        break;
    case PACKET_ACK:
        stream_settle(&branch->stream, packet->ack);
        break;
    case PACKET_ATTACHED:
        on_attached(branch, packet);
        break;
    case PACKET_ENDED:
        uplink_drop_former(branch);
        branch_end_session(branch);
        break;
    case PACKET_OFFER:
        uplink_consider_offer(branch, packet);
        break;
    default:
        break;
    }
}

/* Children beat at the old pace until they hear of the new, so their silence counts from here. */
void branch_set_timing(struct branch *branch, const struct timing *timing)
{
    struct timing *known = &branch->path.timing;
    bool is_new = timing->node_timeout_ms != known->node_timeout_ms ||
                  timing->controller_timeout_ms != known->controller_timeout_ms;
    *known = *timing;
    if (!is_new || !branch->tick)
        return;
    branch->beat_due_ms = now_ms();
    struct fan_child *child;
    DL_FOREACH (branch->fan.children, child)
        child->heard_ms = branch->beat_due_ms;
    timer_set(branch->tick, 0);
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct branch *branch = context;
    const struct timing *timing = &branch->path.timing;
    int64_t now = now_ms();
    begin_if_due(branch);
    if (now >= branch->beat_due_ms) {
        struct packet beat =
            stream_confirm(&branch->stream, branch->is_open ? branch->session : 0, PACKET_ACK);
        channel_send(branch->uplink, &beat);
        relay_drop_silent(branch, now);
        branch->beat_due_ms = now + timing_beat_ms(timing);
    }
    int64_t due_ms = branch->beat_due_ms;
    if (branch->uplink && !channel_is_local(branch->uplink) && branch->errand != ERRAND_ORPHAN) {
        int64_t orphaned_ms = MAX(branch->heard_ms, branch->linked_ms) + timing_orphan_ms(timing);
        if (now >= orphaned_ms)
            uplink_seek(branch, ERRAND_SILENCE);
        else
            due_ms = MIN(due_ms, orphaned_ms);
    }
    timer_set(branch->tick, due_ms - now);
}

void branch_prepare(void)
{
    tls_prepare();
}

struct branch *branch_create(struct event_base *base, const struct contact *contact, bool takes_children,
                             const struct branch_handler *handler, void *context)
{
    struct branch *branch = xcalloc(1, sizeof *branch);
    *branch = (struct branch){base, handler, context, contact_copy(contact), takes_children};
    branch->terms = (struct terms){.own = &branch->contact, .context = branch};
    branch->carrier = (struct link_carrier){carry, on_link_destroyed, branch};
    branch->node = random_id();
    branch->heard_ms = now_ms();
    branch->path.timing = DEFAULT_TIMING;
    branch->own_ip = xstrdup("");
    branch->root_ip = xstrdup("");
    branch->tick = must(evtimer_new(base, on_tick, branch));
    timer_set(branch->tick, 0);
    relay_init(branch);
    uplink_seek(branch, ERRAND_ORPHAN);
    return branch;
}

static void move_to_last_loop(void *context, struct event_base *base)
{
    struct branch *branch = context;
    branch->base = base;
    channel_move(branch->uplink, base);
    fan_move(&branch->fan, base);
    if (!branch->uplink)
        uplink_seek(branch, ERRAND_ORPHAN);
}

/* Children hang up as soon as they have left too, or have another parent; until then it relays for them. */
static bool has_said_all(void *context)
{
    struct branch *branch = context;
    if ((branch->is_open && !branch->stream.is_fixed) || (branch->uplink && branch->fan.children))
        return false;
    return fan_flush(&branch->fan) && channel_flush(branch->uplink);
}

void branch_destroy(struct branch *branch)
{
    if (!branch)
        return;
    branch->is_leaving = true;
    event_free(branch->tick);
    branch->tick = NULL;
    if (!branch->is_open)
        branch_end_session(branch);
    relay_stop_listening(branch);
    uplink_stop_dialling(branch);
    uplink_drop_former(branch);
    fan_broadcast(&branch->fan, &(struct packet){PACKET_LEAVING});
    struct event_base *last_loop = linger(move_to_last_loop, has_said_all, branch);
    fan_close(&branch->fan);
    uplink_clear(branch);
    linger_end(last_loop);
    stream_clear(&branch->stream);
    contact_clear(&branch->contact);
    free(branch);
}

int64_t branch_heard_ms(const struct branch *branch)
{
    return branch->heard_ms;
}

const char *branch_own_address(const struct branch *branch)
{
    return branch->own_ip;
}

const char *branch_root_address(const struct branch *branch)
{
    return branch->root_ip;
}
