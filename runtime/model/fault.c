#include "runtime/model/fault.h"

#include <signal.h>

#include "runtime/base/signals.h"

int fault_exit_status(const struct fault *fault)
{
    switch (fault->cause) {
    case CAUSE_SIGNAL:
        return 128 + fault->code;
    case CAUSE_ABORT:
        /* A status has eight bits, and a failure must not read as success. */
        return fault->code & 0xff ? fault->code & 0xff : 1;
    case CAUSE_LEFT:
    case CAUSE_UNREADY:
    case CAUSE_NODE_LOST:
        return 1;
    case CAUSE_OUT_OF_MEMORY:
        return 128 + SIGKILL;
    case CAUSE_TIMEOUT:
        return 124;
    case CAUSE_BROKEN:
        return EXIT_MUSTER;
    default:
        return fault->code;
    }
}

bool fault_ends_world(const struct fault *fault)
{
    return fault->cause != CAUSE_EXIT && fault->cause != CAUSE_SIGNAL && fault->cause != CAUSE_CANNOT_RUN &&
           fault->cause != CAUSE_OUT_OF_MEMORY;
}

void fault_describe(const struct fault *fault, const char *host, struct buffer *out)
{
    if (fault->rank != NO_RANK)
        buffer_printf(out, "rank %d on %s ", fault->rank, host);
    switch (fault->cause) {
    case CAUSE_EXIT:
        buffer_printf(out, "exited with status %d", fault->code);
        break;
    case CAUSE_SIGNAL:
        buffer_printf(out, "was killed by %s", signal_name(fault->code).text);
        break;
    case CAUSE_CANNOT_RUN:
        buffer_printf(out, "could not start: %s", fault->detail);
        break;
    case CAUSE_OUT_OF_MEMORY:
        if (fault->rank == NO_RANK)
            buffer_printf(out, "a task on %s ", host);
        buffer_append_text(out, "ran out of memory");
        if (fault->detail)
            buffer_printf(out, ": %s", fault->detail);
        break;
    case CAUSE_ABORT:
        buffer_printf(out, "called MPI_Abort with code %d", fault->code);
        break;
    case CAUSE_LEFT:
        buffer_printf(out, "left its world early: it exited without calling %s",
                      fault->code ? "MPI_Finalize" : "MPI_Init");
        break;
    case CAUSE_UNREADY:
        buffer_append_text(out, "exited before the service was ready");
        break;
    case CAUSE_NODE_LOST:
        if (fault->detail)
            buffer_printf(out, "node %s (%s) was lost", fault->detail, host);
        else
            buffer_printf(out, "its node on %s was lost", host);
        break;
    default:
        buffer_printf(out, "%s on %s", fault->detail, host);
    }
}
