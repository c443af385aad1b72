/* A branch's side towards the root: finding a parent, and moving to another. */
#include <stdlib.h>
#include <string.h>

#include "runtime/base/system.h"
#include "runtime/tree/address.h"
#include "runtime/tree/branch_state.h"

/* Further up, the root is the better bet. */
#define MOST_ANCESTORS_TRIED 4

void uplink_stop_dialling(struct branch *branch)
{
    dial_destroy(branch->dial);
    branch->dial = NULL;
    branch->errand = ERRAND_NONE;
}

void uplink_drop_former(struct branch *branch)
{
    channel_destroy(branch->former);
    branch->former = NULL;
}

static void on_uplink_closed(void *context)
{
    struct branch *branch = context;
    channel_destroy(branch->uplink);
    branch->uplink = NULL;
    if (branch->stream.is_fixed || !branch->is_open)
        branch_end_session(branch);
    uplink_seek(branch, ERRAND_ORPHAN);
}

static void follow_path(struct branch *branch, struct path *path)
{
    branch_set_timing(branch, &path->timing);
    path_clear(&branch->path);
    branch->path = *path;
    branch->linked_ms = now_ms();
    if (branch->errand == ERRAND_SILENCE)
        uplink_stop_dialling(branch);
    branch_rerouted(branch);
    relay_announce_path(branch);
}

static void on_beat(struct branch *branch, const struct packet *packet)
{
    struct timing timing = {0};
    struct wire wire = packet_reader(packet);
    timing_transfer(&wire, &timing);
    if (wire_finish(&wire))
        branch_set_timing(branch, &timing);
}

static void on_uplink_packet(void *context, const struct packet *packet)
{
    struct branch *branch = context;
    if (packet->kind == PACKET_PATH) {
        struct path path;
        /* A path with this branch on it is a circle, which two moves at once can make. */
        if (path_read(&path, packet, branch->node, branch->uplink_address))
            follow_path(branch, &path);
        else
            on_uplink_closed(branch);
    } else if (packet->kind == PACKET_LEAVING) {
        if (!branch->is_leaving)
            uplink_seek(branch, ERRAND_ORPHAN);
    } else {
        branch->heard_ms = now_ms();
        if (branch->errand == ERRAND_SILENCE)
            uplink_stop_dialling(branch);
        if (packet->kind == PACKET_BEAT)
            on_beat(branch, packet);
        relay_down(branch, packet);
    }
}

static void on_former_packet(void *context, const struct packet *packet)
{
    (void)context;
    (void)packet;
}

static void on_former_closed(void *context)
{
    uplink_drop_former(context);
}

static void replace(char **text, char *with)
{
    free(*text);
    *text = with;
}

static void note_root(struct branch *branch, const struct channel *channel, const char *address)
{
    struct sockaddr_storage own, root;
    bool is_tcp = !channel_is_local(channel) &&
                  getsockname(channel_fd(channel), (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0 &&
                  getpeername(channel_fd(channel), (struct sockaddr *)&root, &(socklen_t){sizeof root}) == 0;
    branch->heard_ms = now_ms();
    replace(&branch->proven_address, xstrdup(address));
    /* The owner may be holding the strings of this session. */
    if (branch->link)
        return;
    replace(&branch->own_ip, is_tcp ? address_ip((struct sockaddr *)&own) : xstrdup(""));
    replace(&branch->root_ip, is_tcp ? address_ip((struct sockaddr *)&root) : xstrdup(""));
    relay_listen(branch);
}

static void on_reached(void *context, struct channel *channel, struct path *path, char *address)
{
    static const struct channel_handler uplink_handler = {on_uplink_packet, on_uplink_closed};
    static const struct channel_handler former_handler = {on_former_packet, on_former_closed};
    struct branch *branch = context;
    uplink_stop_dialling(branch);
    uplink_drop_former(branch);
    branch->former = branch->uplink;
    if (branch->former)
        channel_listen(branch->former, &former_handler, branch);
    branch->uplink = channel;
    channel_listen(channel, &uplink_handler, branch);
    replace(&branch->uplink_address, address);
    if (path->count == 0)
        note_root(branch, channel, address);
    follow_path(branch, path);
}

static void on_failed(void *context, enum setback setback, const char *why)
{
    struct branch *branch = context;
    if (branch->errand == ERRAND_OFFER) {
        channel_send(branch->uplink, &(struct packet){PACKET_DECLINE, branch->session, branch->offered});
        uplink_stop_dialling(branch);
    } else if (branch->is_leaving) {
        branch_end_session(branch);
    } else if (branch->handler->setback) {
        branch->handler->setback(branch->context, setback, why);
    }
}

static void start_dialling(struct branch *branch, enum errand errand)
{
    static const struct dial_handler handler = {on_reached, on_failed};
    uplink_stop_dialling(branch);
    branch->errand = errand;
    branch->dial = dial_create(branch->base, &branch->terms, &branch->path.timing, branch->node, &handler);
}

void uplink_seek(struct branch *branch, enum errand errand)
{
    if (branch->errand == ERRAND_SILENCE || branch->errand == ERRAND_ORPHAN) {
        branch->errand = errand;
        return;
    }
    start_dialling(branch, errand);
    const struct path *path = &branch->path;
    for (size_t up = branch->uplink ? 2 : 1; up <= path->count && up <= MOST_ANCESTORS_TRIED; up++) {
        const struct ancestor *ancestor = &path->ancestors[path->count - up];
        dial_add(branch->dial, ancestor->address, ancestor->node, false);
    }
    if (branch->proven_address)
        dial_add(branch->dial, branch->proven_address, THE_ROOT, true);
    for (size_t i = 0; i < branch->contact.addresses.count; i++)
        dial_add(branch->dial, branch->contact.addresses.items[i], THE_ROOT, false);
}

void uplink_consider_offer(struct branch *branch, const struct packet *offer)
{
    struct strings addresses = {0};
    struct wire wire = packet_reader(offer);
    wire_strings(&wire, &addresses);
    if (wire_finish(&wire) && branch->errand != ERRAND_ORPHAN && !branch->is_leaving) {
        start_dialling(branch, ERRAND_OFFER);
        branch->offered = offer->number;
        for (size_t i = 0; i < addresses.count; i++)
            dial_add(branch->dial, addresses.items[i], offer->number, false);
    }
    strings_clear(&addresses);
}

void uplink_clear(struct branch *branch)
{
    uplink_stop_dialling(branch);
    uplink_drop_former(branch);
    channel_destroy(branch->uplink);
    path_clear(&branch->path);
    free(branch->uplink_address);
    free(branch->proven_address);
    free(branch->own_ip);
    free(branch->root_ip);
}
