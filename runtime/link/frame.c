#include "runtime/link/frame.h"

#include <arpa/inet.h>
#include <string.h>

static void transfer_numbers(struct wire *wire, struct message *message)
{
    wire_int(wire, &message->type);
    wire_int(wire, &message->step);
    wire_int(wire, &message->rank);
    wire_int(wire, &message->code);
    wire_int64(wire, &message->job);
    wire_int64(wire, &message->index);
    wire_int64(wire, &message->serial);
    wire_int64(wire, &message->value);
    if (message->type <= LAST_LASTING_TYPE)
        return;
    wire_int64(wire, &message->node);
    wire_int64(wire, &message->number);
}

void frame_encode(const struct message *message, struct buffer *out)
{
    size_t start = out->length;
    uint32_t length = 0;
    buffer_append(out, &length, sizeof length);
    struct message numbers = *message;
    struct wire wire = wire_writer(out);
    transfer_numbers(&wire, &numbers);
    buffer_append(out, message->tail.data, message->tail.length);
    length = htonl((uint32_t)(out->length - start - sizeof length));
    memcpy(out->data + start, &length, sizeof length);
}

ssize_t frame_decode(const char *data, size_t length, struct message *message)
{
    uint32_t body;
    if (length < sizeof body)
        return 0;
    memcpy(&body, data, sizeof body);
    body = ntohl(body);
    if (body > FRAME_LIMIT)
        return -1;
    if (length - sizeof body < body)
        return 0;
    *message = (struct message){0};
    struct wire wire = wire_reader(data + sizeof body, body);
    transfer_numbers(&wire, message);
    if (wire.failed)
        return -1;
    buffer_append(&message->tail, wire.next, (size_t)(wire.end - wire.next));
    return (ssize_t)(sizeof body + body);
}

struct wire message_reader(const struct message *message)
{
    return wire_reader(message->tail.data, message->tail.length);
}

struct message message_copy(const struct message *message)
{
    struct message copy = *message;
    copy.tail = (struct buffer){0};
    buffer_append(&copy.tail, message->tail.data, message->tail.length);
    return copy;
}
