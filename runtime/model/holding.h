/* What an attempt has for each of its tasks. Unlike its step's description, it can change while it runs. */
#pragma once

#include "runtime/base/wire.h"

/* Of an index: beyond any machine, and small enough to add up. */
#define MOST_MEMORY (INT64_C(1) << 56)
/* Likewise of what a resize or a measurement brings for one task. */
#define MOST_TASK_MEMORY (INT64_C(1) << 46)

struct holding {
    int cores;            /* 0, in a direct launch only, for an equal share */
    int64_t memory_bytes; /* 0 for none, as with the rest */
    int64_t memory_limit_bytes;
    int64_t timeout_ms; /* from the attempt's start */
};

bool holding_equals(const struct holding *a, const struct holding *b);
void holding_transfer(struct wire *wire, struct holding *holding);
