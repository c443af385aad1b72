/* Starts one process, with vfork, in a process group of its own. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "runtime/base/error.h"
#include "runtime/topology/layout.h"

struct spawn {
    char *const *argv;
    char **env;
    const char *path;      /* where to look for a program with no "/" in its name */
    bool searches_workdir; /* after `path`, as mpirun does */
    /* As bash would run it: the file's path goes into `env`, which has a spare place, as "_", and a file with
     * no
     * "#!" line is left to the caller. */
    bool as_bash;
    const char *workdir;             /* NULL to stay */
    int stdio[3];                    /* each above 2, or its own number */
    bool takes_terminal;             /* its stdout is a terminal, which it controls in a new session */
    const struct placed_task *place; /* NULL for unbound */
    const struct rlimit *file_limit; /* NULL to inherit */
};

/* Returns the process id, or minus the status that a shell would give: 127 if the program was not found,
 * else 126. The process is killed if the calling thread dies. */
pid_t spawn_process(const struct spawn *spawn, struct error *error);
