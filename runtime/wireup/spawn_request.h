/* What MPI_Comm_spawn asks for, in whichever protocol it came. */
#pragma once

#include "runtime/model/spec.h"

/* For one request. PMIx counts a node's ranks in 16 bits. */
#define MOST_SPAWNED_TASKS 65535
#define SPAWN_REQUEST_LIMIT (4 << 20)

struct spawn_request {
    int task;                      /* the one that asks, by its number in the attempt */
    struct program_spec *programs; /* each has `argv`, `env`, `tasks`, and perhaps a `workdir` */
    size_t program_count;
};

int64_t spawn_request_tasks(const struct spawn_request *request);
int spawn_request_check(const struct spawn_request *request, struct error *error);
/* Transfers the programs. */
void spawn_request_transfer(struct wire *wire, struct spawn_request *request);
void spawn_request_clear(struct spawn_request *request);

/* Takes a NAME=VALUE entry from a client, unless it describes the client's own world. */
void spawn_program_set_variable(struct program_spec *program, const char *entry);
/* Adds the variables of `env` that it does not set, and makes its workdir absolute, starting from `folder`.
 */
void spawn_program_inherit(struct program_spec *program, const struct strings *env, const char *folder);
