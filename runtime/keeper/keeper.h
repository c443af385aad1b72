/* Stands behind a child that runs tasks. The keeper is the process that the shell started: it takes the
 * signals and gives the exit status. Whichever of the two is killed, the other ends every task. */
#pragma once

#include "runtime/base/scratch.h"

/* What becomes of a stdin that is a terminal. Any other is simply inherited. */
enum typing {
    TYPING_UNUSED,
    TYPING_LINES, /* the child gets a pipe, with what is typed */
    TYPING_KEYS,  /* the same, with the terminal in raw mode */
};

struct keeper_ward {
    /* Readable for each signal that the keeper gets, and when the keeper ends. Ctrl-Z arrives as
     * SIGSTOP, and is followed by SIGCONT. */
    int signals;
    const struct scratch *scratch;
};

/* Runs `main` in a child with a session of its own, where every signal that the keeper takes is blocked.
 * Returns, in both processes, the status to exit with. */
int keeper_run(int (*main)(void *context, const struct keeper_ward *ward), void *context, enum typing typing);

#define KEEPER_GONE (-1)

/* Reads a ward's `signals`: gives a signal, 0 for none, or KEEPER_GONE. */
int keeper_next_signal(int fd);
