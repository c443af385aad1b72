/* One task's environment, working folder and arguments. */
#pragma once

#include "runtime/link/limits.h"
#include "runtime/model/expand.h"
#include "runtime/model/spec.h"
#include "runtime/model/start.h"
#include "runtime/wireup/wireup.h"

/* What all of an attempt's tasks have in common. */
struct attempt_facts {
    int64_t job_id;
    const struct job_spec *job;
    const struct step_spec *step;
    int64_t index;
    int number;
    int64_t node_id;
    int local_size;
    struct start_order order;
    struct world *world;
    const struct limit *limits; /* as in a spawn */
    int limit_count;
    char *hosts; /* of a batch step with several nodes, else NULL */
};

struct command {
    struct strings argv;
    const char
        *unshelled;   /* the script whose words `argv` is; if they cannot start, the shell should say why */
    char *workdir;    /* absolute */
    char **env;       /* borrows from the lists below and from the job, and has a spare place */
    const char *path; /* where to look for the program */

    struct strings chosen;   /* the program's own entries and its GPUs, which override all others */
    struct strings provided; /* Muster's entries */
};

/* Once for each job: turns its submitter's environment and its parameters into what its tasks inherit.
 * `is_away` says that this is not the submitter's machine. */
void command_prepare_job(struct job_spec *job, bool is_away);

/* How many tasks' reservations each of its processes has: a batch script has all of its node's. */
int command_shares(const struct attempt_facts *facts);

/* Fills a zeroed command, which the caller clears even on failure. Makes a workflow's missing workdir. */
int command_build(struct command *command, const struct attempt_facts *facts, int rank, struct error *error);
/* The same for another script or argv, such as a service's "ready" command, which sees what rank 0 does. */
int command_build_aside(struct command *command, const struct attempt_facts *facts,
                        const struct program_spec *what, struct error *error);
/* A path with ${NAME} in it, as the task sees it: absolute and to free, or NULL. */
char *command_path(struct command *command, const struct attempt_facts *facts, const char *path,
                   struct error *error);
void command_clear(struct command *command);
