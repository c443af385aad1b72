#include "runtime/tree/stream.h"

#include <stdlib.h>
#include <utlist.h>

/* Short of these, an acknowledgement waits for a message or a heartbeat to ride on. */
#define ACK_MESSAGES 64
#define ACK_BYTES ((size_t)256 * 1024)

struct kept {
    int64_t number;
    struct cargo *cargo;
    struct kept *prev, *next;
};

struct cargo {
    size_t references;
    struct kept first; /* most go to one stream, which then allocates nothing */
    struct buffer tail;
    size_t head_length;
    char head[FRAME_HEAD_ROOM]; /* the frame of the message without its tail */
};

struct cargo *cargo_create(struct message *message)
{
    struct cargo *cargo = xcalloc(1, sizeof *cargo);
    cargo->references = 1;
    if (message) {
        cargo->tail = message->tail;
        message->tail = (struct buffer){0};
        struct buffer head = {cargo->head, 0, sizeof cargo->head};
        frame_encode(message, &head);
        cargo->head_length = head.length;
    }
    return cargo;
}

void cargo_release(struct cargo *cargo)
{
    if (--cargo->references > 0)
        return;
    buffer_clear(&cargo->tail);
    free(cargo);
}

struct packet stream_confirm(struct stream *stream, int64_t session, enum packet_kind kind)
{
    stream->confirmed = stream->received;
    stream->unconfirmed_bytes = 0;
    return (struct packet){.kind = kind, .session = session, .ack = stream->received};
}

static struct packet pack(struct stream *stream, int64_t session, int64_t number, const struct cargo *cargo)
{
    struct packet packet = stream_confirm(stream, session, PACKET_DATA);
    packet.number = number;
    packet.body = (struct bytes){cargo->head, cargo->head_length};
    packet.more = bytes_of(&cargo->tail);
    return packet;
}

struct packet stream_send(struct stream *stream, int64_t session, struct cargo *cargo)
{
    stream->sent++;
    if (!stream->is_fixed) {
        struct kept *kept = cargo->first.cargo ? xcalloc(1, sizeof *kept) : &cargo->first;
        *kept = (struct kept){stream->sent, cargo};
        cargo->references++;
        DL_APPEND(stream->kept, kept);
    }
    return pack(stream, session, stream->sent, cargo);
}

void stream_resend(struct stream *stream, int64_t session, struct channel *channel)
{
    struct kept *kept;
    DL_FOREACH (stream->kept, kept) {
        struct packet packet = pack(stream, session, kept->number, kept->cargo);
        channel_send(channel, &packet);
    }
}

void stream_settle(struct stream *stream, int64_t ack)
{
    while (stream->kept && stream->kept->number <= ack) {
        struct kept *kept = stream->kept;
        DL_DELETE(stream->kept, kept);
        struct cargo *cargo = kept->cargo;
        if (kept != &cargo->first)
            free(kept);
        cargo_release(cargo);
    }
}

bool stream_receive(struct stream *stream, const struct packet *packet, struct channel *channel,
                    struct link *link)
{
    stream_settle(stream, packet->ack);
    if (packet->number != stream->received + 1)
        return true;
    struct message message;
    ssize_t used = frame_decode(packet->body.data, packet->body.length, &message);
    if (used <= 0)
        return false;
    if (link) {
        buffer_append(&message.tail, packet->body.data + used, packet->body.length - (size_t)used);
        link_inject(link, &message);
    }
    buffer_clear(&message.tail);
    stream->received++;
    stream->unconfirmed_bytes += packet->body.length;
    if (!stream->is_fixed &&
        (stream->received - stream->confirmed >= ACK_MESSAGES || stream->unconfirmed_bytes >= ACK_BYTES)) {
        struct packet ack = stream_confirm(stream, packet->session, PACKET_ACK);
        channel_send(channel, &ack);
    }
    return true;
}

void stream_clear(struct stream *stream)
{
    stream_settle(stream, INT64_MAX);
    *stream = (struct stream){0};
}
