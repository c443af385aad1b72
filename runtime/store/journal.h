/* What a restarted controller goes on from: a snapshot, and everything since. To this module both are bytes.
 * It lies in two files that take turns, so that a crash at any moment leaves one of them whole. */
#pragma once

#include "runtime/base/buffer.h"

struct journal;

/* Borrows the descriptors. Appends to `contents` all that was written whole since the last restart; nothing
 * if the files are empty, damaged or from another PROTOCOL_VERSION. */
struct journal *journal_open(const int fds[2], struct buffer *contents);
/* Takes NULL. */
void journal_close(struct journal *journal);

/* Each is done wholly or not at all, with one write where it can be, and returns -1 with errno. */
int journal_append(struct journal *journal, const void *data, size_t length);
/* Replaces the contents. If `durably`, the old ones are given up only once the new are on disk. */
int journal_restart(struct journal *journal, const void *data, size_t length, bool durably);
/* If it fails, what was appended since the last sync or restart is dropped. */
int journal_sync(struct journal *journal);
/* Empties both files. */
void journal_discard(struct journal *journal);
