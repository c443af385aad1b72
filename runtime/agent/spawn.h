/* Starts one process, without copying this one, in a process group of its own. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "runtime/base/error.h"
#include "runtime/link/limits.h"
#include "runtime/topology/layout.h"

#define NOT_FOUND 127
#define NOT_RUNNABLE 126

struct spawn {
    char *const *argv;
    char **env;
    const char *path;      /* where to look for a program with no "/" in its name */
    bool searches_workdir; /* after `path`, as mpirun does */
    /* As bash would run it: the file's path goes into `env`, which has a spare place, as "_", and a file with
     * no "#!" line is left to the caller. */
    bool as_bash;
    const char *workdir;             /* NULL to stay */
    int stdio[3];                    /* each above 2, or its own number */
    bool takes_terminal;             /* its stdout is a terminal, which it controls in a new session */
    const struct placed_task *place; /* NULL for unbound */
    const struct limit *limits;      /* to set; `limit_count` of them */
    int limit_count;
    const int *doors; /* into its cgroups; `door_count` of them, as gauge_prepare() describes */
    int door_count;
};

/* Returns the process id, or minus the status that a shell would give: 127 if the program was not found,
 * else 126. The process is killed if the calling thread dies. */
pid_t spawn_process(const struct spawn *spawn, struct error *error);

struct newborn;

/* The same without waiting for the program to be loaded, which is most of the time that spawning takes. All
 * that `spawn` points to must last until the process has ended or has left. Returns NULL if this cannot be
 * done. */
struct newborn *spawn_ahead(const struct spawn *spawn, pid_t *pid);
/* Whether it has got as far as running its program, or has been killed. */
bool newborn_has_left(const struct newborn *newborn);
/* Once it has ended: 0, or why it could not run its program, with 126 or 127. */
int newborn_failure(const struct newborn *newborn, struct error *error);
void newborn_destroy(struct newborn *newborn);
