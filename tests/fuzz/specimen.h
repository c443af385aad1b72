/* A real controller's short life, from which the binary seeds are taken. */
#pragma once

#include "runtime/link/frame.h"

/* Shows `hear` each message that crosses a link, and `keep` the journal and a snapshot at several moments.
 * Either may be NULL. */
void specimen_play(void (*hear)(const struct message *message), void (*keep)(const struct buffer *journal));
