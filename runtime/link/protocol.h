/* The messages between a command, the controller and its agents, with the fields that each uses. */
#pragma once

#include "runtime/link/frame.h"

enum message_type {
    /* From a command to the controller. */
    MESSAGE_SUBMIT = 1, /* tail: a job_spec */
    MESSAGE_STOP,       /* job, code: the signal that the command got; SIGKILL cuts the grace short */

    /* From the controller to a command. */
    MESSAGE_ACCEPTED, /* job */
    MESSAGE_REFUSED,  /* tail: the reasons, as strings */
    MESSAGE_NOTICE,   /* tail: a line of text */
    MESSAGE_FINISHED, /* tail: a job_status */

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
    MESSAGE_ATTEMPT_ENDED, /* serial */

    /* Either way. */
    MESSAGE_FENCE,    /* serial, tail: a node's data on the way up, every node's on the way down */
    MESSAGE_PROGRESS, /* job; the answer's tail is a progress */

    /* Passed on by the controller. */
    MESSAGE_OUTPUT, /* serial, job, step, index, rank, code: 1 or 2, value: whether it is the last, tail */
    MESSAGE_CREDIT, /* value: the cost of output that has been dealt with */
    MESSAGE_SIGNAL, /* job, code: sent to each task's process group */
    MESSAGE_INPUT_WANTED, /* job: its tasks are ready for a piece of stdin */
    MESSAGE_INPUT,        /* job, tail: that piece, or nothing at the end */
    MESSAGE_WINDOW,       /* job, value: the terminal's rows, code: its columns */
};

/* An agent stops reading its tasks while this much output has not been credited. */
#define OUTPUT_WINDOW (1 << 20)

/* Counts the message itself, so that many tiny ones are bounded too. */
static inline int64_t output_cost(const struct message *message)
{
    return (int64_t)message->tail.length + 256;
}
