/* The messages between a command, the controller and its agents, with the fields that each uses. */
#pragma once

#include "runtime/link/link.h"
#include "runtime/model/status.h"

/* Raised with every change to a message. */
#define PROTOCOL_VERSION 1

enum message_type {
    /* These two keep their numbers and form in every version. */
    MESSAGE_HELLO = 1, /* first on every socket; value: PROTOCOL_VERSION */
    MESSAGE_REFUSED,   /* tail: the reasons, as strings */

    /* From a command. To a reader of stores, `job` says which, and `value` the generation of its last owner.
     */
    MESSAGE_SUBMIT, /* tail: a submission to musterd, a job_spec to a controller in the same process */
    MESSAGE_STOP,   /* code: the signal that the command got; SIGKILL cuts the grace short */
    MESSAGE_WAIT,   /* answered by MESSAGE_FINISHED */
    MESSAGE_CANCEL, /* step or EVERY_STEP, tail: indices, code: a signal to send instead */

    /* From a command, and answered with the same type. */
    MESSAGE_PROGRESS, /* the answer has job, and tail: a progress */
    MESSAGE_STATUS,   /* the answer's tail is a job_status */
    MESSAGE_ORIGIN,   /* the answer's tail is an origin; refused while the job runs */
    MESSAGE_LOGS, /* tail: a logs_request. Output comes before the answer, whose code says if there is more */

    /* To a command. */
    MESSAGE_ACCEPTED,  /* job */
    MESSAGE_NOTICE,    /* tail: a line of text */
    MESSAGE_FINISHED,  /* tail: a job_status */
    MESSAGE_ASK_AGAIN, /* the store has a new owner */

    /* From the controller to an agent. */
    MESSAGE_JOB,    /* job, tail: the head of its job_spec. Sent once, before its first step */
    MESSAGE_STEP,   /* job, step, tail: its step_spec. Sent once, before its first attempt */
    MESSAGE_FORGET, /* job */
    MESSAGE_START,  /* serial, job, step, index, value: the attempt's number, tail: a start_order */
    MESSAGE_KILL,   /* serial, code: the first signal; SIGKILL follows after the grace */

    /* From an agent to the controller. */
    MESSAGE_TASK_ENDED,    /* serial, rank, value: the cause, code, tail: the detail */
    MESSAGE_FAULT,         /* the same, for a fault that is not a task's end */
    MESSAGE_JOINED,        /* serial, rank */
    MESSAGE_FINALIZED,     /* serial, rank */
    MESSAGE_SPAWNED,       /* serial, code: how many tasks; their ranks here follow the attempt's others */
    MESSAGE_READY,         /* serial, code: the service's port */
    MESSAGE_ATTEMPT_ENDED, /* serial */

    /* Either way. */
    MESSAGE_FENCE, /* serial, tail: a node's data on the way up, every node's on the way down */

    /* Passed on by the controller. */
    MESSAGE_OUTPUT, /* serial, job, step, index, rank, code: 1 or 2, value: whether it is the last, tail */
    MESSAGE_CREDIT, /* value: the cost of output that has been dealt with */
    MESSAGE_SIGNAL, /* job or serial, code: sent to each task's process group */
    MESSAGE_INPUT_WANTED, /* job: its tasks are ready for a piece of stdin */
    MESSAGE_INPUT,        /* job, tail: that piece, or nothing at the end */
    MESSAGE_WINDOW,       /* job, value: the terminal's rows, code: its columns */

    /* Between the controller and its store, which also answers MESSAGE_LOGS and gives MESSAGE_CREDIT. */
    RECORD_BATCH,   /* tail: frames of the five records below; value: the cost of the output among them */
    RECORD_ATTEMPT, /* step, index, value: its number, rank: the state that it gives its index, code: its
                       status */
    RECORD_OUTPUT,  /* as MESSAGE_OUTPUT, but value: the attempt's number */
    RECORD_ITEMS,   /* step, tail: its list's file */
    RECORD_STEP,    /* step, tail: a step_status */
    RECORD_STATUS,  /* tail: a job_status */
    RECORD_SYNC,    /* sent back as it is, once all before it is on disk */
    RECORD_FAILED,  /* from the store, which takes nothing more; tail: the cause */
};

/* An agent stops reading its tasks while this much output has not been credited. */
#define OUTPUT_WINDOW (1 << 20)

/* Counts the message itself, so that many tiny ones are bounded too. */
static inline int64_t output_cost(const struct message *message)
{
    return (int64_t)message->tail.length + 256;
}

void send_hello(struct link *link);
/* Sends a refusal unless the message is a hello of this version. */
bool check_hello(struct link *link, const struct message *hello);

void send_text(struct link *link, enum message_type type, const char *text);
void send_refusal(struct link *link, const struct strings *reasons);
void send_refusal_text(struct link *link, const char *reason);
struct message status_message(enum message_type type, struct job_status *status);
