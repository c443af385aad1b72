/* Writes to this process's stdout or stderr from a thread. Those are shared with other processes, so they
 * cannot be made non-blocking, and a reader that stalls must not stall the loop. */
#pragma once

#include <stdbool.h>

#include "runtime/base/buffer.h"

struct writer;

/* Adds to the eventfd `notify` whenever it has written something, or failed. */
struct writer *writer_create(int fd, int notify);
/* Drops what has not been written. */
void writer_destroy(struct writer *writer);

/* Takes the bytes, and leaves the buffer empty. After a failure they are dropped. */
void writer_put(struct writer *writer, struct buffer *bytes);
size_t writer_backlog(struct writer *writer);
/* Whether it has had something to write ever since the last call, and has written none of it. */
bool writer_is_stalled(struct writer *writer);
/* The errno of the first write that failed, or 0. */
int writer_failure(struct writer *writer);
