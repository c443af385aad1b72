/* A command that stays with its job: submits it, shows its output and its end, and passes on signals. */
#pragma once

#include "runtime/link/link.h"
#include "runtime/link/submission.h"

/* The instance, or this process's keeper, went before the job's end. */
#define ATTACH_LOST (-1)

/* Where a command's signals come from. */
struct signal_source {
    int fd;
    int (*next)(int fd); /* watch_next() or keeper_next_signal() */
};

/* Also hears all that the controller says. It may answer over `*link`, unless that is NULL, until the job has
 * ended. */
struct companion {
    void (*hear)(void *context, struct message *message, struct link *const *link);
    void *context;
};

struct attach_options {
    bool quiet;        /* no notices */
    const char *state; /* as the commands that are suggested must give it, or NULL */
    struct signal_source signals;

    /* Gives a link to the controller, which stays the caller's, or NULL while there is none. Called at first,
     * and whenever that link has closed. */
    struct link *(*dial)(void *context, bool again);
    void *context;
    int64_t patience_ms;        /* for an instance that is not there */
    struct companion companion; /* or zeroed */
    /* With patience, after a dial in vain: whether the instance may yet be adopted. */
    bool (*may_return)(void *context);
};

/* Runs the loop until the job has ended or, for one that is not attached, has been accepted. Returns the exit
 * status. */
int attach_run(struct event_base *base, struct submission *submission, const struct attach_options *options);
