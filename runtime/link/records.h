/* The messages between a controller and its store, with the fields that each uses. The store takes them in
 * order. A restarted controller sends some again, from RECORD_BEGIN on, and that must change nothing. */
#pragma once

#include "runtime/link/protocol.h"

enum record_type {
    /* Each of these three is answered with its own type or with MESSAGE_REFUSED, and its `serial` and `job`.
     * So are those of is_for_store(), which show only what is committed, after committing that job's
     * records. */

    /* job: 0 for a new id, or one to resume; value: the generation of its last owner. Makes the instance its
     * owner. The answer has job, number: that of the run to begin, and for an old job tail: its history
     * and then its job_status. */
    RECORD_CLAIM = 100,
    /* job, number: the run's, tail: a beginning. Once answered, commands find the job. A refusal gives it up.
     */
    RECORD_BEGIN,
    /* job: commits it, and gives it up if it is the instance's. One that never began is left as it was. */
    RECORD_END,

    /* job: it began under an earlier controller, and may get records; number: that run's, or 0 for its last
     */
    RECORD_ADOPT,

    RECORD_BATCH, /* tail: frames of the six records below, each with its job */
    /* step, index, value: its number, rank: the state that it gives its index, code: its status, node: its
     * first, number: the time, tail: at its start any other nodes, as text, and at its end an account's
     * figures. */
    RECORD_ATTEMPT,
    RECORD_NODE, /* node: its incarnation, tail: a stay */
    /* step, index, rank, code: the stream, serial: the attempt's number, node: the sender's incarnation,
     * tail. Dropped unless `number` is above the last from that sender in this run. */
    RECORD_OUTPUT,
    RECORD_ITEMS,  /* step, tail: its list's file */
    RECORD_STEP,   /* step, tail: a step_status */
    RECORD_STATUS, /* tail: a job_status */

    /* tail: more of the journal, or with code 1 all of it afresh, for a store that keeps a copy. Answered
     * once that and all before it are on disk, but for direct launches and for what the copy can make again.
     * A controller has one of these under way at most. */
    RECORD_COMMIT,

    /* From the store. */
    RECORD_STALLED, /* tail: why it cannot write. It keeps what it has, and tries again; empty once it can */
    /* job, tail: why its store is lost for good. Its later records are dropped. With job 0 the instance
     * itself is lost: no RECORD_COMMIT is answered any more, and every other request is refused. */
    RECORD_FAILED,
};
