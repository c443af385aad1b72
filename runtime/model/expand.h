/* ${NAME} in an argv, an env value or a path. The workflow checker and the agent share these rules. */
#pragma once

#include <stdbool.h>

#include "runtime/base/buffer.h"

/* Gives a variable's value, or NULL if there is none. */
typedef const char *expand_lookup(void *context, const char *name);

/* Appends `text` with each ${NAME} replaced, once. "$${" gives "${", and any other "$" stays as typed.
 * An unknown name is an error. */
int expand(const char *text, expand_lookup *lookup, void *context, struct buffer *out, struct error *error);

/* Letters, digits and "_", with no digit first. */
bool is_variable_name(const char *name);

/* Given only to tasks that reserve memory, and to worlds of several tasks and services. */
#define MEMORY_VARIABLE "MUSTER_MEMORY"
#define LEADER_ADDRESS_VARIABLE "MUSTER_LEADER_ADDRESS"
#define PORT_VARIABLE "MUSTER_PORT"

/* The variable by which an attempt's stray descendants are known. Its value is the world's name. */
#define MARK_VARIABLE "MUSTER_MARK"

/* Names the state folder, for the commands that a workflow's tasks run. */
#define STATE_VARIABLE "MUSTER_STATE"

/* The variables that Muster gives to every task. */
enum task_variable {
    VARIABLE_JOB,
    VARIABLE_STEP,
    VARIABLE_INDEX,
    VARIABLE_ATTEMPT,
    VARIABLE_RANK,
    VARIABLE_SIZE,
    VARIABLE_LOCAL_RANK,
    VARIABLE_LOCAL_SIZE,
    VARIABLE_NODE_ID,
    VARIABLE_CORES,
    VARIABLE_COUNT
};

const char *task_variable_name(enum task_variable variable);
