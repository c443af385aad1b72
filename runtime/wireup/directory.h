/* Takes requests about names to the attempt's node 0, which keeps them, and brings the answers back. */
#pragma once

#include "runtime/link/frame.h"
#include "runtime/wireup/names.h"
#include "runtime/wireup/world.h"

enum name_operation {
    NAME_PUBLISH,
    NAME_LOOK_UP,
    NAME_UNPUBLISH,
    NAME_OPERATION_COUNT
};

/* Answers once, perhaps before it returns. */
void directory_ask(struct world *first, enum name_operation operation, struct name_request *request,
                   struct name_asker asker);
/* The askers with this context have gone, and get no answer. */
void directory_forget(struct world *first, const void *context);

/* For COURIER_NAMES and COURIER_NAMES_ANSWER. They return whether the message made sense. */
bool directory_serve(struct world *first, int from_node, const struct message *message);
bool directory_hear(struct world *first, const struct message *message);

/* Takes NULL. */
void directory_destroy(struct directory *directory);
