/* What an attempt has used, on one node or on all. docs/accounting.md defines each figure. */
#pragma once

#include "runtime/base/wire.h"
#include "runtime/model/gatherer.h"

struct usage {
    int64_t wall_ms;
    int64_t cpu_us;
    int64_t peak_memory_bytes; /* of its tasks together */
    int64_t peak_task_bytes;   /* of its largest task */
    int64_t memory_bytes;      /* now */
    int64_t read_bytes;
    int64_t written_bytes;
    enum gatherer gatherers[GATHERER_COUNT - 1]; /* in order of first use; never GATHERER_AUTO */
    int gatherer_count;
};

void usage_transfer(struct wire *wire, struct usage *usage);

/* Lists a gatherer, unless it is listed. */
void usage_note_gatherer(struct usage *usage, enum gatherer gatherer);

/* Adds another node's part of the same attempt. The nodes' peaks are taken to coincide. */
void usage_add(struct usage *total, const struct usage *part);
