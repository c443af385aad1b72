/* What one node sends another is a stream of frames, cut into pieces that the agent will carry. */
#include "runtime/wireup/courier.h"

#include <stdlib.h>
#include <sys/param.h>

#include "runtime/wireup/directory.h"
#include "runtime/wireup/fetches.h"
#include "runtime/wireup/host.h"
#include "runtime/wireup/meetings.h"

/* Returns whether the message made sense. */
static bool deliver(struct world *first, int from_node, const struct message *message)
{
    switch (message->type) {
    case COURIER_NAMES:
        return directory_serve(first, from_node, message);
    case COURIER_NAMES_ANSWER:
        return directory_hear(first, message);
    case COURIER_MEET:
        return meetings_join(first, from_node, message);
    case COURIER_FETCH:
        fetches_begin(first, from_node, message);
        return true;
    case COURIER_PARCELS:
        if (first->host)
            host_forward(first->host, SERVER_PARCELS, message);
        return first->host;
    default:
        return false;
    }
}

static void refuse(struct world *first)
{
    world_break(first, "a wire-up message between nodes makes no sense: do all run the same Muster?");
}

void courier_send(struct world *first, int node, const struct message *message)
{
    if (node == first->node) {
        if (!deliver(first, node, message))
            refuse(first);
        return;
    }
    struct buffer frame = {0};
    frame_encode(message, &frame);
    for (size_t sent = 0; sent < frame.length; sent += WORLD_MESSAGE_LIMIT)
        first->wireup->handler->send(first->context, node, frame.data + sent,
                                     MIN(frame.length - sent, WORLD_MESSAGE_LIMIT));
    buffer_clear(&frame);
}

void world_receive(struct world *first, int from_node, const char *data, size_t length)
{
    if (!world_has_node(first, from_node) || from_node == first->node) {
        refuse(first);
        return;
    }
    if (!first->arriving)
        first->arriving = xcalloc((size_t)first->layout->node_count, sizeof *first->arriving);
    struct buffer *input = &first->arriving[from_node];
    buffer_append(input, data, length);
    struct message message = {0};
    ssize_t whole = frame_decode(buffer_text(input), input->length, &message);
    if (whole == 0)
        return;
    /* No piece holds parts of two frames. */
    bool is_frame = whole == (ssize_t)input->length;
    buffer_clear(input);
    if (!is_frame || !deliver(first, from_node, &message))
        refuse(first);
    buffer_clear(&message.tail);
}

void courier_clear(struct world *first)
{
    for (int node = 0; first->arriving && node < first->layout->node_count; node++)
        buffer_clear(&first->arriving[node]);
    free(first->arriving);
    first->arriving = NULL;
}
