#include "runtime/tree/packet.h"

#include <stdlib.h>
#include <sys/param.h>

#include "runtime/base/hash.h"
#include "runtime/base/system.h"

struct bytes bytes_of(const struct buffer *buffer)
{
    return (struct bytes){buffer->data, buffer->length};
}

struct wire packet_reader(const struct packet *packet)
{
    return wire_reader(packet->body.data, packet->body.length);
}

void packet_transfer_numbers(struct wire *wire, struct packet *packet)
{
    wire_int64(wire, &packet->session);
    wire_int64(wire, &packet->number);
    wire_int64(wire, &packet->ack);
}

int64_t random_id(void)
{
    struct token token = token_create();
    return (int64_t)(hash_bytes(HASH_START, token.text, sizeof token.text) >> 2) + 1;
}

static void transfer_ancestor(struct wire *wire, struct ancestor *ancestor)
{
    wire_int64(wire, &ancestor->node);
    wire_text(wire, &ancestor->address);
}

void path_write(const struct path *path, int64_t node, struct buffer *out)
{
    struct wire wire = wire_writer(out);
    struct timing timing = path->timing;
    timing_transfer(&wire, &timing);
    for (size_t i = 0; i < path->count; i++)
        transfer_ancestor(&wire, &path->ancestors[i]);
    if (node != THE_ROOT)
        transfer_ancestor(&wire, &(struct ancestor){node});
}

bool path_read(struct path *path, const struct packet *packet, int64_t reader, const char *parent_address)
{
    *path = (struct path){0};
    struct wire wire = packet_reader(packet);
    wire_check(&wire, packet->kind == PACKET_PATH);
    timing_transfer(&wire, &path->timing);
    while (wire.next < wire.end) {
        struct ancestor *ancestor = ARRAY_PUSH(path->ancestors, path->count);
        transfer_ancestor(&wire, ancestor);
        wire_check(&wire, ancestor->node != reader && ancestor->node != THE_ROOT);
        if (!ancestor->address)
            ancestor->address = xstrdup(parent_address);
    }
    if (wire.failed)
        path_clear(path);
    return !wire.failed;
}

int64_t path_parent(const struct path *path)
{
    return path->count ? path->ancestors[path->count - 1].node : THE_ROOT;
}

void path_clear(struct path *path)
{
    for (size_t i = 0; i < path->count; i++)
        free(path->ancestors[i].address);
    free(path->ancestors);
    *path = (struct path){0};
}

void attachment_transfer(struct wire *wire, struct attachment *attachment)
{
    wire_int64(wire, &attachment->node);
    wire_int64(wire, &attachment->parent);
    wire_bool(wire, &attachment->is_new);
    wire_bool(wire, &attachment->is_fixed);
    wire_bool(wire, &attachment->has_key);
    wire_bool(wire, &attachment->is_on_loopback);
    wire_strings(wire, &attachment->addresses);
    wire_check(wire, attachment->node != THE_ROOT && attachment->addresses.count <= MOST_NODE_ADDRESSES);
}

/* Owners judge the controller-timeout by these beats too. */
int64_t timing_beat_ms(const struct timing *timing)
{
    int64_t shorter = timing->node_timeout_ms;
    if (timing->controller_timeout_ms > 0)
        shorter = MIN(shorter, timing->controller_timeout_ms);
    return MIN(MAX(shorter / 10, 5), 3000);
}

int64_t timing_doubt_ms(const struct timing *timing)
{
    return timing->node_timeout_ms / 4;
}

int64_t timing_orphan_ms(const struct timing *timing)
{
    return timing->node_timeout_ms / 3;
}

int64_t timing_handshake_ms(const struct timing *timing)
{
    return MIN(MAX(timing->node_timeout_ms, 2000), 20000);
}
