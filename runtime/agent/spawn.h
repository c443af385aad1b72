/* Starts one process, with vfork, in a process group of its own. */
#pragma once

#include <hwloc.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "runtime/base/error.h"

struct spawn {
    char *const *argv;
    char *const *env;
    const char *path;                /* where to look for a program with no "/" in its name */
    const char *workdir;             /* NULL to stay */
    int stdio[3];                    /* each above 2, or its own number */
    hwloc_const_cpuset_t cpus;       /* NULL for unbound */
    const struct rlimit *file_limit; /* NULL to inherit */
};

/* Returns the process id, or minus the status that a shell would give: 127 if the program was not found,
 * else 126. The process is killed if the calling thread dies. */
pid_t spawn_process(const struct spawn *spawn, struct error *error);
