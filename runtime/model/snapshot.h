/* Inside the model: the pieces of a snapshot. When reading, each is given NULL and adds what it reads. */
#pragma once

#include "runtime/model/model.h"

/* Runs `statement` for each element of a list that is written, or with NULL for each that is read. */
#define SNAPSHOT_EACH(wire, element, head, next, statement)                              \
    for (__typeof__(head) cursor = wire_is_reading(wire) ? NULL : (head);                \
         wire_bounded(wire, cursor != NULL, 2); cursor = cursor ? cursor->next : NULL) { \
        __typeof__(head) element = cursor;                                               \
        statement;                                                                       \
    }

/* A set with no strides, whose members lie below `limit`. */
void snapshot_set(struct wire *wire, struct idset *set, uint64_t limit);

void snapshot_job(struct wire *wire, struct model *model, struct job *job);
/* The nodes and the jobs come before it. */
void snapshot_attempt(struct wire *wire, struct model *model, struct attempt *attempt);
