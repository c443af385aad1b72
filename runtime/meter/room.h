/* How near this node is to running out of memory, and whose doing that is. */
#pragma once

#include "runtime/meter/kernel_file.h"

/* Of the machine or of a cgroup that holds this process, whichever is nearest its end. */
struct room {
    int64_t total_bytes;
    int64_t free_bytes; /* with what can be reclaimed */
};

struct room_reader;

struct room_reader *room_reader_create(void);
/* Takes NULL. */
void room_reader_destroy(struct room_reader *reader);
/* Uses `text` as working space. Where nothing can be read, there is no end to the room. */
struct room room_read(struct room_reader *reader, struct buffer *text);

/* What can be taken before the node is about to run out; below 0 once it is. */
int64_t room_spare_bytes(struct room room);

/* Whether tasks that use `excess_bytes` beyond their reservations are why there is nothing to spare, when the
 * use of other programs has grown by `foreign_growth_bytes`. */
bool room_blames_tasks(struct room room, int64_t excess_bytes, int64_t foreign_growth_bytes);
