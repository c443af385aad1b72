/* Messages that wait, in order. A zeroed queue is empty. */
#pragma once

#include "runtime/link/link.h"

struct queued {
    struct message message;
    struct queued *prev, *next;
};

struct queue {
    struct queued *first;
};

/* Takes the tail. */
void queue_add(struct queue *queue, struct message *message);
void queue_add_copy(struct queue *queue, const struct message *message);
/* Takes the first, whose tail the caller clears. */
bool queue_take(struct queue *queue, struct message *message);
/* Drops from the front those whose `number` is at most this. */
void queue_drop_through(struct queue *queue, int64_t number);
void queue_clear(struct queue *queue);

/* The first empties the queue, and the second leaves it as it is. */
void queue_send(struct queue *queue, struct link *link);
void queue_send_copies(const struct queue *queue, struct link *link);
