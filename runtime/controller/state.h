/* The state that the controller's files share.
 *
 * All that must survive a crash changes only by an entry, which enact() writes to the journal and then
 * applies. A new controller applies the same entries again, with nobody to send to, and so stands where the
 * old one fell. */
#pragma once

#include <uthash.h>
#include <utlist.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/controller/controller.h"
#include "runtime/link/application.h"
#include "runtime/link/logs.h"
#include "runtime/link/queue.h"
#include "runtime/link/records.h"
#include "runtime/link/slice.h"
#include "runtime/link/submission.h"
#include "runtime/link/ticket.h"
#include "runtime/model/model.h"

/* Reports, with `node` as their sender's id, MESSAGE_STOP, MESSAGE_CANCEL and MESSAGE_RESIZE are entries too.
 */
enum entry_type {
    ENTRY_SNAPSHOT = 200, /* the first, and only there */
    ENTRY_TICK,           /* value */
    ENTRY_BEHIND,         /* value: how many serials to pass over */
    ENTRY_CAUGHT_UP,      /* that is on disk, and every node is back or lost */
    ENTRY_ORDER,          /* tail: an order, and for ORDER_LOAD its failure and text */
    ENTRY_NODE,           /* tail: its node_facts, value: its offset or -1, number: the calendar_ms() */
    ENTRY_NODE_EVENT,     /* node, code: an enum event_kind */
    ENTRY_SUBMIT, /* job, serial, number: of its run, value: its window, tail: a submission and its history */
    ENTRY_LAUNCH, /* job, code: a signal that stops it at once, or 0 */
    ENTRY_RELEASE,   /* job: its submitter has gone */
    ENTRY_STORED,    /* job: its end is on disk */
    ENTRY_FORGET,    /* job */
    ENTRY_SETTINGS,  /* tail */
    ENTRY_TICKET,    /* tail */
    ENTRY_BURST,     /* tail */
    ENTRY_TOKEN,     /* serial: that request has been carried out */
    ENTRY_SHUT_DOWN, /* code: the signal for the jobs */
};

enum phase {
    PHASE_CLAIMING,  /* it has no id, or no history, and is not in the journal */
    PHASE_BEGINNING, /* its store is being made */
    PHASE_RUNNING,
    PHASE_FINISHED, /* its outcome is known, but a node that is not back yet may have more of its output */
    PHASE_STORING,
    PHASE_STORED,
    PHASE_ENDING, /* its store is being given up */
    PHASE_ENDED,  /* it stays only until its submitter has heard */
    PHASE_COUNT
};

/* A job, from its submission until nobody can ask this controller about it any more. */
struct charge {
    struct controller *controller;
    int64_t id;
    int64_t token;
    int64_t run;
    enum phase phase;
    bool is_attached;
    bool is_direct;
    bool is_released;
    int64_t window;
    struct idset chronicled_nodes; /* those that its store has been told of, and that have not left */

    struct job *job;           /* in the model, until it has finished */
    struct job_status outcome; /* from then on */
    char *store_failure;
    int stop_signal; /* that came before it ran, or after */

    struct admission *admission; /* while it is being claimed */
    struct buffer beginning;     /* until its store has had that */
    struct buffer replayed;      /* records that wait for the end of a replay */

    struct client *submitter; /* NULL once released, and after a crash until it is back */
    struct queue unheard;     /* what an attached one that is not back has missed */
    int notices;              /* failures that it has been told of */
    bool is_suspended;
    struct event *patience; /* with an attached command, once another has ended its job */
    int64_t last_taken;     /* how much output that had taken when last looked at, or -1 if it had all */
    bool is_deaf;           /* it took none for too long, and gets no more */
    int64_t input_asked;
    struct slice_plan slice; /* once it is needed */
    struct visit *visits;

    UT_hash_handle hh, by_token;
};

/* What one node has to do with one job. The numbers are places in that node's output for the job. */
struct visit {
    int64_t job;
    struct charge *charge;
    struct agent_peer *peer;
    bool is_briefed;
    struct idset steps; /* that it has been told about */
    int64_t received, marked, stored, taken, credited;
    int64_t input_wanted;
    UT_hash_handle hh;         /* in its peer */
    struct visit *prev, *next; /* in its charge */
};

/* One for each of the model's nodes. */
struct agent_peer {
    struct controller *controller;
    struct node *node;
    int64_t id;
    int64_t incarnation;
    int64_t joined_ms; /* as in a chronicle */
    int64_t offset;    /* as in an application */
    struct link *link; /* NULL if it is lost, or not back since a crash */
    bool is_absent;    /* it has not caught up since the crash */
    bool is_terminated;
    bool is_leaving;     /* it is drained, and waits only for a commit */
    struct queue unsent; /* while it is */
    int64_t applied;     /* the number of its last report */
    int64_t marked;      /* and of the last for which a commit is to tell it */
    struct visit *visits;
    struct event *timer;   /* to clear it once lost, or to answer its MESSAGE_TERMINATED */
    struct client *rivals; /* that want its id, and wait to see whether it answers */
    UT_hash_handle hh, by_incarnation;
};

/* A command, or a node that has yet to be let in. */
struct client {
    struct controller *controller;
    struct link *link;
    int64_t number;
    char *ticket;
    bool is_greeted;
    struct message deferred; /* a request that waits for the first nodes, or a MESSAGE_JOIN for its id */
    struct charge *charge;   /* that it has submitted */
    int64_t awaited_job;
    struct attendee *attendee; /* as a slice */
    struct agent_peer *rival;
    struct client *rival_prev, *rival_next;
    UT_hash_handle hh;
};

/* What is to happen once a commit is on disk. */
struct sequel {
    enum {
        SEQUEL_REPORTS, /* node, number */
        SEQUEL_OUTPUT,  /* node, job, number */
        SEQUEL_ANSWER,  /* number: the client's, or else node; message */
        SEQUEL_END,     /* job */
        SEQUEL_BURST,   /* number: its token */
        SEQUEL_LEAVE,   /* that drained node may go */
    } kind;
    int64_t incarnation;
    int64_t job;
    int64_t number;
    struct message message;
};

struct sequels {
    struct sequel *items;
    size_t count;
};

#define RECENT_TOKENS 64

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is only one
struct controller {
    struct event_base *base;
    struct controller_setup setup;
    struct model *model;
    struct event *decide;

    /* In the journal, beside the model, the peers and the charges: */
    struct token secret; /* makes worlds' names unguessable */
    struct settings settings;
    int64_t settings_version;
    int64_t next_node_id;
    struct idset dismissed; /* ids of drained nodes, which a crash may have kept from hearing so */
    int64_t last_job;       /* without a store */
    bool is_ready;
    bool is_behind; /* nodes may run attempts that it does not know */
    bool is_shutting_down;
    int shutdown_signal;
    int64_t recent_tokens[RECENT_TOKENS];
    int64_t token_count;
    struct ticket *tickets;
    size_t ticket_count;
    struct burst *bursts;
    int64_t burst_count; /* ever */
    struct subtotal *subtotals;
    bool has_resized; /* ever */

    struct agent_peer *peers, *incarnations;
    struct charge *charges, *tokens;
    struct client *clients;
    int64_t last_client;
    struct gathering *gatherings;
    struct meeting *meetings;
    struct poll *polls;
    struct resizing *resizings;
    struct event *reclaims_over;
    struct idset refitted; /* the nodes that have been told to, since that was last confirmed */
    struct burst_source *sources;
    struct event *burst_review;
    int64_t first_nodes_missing;
    struct strings launch_failure;
    struct event *patience; /* for the first nodes */
    bool has_ended;
    struct event *last_call;

    /* Recovery: */
    int64_t clock_offset;
    bool is_replaying;
    int64_t absent; /* nodes */
    bool awaits_commit;
    bool awaits_submitters;
    struct event *absence_over, *submitters_over;

    /* The journal: */
    struct buffer unwritten;
    struct buffer uncopied;
    bool copy_restarts;
    struct buffer compacted; /* a snapshot and all since, until the stores have caught up with it */
    size_t journal_size, snapshot_size;
    bool journal_is_broken;

    /* The store: */
    struct link *store;
    struct buffer batch;
    struct sequels next, committing;
    struct event *commit;
    bool is_committing;
    bool commit_is_set;
    bool commit_is_urgent;
    char *stall; /* why the store cannot write, or NULL */
};

/* controller.c */
/* Has the model's orders carried out once the messages in hand are dealt with. */
void controller_wake(struct controller *controller);
void controller_tick(struct controller *controller);
/* Writes the entry to the journal, and applies it. */
void enact(struct controller *controller, const struct message *entry);
/* Returns whether it made sense. */
bool entry_apply(struct controller *controller, const struct message *entry);
void controller_adopt_settings(struct controller *controller);
void controller_end_if_due(struct controller *controller);
