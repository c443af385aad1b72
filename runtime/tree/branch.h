/* A node's end of the tree, or a distant command's: holds a session with the root, by way of a parent if it
 * is given one, and carries its children's sessions. Nothing here blocks. */
#pragma once

#include "runtime/link/contact.h"
#include "runtime/link/link.h"

struct branch;

enum setback {
    SETBACK_UNREACHED, /* no address answered */
    SETBACK_GONE,      /* the root's own machine says that nothing listens there any more */
    SETBACK_REFUSED,   /* a root answered, and the key, the credential or the version will not do */
};

/* Neither may destroy the branch. */
struct branch_handler {
    /* A session has begun: the callee owns the link. It closes when the root has ended the session or does
     * not know it, as after a restart. Once the link is destroyed, the branch opens another. */
    void (*opened)(void *context, struct link *link);
    /* A round of every way to the root has failed, with a session or without. `why` lists what was tried.
     * The branch goes on trying. */
    void (*setback)(void *context, enum setback setback, const char *why);
};

/* Optional, before forking many nodes: does the set-up that they can share. */
void branch_prepare(void);

/* Copies `contact`. A branch that `takes_children` listens for them, on loopback alone if that is how it
 * reached the root, and not at all over a local socket. */
struct branch *branch_create(struct event_base *base, const struct contact *contact, bool takes_children,
                             const struct branch_handler *handler, void *context);
/* Its link must have been destroyed. Gives that link's last messages a moment to arrive. Takes NULL. */
void branch_destroy(struct branch *branch);

/* When the root was last heard, by now_ms(); at first, when the branch was made. */
int64_t branch_heard_ms(const struct branch *branch);

/* The two IP addresses of the connection on which the session began, or "" over a local socket. */
const char *branch_own_address(const struct branch *branch);
const char *branch_root_address(const struct branch *branch);
