/* The `needs` key: which steps wait for which. */
#pragma once

#include "workflows/reader.h"

key_reader needs_read;

/* Once every step has been read: their positions, to free, each after those it needs. Reports cycles. */
NEVER_NULL size_t *needs_order(struct reader *reader);
/* Settles the kinds, and marks each needed step as needed by this one. */
void needs_finish(struct draft *draft);
/* Where the step's need with this number is written. */
struct position needs_position(const struct draft *draft, size_t need);
