/* Asks a provider for more nodes, and gives them back. Each request has a name that the provider knows it by,
 * so that nothing need be remembered of its answer. */
#pragma once

#include "runtime/model/settings.h"

enum burst_verb {
    BURST_START,
    BURST_CHECK,
    BURST_STOP, /* safe to repeat, and for a request that never arrived */
};

enum burst_result {
    BURST_OK,      /* for a check: it is queued or running */
    BURST_GONE,    /* only for a check */
    BURST_UNKNOWN, /* likewise: this provider cannot tell */
    BURST_FAILED,
};

struct burst_order {
    struct burst_settings settings; /* its name is the nodes' group */
    char *name;                     /* unique; lower-case letters, digits and "-", and at most 52 of them */
    int64_t offset;
    int nodes;
    int first_host;       /* ssh without `settings.offset`: where in `settings.hosts` its nodes begin */
    char *ticket;         /* secret; the text of a ticket file */
    char *ticket_file;    /* an absolute path where it may be kept, from a start until the stop */
    struct buffer orders; /* for starter_run(): nodes that detach once they have joined */
};

/* Blocks, within a bounded time. With BURST_FAILED, `error` has what the provider said. */
enum burst_result burst_perform(enum burst_verb verb, const struct burst_order *order, struct error *error);

/* Appends what a start would run and submit, with secrets hidden. Needs neither `ticket` nor `orders`. */
int burst_describe(const struct burst_order *order, struct buffer *out, struct error *error);

void burst_order_transfer(struct wire *wire, struct burst_order *order);
void burst_order_clear(struct burst_order *order);
