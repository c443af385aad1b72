#include "runtime/link/queue.h"

#include <stdlib.h>
#include <utlist.h>

void queue_add(struct queue *queue, struct message *message)
{
    struct queued *queued = must(malloc(sizeof *queued));
    queued->message = *message;
    message->tail = (struct buffer){0};
    DL_APPEND(queue->first, queued);
}

void queue_add_copy(struct queue *queue, const struct message *message)
{
    struct message copy = message_copy(message);
    queue_add(queue, &copy);
}

bool queue_take(struct queue *queue, struct message *message)
{
    struct queued *first = queue->first;
    if (!first)
        return false;
    DL_DELETE(queue->first, first);
    *message = first->message;
    free(first);
    return true;
}

void queue_drop_through(struct queue *queue, int64_t number)
{
    struct message message;
    while (queue->first && queue->first->message.number <= number && queue_take(queue, &message))
        buffer_clear(&message.tail);
}

void queue_clear(struct queue *queue)
{
    queue_drop_through(queue, INT64_MAX);
}

void queue_send(struct queue *queue, struct link *link)
{
    for (struct message message; queue_take(queue, &message);)
        link_send(link, &message);
}

void queue_send_copies(const struct queue *queue, struct link *link)
{
    for (const struct queued *queued = queue->first; queued; queued = queued->next) {
        struct message copy = message_copy(&queued->message);
        link_send(link, &copy);
    }
}
