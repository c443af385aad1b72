/* Inside spawning: what a new process does before it runs its program. It shares its parent's memory until
 * then, so it allocates nothing, and reports in its `struct newborn`. */
#pragma once

#include <sched.h>

#include "runtime/agent/spawn.h"

/* Whether it leaves errno alone, which is its parent's too, so that the parent may run meanwhile. ASan does
 * not follow a process onto a stack of its own. */
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
#define NEWBORN_RUNS_ALONE 1
#else
#define NEWBORN_RUNS_ALONE 0
#endif

struct newborn {
    struct spawn spawn;
    cpu_set_t *mask;
    size_t mask_size;
    bool local_memory;
    char **shell_argv;
    char **spare_entry;
    pid_t parent;
    volatile pid_t in_shared_memory; /* the kernel clears it, for one that its parent does not wait for */
    const char *volatile failed_to;
    volatile int failure;
    char stack[]; /* likewise only for such a one */
};

#define FAILED_TO_ENTER "enter the folder for"

/* Takes a struct newborn. Returns, with a status to exit with, only if it could not run the program. */
int newborn_main(void *context);
