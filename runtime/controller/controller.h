/* Feeds what commands and agents say to the model, records it, and carries out the model's orders. */
#pragma once

#include "runtime/link/link.h"
#include "runtime/model/node_facts.h"
#include "runtime/model/settings.h"
#include "runtime/providers/burst.h"
#include "runtime/store/journal.h"

struct controller;

/* What a controller needs of the process around it. Any may be NULL. */
struct controller_hooks {
    /* These three are the tree's: see root.h. */
    void (*enlist)(void *context, struct link *link, const char *group);
    struct link *(*parent)(void *context, const struct link *link);
    void (*retime)(void *context, const struct timing *timing);

    /* Kills what a job's last run has left on this machine, and returns how many processes that was. */
    int (*sweep)(void *context, int64_t job);
    /* It has shut down, and told its nodes to leave. */
    void (*ended)(void *context, bool never_started);
    /* Has a provider asked, and controller_errand_done() called later. Without it there are no bursts. */
    void (*errand)(void *context, enum burst_verb verb, const struct burst_order *order, int64_t token);
    /* For what no command may be there to hear. `is_leak` says that an allocation is left behind. */
    void (*log)(void *context, const char *text, bool is_leak);
};

enum recovery {
    RECOVERY_RESTART,  /* its keeper has restarted it */
    RECOVERY_ADOPTION, /* under a new keeper, so some jobs may have had other owners meanwhile */
    RECOVERY_BEHIND,   /* likewise, and from the journal's copy, which may lack the last moments */
};

struct controller_setup {
    const struct settings *settings; /* unless the journal has its own */
    int64_t first_nodes;             /* jobs wait until the ids below this have all joined */
    bool may_grow;
    const struct strings *addresses; /* at which nodes can join, or NULL */
    const char *ticket_folder;       /* private, and shared with the nodes of a batch system */

    struct link *store;        /* taken; NULL to store nothing */
    struct journal *journal;   /* borrowed; NULL if it is never restarted */
    bool copies_journal;       /* to the store */
    const struct buffer *past; /* what the journal held; empty or NULL for a new instance */
    enum recovery recovery;

    struct controller_hooks hooks;
    void *context;
};

/* Fails only if `past` makes no sense. */
struct controller *controller_create(struct event_base *base, const struct controller_setup *setup,
                                     struct error *error);
/* Waits for its last messages to leave. Takes NULL. */
void controller_destroy(struct controller *controller);

/* Takes a link from a command or a node, whose first message says which. `ticket` is as in root.h. */
void controller_accept(struct controller *controller, struct link *link, const char *ticket);

/* For an agent in the same process. Takes the link, and the contents of `facts`. */
void controller_add_node(struct controller *controller, struct link *link, struct node_facts *facts);

/* Takes no more jobs, stops those that it has as EVENT_STOP_JOB does (not with 0), and ends with the last. */
void controller_shut_down(struct controller *controller, int signal);
/* No command that was attached before a crash will come back. */
void controller_expect_nobody(struct controller *controller);

/* As root_handler's. */
const char *controller_ticket_key(const struct controller *controller, const char *name);

void controller_errand_done(struct controller *controller, int64_t token, enum burst_result result,
                            const char *text);
