/* The signals that end, suspend or concern a job, as a descriptor to read.
 * They are blocked and not handled, so that a task inherits the dispositions that Muster did. */
#pragma once

#include "runtime/base/error.h"

#include <stdbool.h>

/* Also blocks SIGPIPE and its like, so that the calls which would raise them fail instead. Returns -1 on
 * failure. */
int watch_signals(struct error *error);

/* Reads one. Gives 0 for one that was ignored when Muster started, and should stay so. */
int watch_next(int fd);

/* A descriptor that is readable when this process itself gets a SIGTERM, which it has blocked. */
int watch_termination(void);

/* Whether it asks a process to end. */
bool is_stop_signal(int signal);

/* After SIGTSTP: stops as the shell expects, and returns when continued. Where the kernel refuses to stop the
 * process, as in an orphaned process group, it returns at once. */
void watch_suspend(void);

/* If Ctrl-C was typed and `status` says so, dies of SIGINT: only then does a shell end the loop or script
 * that ran this. It still shows status 130. */
void watch_pass_on_interrupt(int status);
