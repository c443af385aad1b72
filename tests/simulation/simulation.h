/* What the simulation's files share. The controller, its journal, the model, the uplinks and the inflows are
 * the product's. The loop, the clock, the network, the store, the agents and the commands are fakes, and
 * every choice that they make comes from the seed. */
#pragma once

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/agent/uplink.h"
#include "runtime/controller/state.h"

#define MOST_HOSTS 5
#define MOST_PLANS 5
#define MOST_STEPS 4
#define USUAL_INDICES 6
#define MOST_INDICES 30 /* of a step that may have followers */
#define MOST_JOBS 64
#define MOST_LIVES 128
#define NODE_TIMEOUT_MS 3000
#define VERDICT_SIZE 256
#define MEMORY_UNIT (INT64_C(1) << 30)
#define NODE_MEMORY (8 * MEMORY_UNIT)
#define POOL "tool"
/* A list's file is never on disk. Its name is this, and then how many lines it has. */
#define LIST_PREFIX "/simulated/"

/* One incarnation of a node. */
struct life {
    int number;
    int64_t incarnation;
    int cores;
    bool has_joined;
    bool is_written_off; /* some controller has lost or dismissed it */
};

/* What a user submits, once. */
struct plan {
    struct job_spec spec;
    int indices[MOST_STEPS]; /* how many, from 0 */
    size_t output_bytes;     /* the most in one message */
    int64_t input_pieces;
    bool is_attached;
    bool was_stopped;
    int64_t id;       /* as its command heard it */
    bool has_outcome; /* likewise */
    enum state outcome;
    int64_t shown[MOST_LIVES]; /* places in each one's output */
};

/* An attempt as it really went. */
struct deed {
    int64_t serial;
    int64_t job;
    int step;
    int64_t index;
    int number;
    int64_t pool; /* its size when the attempt was granted */
    bool is_follower;
    bool is_disowned;  /* the head died before it was on disk */
    bool is_condemned; /* a controller has told its nodes to retire it */
    int64_t granted_turn;
    int64_t stopped_turn; /* when a controller first meant to kill it, or INT64_MAX */
    int cores_sent;       /* for each task, in the last refit that a controller has sent; or 0 */
    int good_tasks;
    struct deed_part {
        struct life *life;
        bool has_started;
        int cores; /* in use now */
        struct holding holding;
        int64_t output_end;
    } parts[MOST_HOSTS];
    int part_count;
    struct deed *next;
};

/* A request to resize. */
struct petition {
    struct resize resize; /* but for its licences */
    struct wish licenses;
    int64_t asked_turn;
    int64_t answered_turn; /* or INT64_MAX */
    int64_t pool;          /* its largest size between those */
    bool was_queued, is_granted, is_withdrawn;
    struct petition *next;
};

/* A job id: what happened under it, and what the disk says of it. */
struct dossier {
    struct plan *plan;
    bool is_published;
    bool is_owned;
    bool is_forgotten; /* the head died before the journal's copy had it */
    bool was_ready[MOST_STEPS];
    struct result {
        int number;
        enum state state;
        int code;
    } results[MOST_STEPS][MOST_INDICES];
    int64_t stored[MOST_LIVES]; /* places in each one's output */
    bool has_outcome;
    enum state outcome;
};

/* What the seeds have met between them. */
enum sight {
    SIGHT_ATTEMPT,
    SIGHT_RETRY,
    SIGHT_FENCE,
    SIGHT_INPUT,
    SIGHT_FULL_WINDOW,
    SIGHT_LIST,
    SIGHT_JOB_DONE,
    SIGHT_CRASH,
    SIGHT_CRASH_IN_RECOVERY,
    SIGHT_CRASH_AT_SNAPSHOT,
    SIGHT_DISOWNED,
    SIGHT_NODE_LOST,
    SIGHT_STALL,
    SIGHT_RESIZE_GRANTED,
    SIGHT_RESIZE_REFUSED,
    SIGHT_RESIZE_QUEUED,
    SIGHT_RESIZE_WITHDRAWN,
    SIGHT_REFIT,
    SIGHT_MEASUREMENT,
    SIGHT_FOLLOWER,
    SIGHT_STOPPED_FOLLOWER,
    SIGHT_COUNT
};

struct simulation {
    uint64_t random;
    int64_t now_ms;
    int64_t turn; /* how many callbacks have run */
    bool traces;
    bool hides_attempts; /* the network empties the `serials` of each MESSAGE_JOIN */
    int64_t *sights;
    char *verdict; /* gets the promise that was broken */

    /* Drawn for each seed: */
    bool has_store, is_standing, may_grow, has_followers;
    int host_count;
    int64_t latency_ms, task_ms, failure_odds;
    int64_t resize_odds; /* against each move of a task */

    struct event_base *world;      /* runs the network and the troubles, and never stops */
    struct controller *controller; /* NULL while there is none */
    bool is_falling;               /* it has been killed within this callback */
    bool has_ended;
    bool has_stalled, was_told_to_end;
    bool was_killed; /* told to end with SIGKILL, which waits for no node's output */

    struct plan plans[MOST_PLANS];
    int plan_count;
    struct life lives[MOST_LIVES];
    int life_count;
    struct dossier dossiers[MOST_JOBS];
    struct deed *deeds;         /* the latest is first */
    struct petition *petitions; /* likewise */
};

extern struct simulation sim;

/* run.c */
void simulate(uint64_t seed);
/* From 0 to `limit` - 1. */
int64_t draw(int64_t limit);
bool one_in(int64_t odds);
/* Mostly up to `usual_ms`, and now and then far more. */
int64_t draw_delay(int64_t usual_ms);
PRINTF_LIKE(1, 2) void trace(const char *format, ...);
PRINTF_LIKE(1, 2) _Noreturn void violated(const char *format, ...);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : violated(__VA_ARGS__))

/* loop.c: a process is an event_base. */
struct event_base *process_create(void);
/* Its events have been freed, but for those from process_later(). */
void process_destroy(struct event_base *process);
void process_freeze(struct event_base *process, int64_t ms);
void process_later(struct event_base *process, int64_t ms, void (*action)(void *context), void *context);
/* A timer, for timer_set() and event_free(). */
struct event *process_timer(struct event_base *process, void (*action)(void *context), void *context);
/* Runs one callback, and returns its process; or NULL if nothing will ever happen again. */
struct event_base *processes_step(void);
/* Starts now_ms() again from nothing, as when the controller's machine boots. */
void clock_reboot(void);

/* network.c */
/* Where links to the controller start from. */
struct place {
    char name[16];
    int64_t silent_until_ms;
};
/* It reaches the first controller that is there when its first message arrives. */
struct link *network_dial(struct event_base *process, struct place *place);
/* For a controller and its store, which fall together. */
void network_pair(struct event_base *head, struct link **controller_end, struct event_base *thread,
                  struct link **store_end);
/* Loses what is under way, and the controller finds out first. */
void network_cut(const struct place *place);
/* Nothing passes for so long. A node's session does not outlast the node-timeout. */
void network_silence(struct place *place, int64_t ms);
/* Loses some of what the controller has sent, and all that it sent while falling. */
void network_lose_controller(void);
void network_destroy(void);

/* head.c */
void head_start(void);
void head_crash(enum recovery recovery);
/* The controller is to die at its next write to the journal, or its next snapshot. */
void head_doom(bool at_snapshot);
void head_hasten_snapshot(void);
void head_review(const struct event_base *process);
void head_destroy(void);

/* disk.c */
struct link *disk_open(struct event_base *head);
/* Loses all that is not committed. */
void disk_close(void);
void disk_fill(int64_t ms);
const struct buffer *disk_journal(void);
/* Of the attempts that the journal's copy has. */
int64_t disk_last_serial(void);
void disk_destroy(void);

/* hosts.c */
void hosts_start(void);
/* Each befalls some host. */
void host_die(void);
void host_freeze(void);
void host_partition(void);
void host_cut(void);
void host_terminate(void);
/* The network says that its owner has destroyed this link. */
void hosts_notice_closed(const struct link *link);
/* Returns whether some task was waiting for a lost node. */
bool hosts_time_out(void);
void hosts_check_drained(void);
void hosts_destroy(void);

/* worker.c: stands for an agent and its tasks. */
struct worker *worker_create(struct event_base *process, struct link *link, struct life *life,
                             const struct node_facts *facts);
bool worker_time_out(struct worker *worker);
bool worker_is_idle(const struct worker *worker);
void worker_destroy(struct worker *worker);

/* plans.c */
void plan_draw(struct plan *plan, int number);
struct plan *plan_named(const char *name);

/* users.c */
void user_submit(struct plan *plan);
void user_cancel(int64_t job, int step, const struct idset *indices);
void user_ask_about_job(void);
void user_interrupt(void);
void user_resize_pool(void);
void user_resize_work(void);
void user_resize_node(void);
void user_withdraw_resize(void);
void user_drain(void);
void user_shut_down(enum shutdown how);
void users_check_done(void);
void users_destroy(void);

/* petitions.c */
/* Draws the wishes for a resize that has only its target, and takes its indices. */
struct petition *petition_create(struct resize resize, struct message *request);
void petition_hear(struct petition *petition, const struct message *answer);
void petition_withdraw(struct petition *petition);
/* What an attempt may be using, if its step began with `first`: each licence from the moment that its grant
 * is heard until it is offered back. Raises `pool` to the largest that those may have come from. */
int64_t petitions_licenses(const struct deed *deed, int64_t first, int64_t *pool);
void petitions_watch_controller(void);
void petitions_disown(void);
void petitions_check_end(void);
void petitions_destroy(void);

/* truth.c */
struct life *life_create(int64_t incarnation, int cores);
struct life *life_find(int64_t incarnation);
struct dossier *dossier_of(int64_t job);
struct deed *deed_find(int64_t serial);
bool deed_has_lost_a_node(const struct deed *deed);
/* Notes the attempts that the controller has granted and the nodes that it has lost. */
/* Its node starts it before any controller knows. */
void truth_follow(const struct message *follower, struct life *life);
void truth_watch_controller(void);
/* A controller has started from the journal's copy, which knows attempts up to this one. */
void truth_disown(int64_t last_serial);
void truth_start(struct deed *deed, int position, const struct life *life, int cores);
/* As it is sent, and as a node obeys it. */
void truth_note_refit(const struct message *refit);
void truth_refit(struct deed *deed, int position, int cores);
void truth_check_licenses(const struct deed *new);
void truth_record(const struct message *record);
/* Moves a reader's place in a node's output over this message, which must come next. */
void truth_follow_output(int64_t *place, const struct message *output, const char *reader);
void truth_check_end(void);
void truth_destroy(void);
