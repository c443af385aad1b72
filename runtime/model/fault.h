/* The ways in which an attempt goes wrong, and the exit status and words for each. */
#pragma once

#include "runtime/base/buffer.h"

#define NO_RANK (-1)

enum cause {
    CAUSE_EXIT,          /* code: the task's status */
    CAUSE_SIGNAL,        /* code: the signal */
    CAUSE_CANNOT_RUN,    /* code: 126 or 127; with detail */
    CAUSE_ABORT,         /* code: the one given to MPI_Abort */
    CAUSE_LEFT,          /* code: whether the rank had joined its world */
    CAUSE_UNREADY,       /* a service exited before it was ready */
    CAUSE_TIMEOUT,       /* with detail */
    CAUSE_BROKEN,        /* Muster could not serve the attempt; with detail */
    CAUSE_NODE_LOST,     /* detail: the node's id, or NULL */
    CAUSE_OUT_OF_MEMORY, /* with detail */
    CAUSE_COUNT
};

struct fault {
    enum cause cause;
    int rank;
    int code;
    const char *detail;
};

int fault_exit_status(const struct fault *fault);
/* Whether the attempt cannot go on, whatever the failure action. */
bool fault_ends_world(const struct fault *fault);
/* Appends, for example, "rank 2 on n4 was killed by SIGSEGV". */
void fault_describe(const struct fault *fault, const char *host, struct buffer *out);
