/* The open fences of one world. After a crash its members send some parts again, so several may be open at
 * once, and some of those never complete. */
#pragma once

#include "runtime/link/frame.h"

/* A zeroed one has none. */
struct fences {
    struct fence *open;
};

/* Takes the tail of member `position`'s MESSAGE_FENCE. If it was the last of `count`, puts all of them there,
 * in order, and returns true. */
bool fences_enter(struct fences *fences, struct message *part, size_t position, size_t count);
void fences_clear(struct fences *fences);
