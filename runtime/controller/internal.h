/* What the controller's files share.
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
    struct source *sources;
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

/* diary.c */
void diary_note(struct controller *controller, const struct message *entry);
/* Call before anything that follows from the noted entries can leave the process. */
void diary_flush(struct controller *controller);
/* For a new instance, and after a replay. */
void diary_start(struct controller *controller);
void diary_resume(struct controller *controller);
/* Around each commit. The first fills its message. */
void diary_commit(struct controller *controller, struct message *commit);
void diary_committed(struct controller *controller);

/* recovery.c */
void snapshot_write(struct controller *controller, struct buffer *out);
int recover(struct controller *controller, struct error *error);
void recovery_node_is_back(struct agent_peer *peer);

/* commits.c */
void commits_start(struct controller *controller);
void commits_stop(struct controller *controller);
/* Has a commit follow, in a moment or at once. */
void commit_soon(struct controller *controller);
void commit_now(struct controller *controller);
/* Takes the tail of its message. */
void commit_then(struct controller *controller, struct sequel sequel);
/* Sends the answer once all so far is on disk, unless nothing can be written. Takes the tail. */
void commit_and_answer(struct client *client, struct message *answer);
/* Sends a SEQUEL_ANSWER's message now. */
void sequel_answer(const struct controller *controller, struct sequel *sequel);
void records_add(struct charge *charge, struct message *record);
/* Sends the store a request, after every record so far. Takes the tail. */
void store_ask(struct controller *controller, struct message *request);

/* orders.c */
void orders_carry_out(struct controller *controller, struct order *order);
bool orders_replay(struct controller *controller, const struct message *entry);
/* To the one peer, or with NULL to every node of the attempt. */
void orders_send_start(struct controller *controller, const struct attempt *attempt, struct agent_peer *only);
/* To each node on which it has not ended. Takes the tail. */
void orders_send(struct controller *controller, const struct attempt *attempt, struct message *message);
void orders_end_part(struct controller *controller, struct attempt *attempt, struct node *node,
                     const struct message *report, struct order *abandon);
/* Has the node give them back, if there are any. */
void orders_recall_followers(const struct controller *controller);

/* chronicle.c */
void chronicle_launch(struct charge *charge);
void chronicle_arrival(const struct agent_peer *peer);
void chronicle_departure(const struct agent_peer *peer, bool was_lost);
void chronicle_start(struct charge *charge, const struct attempt *attempt);
void chronicle_end(struct charge *charge, const struct attempt *attempt, const struct buffer *figures);

/* nodes.c */
struct agent_peer *peer_create(struct controller *controller, struct node *node);
void peer_destroy(struct agent_peer *peer);
struct agent_peer *peer_find(const struct controller *controller, int64_t id);
struct agent_peer *peer_by_incarnation(const struct controller *controller, int64_t incarnation);
/* Takes the tail. Keeps the message for one that is not back yet. */
void peer_send(struct agent_peer *peer, struct message *message);
void peer_welcome(struct agent_peer *peer, bool answers_termination);
void peer_lose(struct agent_peer *peer, int signal);
void peer_dismiss(struct agent_peer *peer);
void peer_terminated(struct agent_peer *peer);
void peer_drain(const struct agent_peer *peer);
void nodes_prepare_dismissals(struct controller *controller);
/* For a job that is being killed, and must not wait out a silent node. */
void nodes_hurry(const struct controller *controller);
void peer_await_clearing(struct agent_peer *peer);
void nodes_farewell(struct controller *controller, int64_t incarnation);
bool nodes_apply(struct controller *controller, const struct message *entry);
void nodes_send_roster(struct client *client);

/* joining.c */
void joining_consider(struct client *client, struct message *join);
/* The holder of an id has answered, or has been lost. */
void joining_review_rivals(struct agent_peer *peer, bool has_answered);
void joining_await_first_nodes(struct controller *controller);
void joining_fail(struct controller *controller, const struct strings *reasons);

/* agents.c */
void agents_listen(struct agent_peer *peer, struct link *link);
bool agents_apply_report(struct controller *controller, const struct message *report);

/* worlds.c */
void worlds_hear(struct agent_peer *peer, struct message *message);
void worlds_forget(struct controller *controller, int64_t serial);
void worlds_destroy(struct controller *controller);
/* NULL unless the attempt is a slice of a larger world. */
const struct slice_plan *worlds_slice(const struct controller *controller, const struct attempt *attempt);
/* The model's number for a task that an agent knows by its rank in the whole world. */
int worlds_own_rank(const struct controller *controller, const struct attempt *attempt, int rank);
/* From a slice's command. */
void worlds_hear_from_afar(struct charge *charge, struct message *message);

/* polls.c */
void polls_hear(const struct agent_peer *peer, const struct message *answer);
/* For a node that will never answer. */
void polls_pass_over(const struct agent_peer *peer);
void polls_destroy(struct controller *controller);

/* accounts.c */
/* `reported` is NULL for a lost part. For the last part, `figures` is not NULL, and gets the whole attempt's.
 */
void accounts_end_part(struct controller *controller, const struct attempt *attempt,
                       const struct buffer *reported, struct buffer *figures);
/* Answers a MESSAGE_LIVE_USAGE. */
void accounts_survey(const struct client *client, const struct charge *charge);
void accounts_transfer(struct wire *wire, struct controller *controller);
void accounts_destroy(struct controller *controller);

/* resizes.c */
void resizes_serve(const struct client *client, const struct message *request);
void resizes_hear(struct agent_peer *peer, const struct message *request);
bool resizes_apply(struct controller *controller, const struct message *entry);
/* `failure` is NULL for one that the model has granted. */
void resizes_conclude(struct controller *controller, int64_t token, const char *failure);
/* To the one peer, or with NULL to every node of the attempt. */
void resizes_refit(struct controller *controller, const struct attempt *attempt, struct agent_peer *only);
/* Call once the model has no more orders. */
void resizes_confirm(struct controller *controller);
/* Once the controller is no longer behind. */
void resizes_take_up_deferred(struct controller *controller);
void resizes_forget_client(const struct client *client);
void resizes_destroy(struct controller *controller);

/* configure.c */
void configure_serve(struct client *client, struct message *request);

/* meetings.c */
void meetings_serve(struct client *client, struct message *message);
void meetings_leave(struct attendee *attendee);

/* tickets.c */
const struct ticket *tickets_find(const struct controller *controller, const char *name);
/* Whether its holder may come in: for the first time, or again after a crash. */
int tickets_check(const struct controller *controller, const char *name, bool has_joined,
                  struct error *error);
/* Whether another can be issued, and would be of use. */
int tickets_check_usable(const struct controller *controller, struct error *error);
void tickets_issue(struct controller *controller, char *name, char *group, int64_t expires);
/* Also drains its nodes. */
void tickets_revoke(struct controller *controller, const char *name);
void tickets_remove(struct controller *controller, const char *name);
bool peer_has_ticket(const struct agent_peer *peer, const char *name);
void tickets_serve(struct client *client, struct message *request);
bool tickets_apply(struct controller *controller, const struct message *entry);
void tickets_transfer(struct wire *wire, struct controller *controller);
void tickets_destroy(struct controller *controller);

/* burst_life.c */
struct burst *bursts_find(const struct controller *controller, int64_t token);
void bursts_stored(struct controller *controller, int64_t token);
/* Tells the command that asked for it, if one waits. `failure` is NULL for a success. */
void bursts_answer(struct controller *controller, struct burst *burst, const char *failure);
void bursts_note_node(struct controller *controller, const struct node *node);
bool bursts_apply(struct controller *controller, const struct message *entry);
void bursts_transfer(struct wire *wire, struct controller *controller);
void bursts_destroy(struct controller *controller);

/* burst_sources.c */
/* Has the bursts reviewed in a moment, if there may be anything to do. */
void bursts_keep_watch(struct controller *controller);
void bursts_serve(struct client *client, const struct message *request);
/* Adds a line for each request that waits, and for each provider that fails. */
void bursts_explain(const struct controller *controller, struct strings *lines);

/* visits.c */
struct visit *visit_find(const struct agent_peer *peer, int64_t job);
struct visit *visit_of(struct agent_peer *peer, struct charge *charge);
void visit_destroy(struct visit *visit);
/* To every node that knows the job. Takes the tail. */
void visits_send(const struct charge *charge, struct message *message);
void visit_output(struct agent_peer *peer, struct message *message);
void visit_credit(struct visit *visit);
/* Keeps an attached command that is suspended or stalled from holding up a cancel or a stop. */
void visits_watch_submitter(struct charge *charge);
void visit_input_wanted(struct agent_peer *peer, const struct message *message);
void visits_ask_for_input(struct charge *charge);
void visits_input(struct charge *charge, struct message *piece);

/* admission.c */
void admission_submit(struct client *client, struct message *request);
/* The store's answer to RECORD_CLAIM or RECORD_BEGIN. */
void admission_hear(struct charge *charge, struct message *answer);
/* Has the store begin it, or with no store launches it. */
void admission_begin(struct charge *charge);
bool admission_replay(struct controller *controller, const struct message *entry);
/* Whether that job is about to be resumed. */
bool admission_is_claiming(const struct controller *controller, int64_t job);
void admission_destroy(struct admission *admission);

/* charges.c */
struct charge *charge_create(struct controller *controller, int64_t token);
void charge_name(struct charge *charge, int64_t id);
void charge_destroy(struct charge *charge);
struct charge *charge_find(const struct controller *controller, int64_t id);
struct charge *charge_by_token(const struct controller *controller, int64_t token);
void charge_enact(const struct charge *charge, int type, int code);
bool charges_apply(struct controller *controller, const struct message *entry);
/* For a controller that is behind. A direct launch that it has as waiting may have run, read its input and
 * ended, and must not run again. */
void charges_stop_doubtful(struct controller *controller);
/* These reach an attached submitter, now or when it is back. The first takes the tail. */
void charge_send(struct charge *charge, struct message *message);
void charge_tell(struct charge *charge, const char *text);
void charges_tell(struct controller *controller, const char *text);
void charge_stop(struct charge *charge, int signal);
void charge_lose_store(struct charge *charge, const char *why);
/* Moves it towards its end, as far as it can go. May destroy it. */
void charge_review(struct charge *charge);
void charges_review(struct controller *controller);
/* While shutting down: once all jobs have ended, commands that are absent or suspended get a moment to hear
 * that. */
void charges_call_last(struct controller *controller);
bool charge_outcome_is_public(const struct charge *charge);

/* clients.c */
struct client *client_find(const struct controller *controller, int64_t number);
/* Returns its link, which no longer has a handler. */
struct link *client_dissolve(struct client *client);
void client_drop(struct client *client);
void clients_take_up_deferred(struct controller *controller);
void clients_destroy(struct controller *controller);

/* requests.c */
void request_serve(struct client *client, struct message *request);
