/* Starts musterd, which holds all that a command should not have to load. */
#pragma once

#include "runtime/link/link.h"

struct daemon {
    struct link *link; /* NULL until it is started */
    pid_t pid;         /* 0 for a link to a process that is not this one's */
};

/* `role` and `argument` (or NULL) are its command line. */
int daemon_start(struct daemon *daemon, struct event_base *base, char *role, char *argument,
                 struct error *error);

/* Closes the link, waits for the process, and returns its exit status; 0 if it was never started. */
int daemon_finish(struct daemon *daemon);
