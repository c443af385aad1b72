/* Sends this process's stdin to tasks that cannot simply inherit it, a piece each time that their agent asks.
 */
#pragma once

#include "runtime/link/link.h"
#include "runtime/model/spec.h"

struct feeder;

/* Pieces go over whatever `*link` is then, unless that is NULL. */
struct feeder *feeder_create(struct event_base *base, struct link *const *link);
/* Sends the piece with this number, or the end, as soon as there is one. The last one can be had again. */
void feeder_feed(struct feeder *feeder, int64_t number);
/* Takes NULL. */
void feeder_destroy(struct feeder *feeder);

/* That of this process's terminal, or the usual 24 by 80. */
struct window window_size(void);
