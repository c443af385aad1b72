/* Calls that may block, made on a few threads that exist only while there is work. */
#pragma once

#include <event2/event.h>

#include "runtime/base/error.h"

struct chore;

struct chore_kind {
    void (*work)(void *data); /* on another thread */
    /* On the loop, once the chore is no more. `data` is released afterwards. */
    void (*done)(void *context, void *data);
    void (*release)(void *data); /* on either */
};

/* Owns `data`, even when it fails and returns NULL. */
struct chore *chore_start(struct event_base *base, const struct chore_kind *kind, void *data, void *context,
                          struct error *error);
/* Does not wait for the work. Takes NULL. */
void chore_cancel(struct chore *chore);
