/* The messages between a command, the controller and its agents, with the fields that each uses. */
#pragma once

#include "runtime/link/link.h"
#include "runtime/model/status.h"

/* Raised with every change to a message, or to the journal. */
#define PROTOCOL_VERSION 2

enum message_type {
    /* These two keep their numbers and form in every version. */
    MESSAGE_HELLO = 1, /* a command's first; value: PROTOCOL_VERSION */
    MESSAGE_REFUSED,   /* tail: the reasons, as strings; code: a status other than EXIT_MUSTER, or 0 */

    /* From a command. `job` says which; to a reader of stores, `value` is the generation of its last owner.
     * A `serial` here is a random token, by which a request that is sent again is known. */
    MESSAGE_SETUP,  /* to a musterd that has just started; tail: what its role needs */
    MESSAGE_SUBMIT, /* serial, tail: a submission. When sent again, job: if accepted, code: as for a stop */
    MESSAGE_STOP,   /* code: the signal that the command got; SIGKILL cuts the grace short */
    MESSAGE_WAIT,   /* answered by MESSAGE_FINISHED */
    MESSAGE_CANCEL, /* serial, step or EVERY_STEP, tail: indices, code: a signal to send instead */
    MESSAGE_SHUT_DOWN,     /* code: an enum shutdown; answered by MESSAGE_ACCEPTED once it has begun */
    MESSAGE_LAUNCH_FAILED, /* tail: why some of the first nodes will not come, as strings */

    /* From a command, and answered with the same type. */
    MESSAGE_PROGRESS, /* the answer has job, and tail: a progress */
    MESSAGE_STATUS,   /* the answer's tail is a job_status; with a code, see runtime/link/overview.h */
    MESSAGE_ORIGIN,   /* the answer's tail is an origin; refused while the job runs */
    MESSAGE_LOGS, /* tail: a logs_request. Output comes before the answer, whose code says if there is more */
    MESSAGE_NODES, /* answered once the first nodes have joined; the tail is a roster */
    /* The answer has tail: the settings, number: their version. A request with those two replaces that
     * version, and the answer's code says whether it did. */
    MESSAGE_SETTINGS,
    /* serial, code: an enum ticket_action, number: for how many ms, tail: the group, or the name to revoke.
     * The answer's tail is the name and the text, as strings, or `number` tickets. */
    MESSAGE_TICKET,
    MESSAGE_DRAIN, /* serial, tail: ids */
    /* tail: a logs_request. The answer's tail is that moved on, and then `number` accounts in the order of
     * step, index and attempt; one with no stored end has no figures. Its code says if there are more. */
    MESSAGE_USAGE,
    MESSAGE_CHRONICLE,  /* the answer's tail is a chronicle */
    MESSAGE_LIVE_USAGE, /* the answer's tail is `number` accounts, of the attempts that run now */
    /* serial, tail: a resize, with that token. A task sends it to its agent, with its mark first in the tail,
     * and that to the controller; code: whether it withdraws the one with that token. The answer's tail is
     * why not, or empty. */
    MESSAGE_RESIZE,
    /* serial, tail: its name, rank: how many nodes or 0, node: the offset or -1, code: only to see. The
     * answer has node, and number: how many; or tail: the burst_order. */
    MESSAGE_BURST,

    /* Between a slice's command and the instance where slices meet, which also carry MESSAGE_FENCE and
     * MESSAGE_PEER. */
    MESSAGE_MEET,      /* tail: a slice, code: whether it has met before. The answer's tail is a slice_plan */
    MESSAGE_SAY_AGAIN, /* some fences and messages may have been lost. It goes on to every node of the world
                        */
    MESSAGE_SLICE_ENDED, /* code: an exit status, tail: strings. The slice's own, or to it the world's */

    /* To a command. */
    MESSAGE_ACCEPTED,  /* job; for MESSAGE_SETUP, tail: the name of the instance's socket */
    MESSAGE_NOTICE,    /* tail: a line of text */
    MESSAGE_FINISHED,  /* tail: a job_status */
    MESSAGE_ASK_AGAIN, /* the store has a new owner */
    MESSAGE_UNREACHED, /* from a relay; tail: why it found no controller */

    /* Between a node and the controller. */
    MESSAGE_JOIN,       /* a node's first, on each link; tail: an application */
    MESSAGE_CAUGHT_UP,  /* it has sent again all that it had kept */
    MESSAGE_WELCOME,    /* node: its id, tail: the timing, code: whether this answers the one below */
    MESSAGE_PING,       /* sent back as it is */
    MESSAGE_STORED,     /* number: its reports up to that one need not be kept */
    MESSAGE_TERMINATED, /* it got a signal to end, and holds its reports back until it is answered */
    MESSAGE_LEAVE,    /* code: the signal for its tasks; value: whether it was given up, and may join anew */
    MESSAGE_FAREWELL, /* on any link; node: the incarnation that has gone, with all its tasks */

    /* From the controller to an agent. */
    MESSAGE_JOB,    /* job, number: of its run, value: its output window, tail: the head of its job_spec */
    MESSAGE_STEP,   /* job, step, tail: its step_spec. Each is sent before the first attempt that needs it */
    MESSAGE_FORGET, /* job */
    MESSAGE_START, /* serial, job, step, index, value: the attempt's number, code: its count of nodes, tail: a
                      start_order */
    MESSAGE_FOLLOWER, /* the same, but its layout is empty: it takes that of the attempt that it follows */
    MESSAGE_RECALL,   /* serial: the last follower; answered by MESSAGE_RETURNED */
    MESSAGE_KILL,     /* serial, code: the first signal; SIGKILL follows after the grace */
    MESSAGE_RETIRE, /* serial: an attempt of several nodes has ended on all, or one is not the controller's */
    MESSAGE_REFIT,  /* serial, tail: its holding, and its layout unless that is fixed */
    /* number: for the answer, which has the same type; code: an enum question, with job or value. The answer
     * follows all that earlier messages cause. */
    MESSAGE_POLL,

    /* Reports, from an agent to the controller. Each has serial, and a rising `number`. */
    MESSAGE_TASK_ENDED, /* rank, value: the cause, code, tail: the detail */
    MESSAGE_FAULT,      /* the same, for a fault that is not a task's end */
    MESSAGE_JOINED,     /* rank */
    MESSAGE_FINALIZED,  /* rank */
    MESSAGE_SPAWNED,    /* code: how many tasks; their ranks here follow the node's others */
    MESSAGE_READY,      /* code: the service's port */
    MESSAGE_MEASURED,   /* index: how far its tasks here are over their reservations */
    MESSAGE_RETURNED,   /* the followers up to this serial that have not started never will */
    /* On this node. tail: its struct usage there, code: whether it succeeded within QUICK_MS, index: the
     * serial of the follower that took its place, or 0. */
    MESSAGE_ATTEMPT_ENDED,

    MESSAGE_HOLD, /* from an agent to its uplink; code: whether what follows is to wait for the next of these
                   */

    /* Among the nodes of an attempt, by way of the controller. Each has serial, and `number` counts them from
     * 0. */
    MESSAGE_FENCE, /* tail: a node's data on the way up, every node's on the way down */
    /* step: the sender's position, rank: the receiver's, code: an enum topic, tail. With `value` set, it
     * only says that `number` of them have arrived. */
    MESSAGE_PEER,

    /* Passed on by the controller. */
    /* job, step, index, serial: the attempt's number, rank, code: 1 or 2, value: an enum output_end, tail.
     * node: the sender's incarnation; number: the cost of all its output for this job so far. */
    MESSAGE_OUTPUT,
    MESSAGE_CREDIT,       /* job, node, number: the output up to there has been dealt with */
    MESSAGE_SIGNAL,       /* job or serial, code: sent to each task's process group */
    MESSAGE_INPUT_WANTED, /* job, number: the piece of stdin that its tasks are ready for, from 1; or NO_INPUT
                           */
    MESSAGE_INPUT,        /* job, number, tail: that piece, or nothing at the end */
    MESSAGE_WINDOW,       /* job, value: the terminal's rows, code: its columns */

    /* From a batch step's script to its agent. tail: the attempt's mark, and orders for a node. */
    MESSAGE_GUESTS,
    /* From a task to its agent. tail: the attempt's mark. It is answered only if the attempt has been
     * resized, with value: the task's cores, and number: its memory. */
    MESSAGE_SHARE,
};

enum shutdown {
    SHUTDOWN_IF_IDLE,
    SHUTDOWN_WAIT,
    SHUTDOWN_CANCEL,
};

enum ticket_action {
    TICKET_ISSUE,
    TICKET_REVOKE,
    TICKET_LIST,
};

enum question {
    QUESTION_USAGE,    /* job. The answer's tail has a serial and a usage for each of `value` attempts */
    QUESTION_REFITTED, /* its tail is why some task could not be rebound, or empty */
    QUESTION_GATHERER, /* value. Its tail is why that cannot be used, or empty */
};

enum topic {
    TOPIC_WIREUP,
    TOPIC_GUESTS,
};

enum output_end {
    OUTPUT_MORE,
    OUTPUT_LAST,
    OUTPUT_MID_LINE, /* of a line too long to hold, whose rest should come before other output */
};

#define NO_INPUT (-1)

/* Beyond this, the wait for the controller between two attempts is too small a part to be worth saving. */
#define QUICK_MS 4

/* Whether only a job's store can answer it. */
static inline bool is_for_store(int type)
{
    return type == MESSAGE_LOGS || type == MESSAGE_USAGE || type == MESSAGE_CHRONICLE;
}

static inline bool is_report(int type)
{
    return type >= MESSAGE_TASK_ENDED && type <= MESSAGE_ATTEMPT_ENDED;
}

/* An agent stops reading a job's tasks while its window of their output has not been credited. The windows of
 * many nodes are smaller, but not below this. */
#define LEAST_OUTPUT_WINDOW (128 << 10)
/* Credit is given in steps of at least this, by the command and again by the controller. */
#define CREDIT_STEP (LEAST_OUTPUT_WINDOW / 4)

/* Counts the message itself, so that many tiny ones are bounded too. */
static inline int64_t output_cost(const struct message *message)
{
    return (int64_t)message->tail.length + 256;
}

void send_hello(struct link *link);
/* Appends a hello and then the message, as frames, for where there is no link. Takes the tail. */
void encode_with_hello(struct message *message, struct buffer *out);
/* Sends a refusal unless the message is a hello of this version. */
bool check_hello(struct link *link, const struct message *hello);

void send_text(struct link *link, enum message_type type, const char *text);
void send_refusal(struct link *link, const struct strings *reasons);
PRINTF_LIKE(2, 3) void send_refusal_text(struct link *link, const char *format, ...);
/* A message whose tail is these strings, and the reverse. */
struct message strings_message(enum message_type type, const struct strings *strings);
void message_strings(const struct message *message, struct strings *strings);
struct message status_message(int type, struct job_status *status);
