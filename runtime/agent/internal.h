/* What the agent's files share. */
#pragma once

#include <uthash.h>

#include "runtime/agent/agent.h"
#include "runtime/agent/command.h"
#include "runtime/agent/files.h"
#include "runtime/agent/input.h"
#include "runtime/agent/output.h"
#include "runtime/agent/reserve.h"
#include "runtime/agent/spawn.h"
#include "runtime/link/protocol.h"
#include "runtime/meter/meter.h"
#include "runtime/model/fault.h"
#include "runtime/model/resize.h"

struct known_step {
    int number;
    struct step_spec spec;
    UT_hash_handle hh;
};

struct known_job {
    int64_t id;
    struct job_spec spec; /* with no steps of its own */
    struct known_step *steps;
    struct file_users file_users;
    struct output *output;
    struct limit limits[LIMIT_COUNT];
    int limit_count;
    int attempt_count;
    bool is_forgotten; /* so it goes with its last attempt */
    bool suspended;    /* by Ctrl-Z, so no task starts */
    UT_hash_handle hh;
};

struct task {
    pid_t pid; /* and its process group, which may outlive it; 0 if it never started */
    bool alive;

    struct offspring *offspring; /* its world, if it was spawned and has not ended */
};

/* This node's part of an attempt. It ends when its tasks, their descendants and their output all have. */
struct local_attempt {
    struct agent *agent;
    struct known_job *job;
    int64_t serial;
    int step_number;
    struct attempt_facts facts;

    int node_count;
    int position;    /* this node's among those */
    bool has_opened; /* see company.c */
    bool awaits_opening;
    bool stands_by; /* for the guests of a batch script on another node, until it is killed */
    bool is_over;   /* here, but it stays for its other nodes' sake until it is retired */
    bool is_retired;
    bool was_resized;
    bool is_eventful; /* it has reported something other than a task's success */

    struct task *tasks; /* by number: the first world's ranks, and then each spawned world's */
    size_t task_count;
    size_t unstarted; /* the first that has yet to be started */
    struct offspring *offspring;
    int live_tasks;
    struct stream **streams;
    size_t stream_count;
    int open_streams;
    struct open_files files;
    int first_files[2];  /* the stdout and stderr files of its first task, which spawned ones share */
    struct probe *probe; /* while a service is not ready */
    struct input *input; /* NULL unless its tasks are fed */
    struct child *children;
    struct pmix_asker *pmix_askers;

    int signal;              /* what its process groups are being sent to end them, or 0 */
    struct idset signalled;  /* the groups and latecomers that have had it */
    struct idset felled;     /* the groups whose task it has killed */
    int64_t pressed_ms;      /* when it was first sent */
    bool lingering;          /* its tasks have ended, and what they left has a moment to finish */
    bool deserted;           /* its tasks and all their descendants have gone */
    bool saw_strangers;      /* the agent had a child that may be its descendant, but could not claim it */
    struct event *next_move; /* more tasks to start, the end of lingering, or the end of the grace */
    struct event *timeout;
    struct event *doubt;
    struct fault *doubted; /* tasks' ends that are held back, in order */
    size_t doubted_count;
    int64_t started_ms;

    struct tally *tally; /* until it is over */
    struct usage usage;  /* as last read */

    UT_hash_handle hh;
};

enum child_role {
    CHILD_TASK,
    CHILD_STRAY, /* a descendant whose parent has gone */
    CHILD_SERVER,
    CHILD_PROBE,
};

struct child {
    pid_t pid;
    enum child_role role;
    int rank;
    struct local_attempt *attempt;
    UT_hash_handle hh;
    struct child *prev, *next; /* in its attempt */
};

/* Whoever waits for the answer to a task's request. `failure` is NULL if it was granted. */
struct resize_asker {
    void (*answer)(void *context, const struct message *answer); /* the controller's */
    void *context;
    int64_t token; /* 0 unless it waits */
    struct resize_asker *prev, *next;
};

struct agent {
    struct event_base *base;
    struct link *link;
    int64_t node_id;
    enum whereabouts whereabouts;
    bool is_leaving;
    struct wireup *wireup;
    struct known_job *jobs;
    struct local_attempt *attempts; /* by serial */
    struct reserve *reserve;

    struct child *children; /* by pid */
    int watch;
    struct event *child_ended;
    struct meter *meter;

    struct starter *starters;          /* tasks that may not have got to their programs yet */
    char *last_program;                /* the last that was seen to start, or NULL */
    const struct step_spec *last_step; /* and its step, which may have gone */

    int null_fd;
    int umask; /* its own */
    const struct scratch *scratch;
    char *folder; /* its own working folder */
    struct pipes pipes;

    struct event *listener; /* for its tasks */
    char *address;
    struct caller *callers;
    struct resize_asker *askers;
    char *rebind_failure; /* the first since the controller last asked, or NULL */
};

/* accounting.c */
void accounting_start(struct agent *agent, const struct scratch *scratch);
/* As a MESSAGE_WELCOME says. A node that lacks the gatherer takes the best that it has. */
void accounting_configure(struct agent *agent, const struct message *welcome);
void accounting_answer_poll(struct agent *agent, const struct message *question);
/* Before its first task starts. */
void accounting_begin(struct local_attempt *attempt);
/* Takes its final figures. Safe to repeat. */
void accounting_end(struct local_attempt *attempt);
/* For a task that has been reaped: if it ran out of memory, makes `fault` say so. */
void accounting_explain_end(const struct ending *ending, struct fault *fault);
/* Takes each rank's CPUs from `layout`, and binds all that runs before it returns. */
int attempt_rebind(struct local_attempt *attempt, const struct layout *layout, struct error *error);

/* agent.c */
/* After an attempt of this job has been freed. */
void agent_review(struct agent *agent, struct known_job *job);

/* attempt.c */
void attempt_begin(struct agent *agent, struct known_job *job, const struct step_spec *step,
                   const struct message *order);
/* Gives the followers back if nothing runs that they could follow. */
void attempt_review_reserve(const struct agent *agent);
/* They start once the loop next runs. */
void attempt_add_tasks(struct local_attempt *attempt, struct offspring *offspring, int count);
/* Starts what has yet to be started, unless something holds it back. */
void attempt_go_on(struct local_attempt *attempt);
/* Sets its timeout and its memory from its order's holding. */
void attempt_apply_holding(struct local_attempt *attempt);
void attempt_time_out(struct local_attempt *attempt, const char *detail);
/* Moves it towards its end, after something of it has gone. May free it. */
void attempt_review(struct local_attempt *attempt);
void attempt_free(struct local_attempt *attempt);

/* reporting.c */
extern const struct world_handler attempt_world_handler;
/* Adds its serial, and takes the tail. */
void attempt_report(struct local_attempt *attempt, struct message *message);
void attempt_report_fault(struct local_attempt *attempt, enum message_type type, const struct fault *fault);
/* Reports that Muster cannot serve it. */
void attempt_break(struct local_attempt *attempt, const char *why);
/* Reports it, unless the cause may lie outside the job. */
void attempt_task_reaped(struct local_attempt *attempt, const struct fault *fault);
void attempt_task_ended(struct local_attempt *attempt, const struct fault *fault);

/* signalling.c */
/* Passes a signal on to its tasks, without ending it. */
void attempt_signal(const struct local_attempt *attempt, int signal);
/* Ends it with this signal, and with SIGKILL after its step's grace. May free it. */
void attempt_kill(struct local_attempt *attempt, int signal);
/* Ends it at once, if need be, and has it freed. */
void attempt_retire(struct local_attempt *attempt);
/* Sends this to all its processes, and to those that are found later. No more tasks start. */
void attempt_press_with(struct local_attempt *attempt, int signal);
/* Once its tasks have ended: finds what they left, and signals that if it is being ended. Returns whether any
 * remain. */
bool attempt_deal_with_strays(struct local_attempt *attempt);

/* company.c */
/* On each node, a batch step is a world of one task, which only the first starts. */
void company_keep_own_task(struct layout *layout, int position);
int company_find_place(struct local_attempt *attempt, struct error *error);
/* Enters the attempt's first fence, unless it has. */
void company_open(struct local_attempt *attempt);
void company_fence(void *context, const char *data, size_t length);
void company_send(const struct local_attempt *attempt, int position, enum topic topic, const char *data,
                  size_t length);
/* A MESSAGE_FENCE or MESSAGE_PEER. */
void company_hear(struct local_attempt *attempt, const struct message *message);

/* callers.c */
int callers_listen(struct agent *agent, struct error *error);
void callers_stop(struct agent *agent);

/* resizing.c */
/* Makes the attempt the request's target. `asker` must last until it is answered or withdrawn. */
void resizing_ask(struct local_attempt *attempt, struct resize *resize, struct resize_asker *asker);
/* Safe for one that does not wait. */
void resizing_withdraw(struct agent *agent, struct resize_asker *asker);
/* The world handler's `resize`. */
void resizing_ask_by_pmix(void *context, int task, struct size_request *request, int64_t ticket);
/* Withdraws what a program that has gone from this task asked by PMIx, or any task's for NO_RANK. */
void resizing_withdraw_task(struct local_attempt *attempt, int task);
void resizing_answered(struct agent *agent, const struct message *answer);
void resizing_refit(struct local_attempt *attempt, const struct message *order);

/* offspring.c */
/* Every CPU that the attempt has on this node, to free, or NULL if it is unbound. */
hwloc_cpuset_t attempt_cpus(const struct start_order *order);
struct world *offspring_spawn(void *context, struct spawn_request *request, struct error *error);
/* The world of a task that has not ended, and its rank there. */
const struct attempt_facts *offspring_locate(const struct local_attempt *attempt, int task, int *rank);
/* A spawned world goes with its last task. */
void offspring_task_ended(struct local_attempt *attempt, int task);
void offspring_destroy(struct local_attempt *attempt, struct offspring *offspring);

/* task.c */
void task_start(struct local_attempt *attempt, int task);
/* For a task that has been reaped: if it never got to its program, makes `fault` say why, in `detail`. */
void task_explain_end(struct agent *agent, pid_t pid, struct fault *fault, struct error *detail);
/* Once every child has been reaped. */
void task_forget_starters(struct agent *agent);
int task_start_server(void *context, int fd, struct error *error);
int task_start_probe(struct local_attempt *attempt);
void task_start_guest(struct local_attempt *attempt, const struct buffer *orders);

/* service.c */
int service_choose_port(struct local_attempt *attempt, struct error *error);
/* Call once every task has been started. */
void service_begin(struct local_attempt *attempt);
void service_probe_ended(struct local_attempt *attempt, bool succeeded);
void service_stop_probing(struct local_attempt *attempt);

/* stdio.c */
struct task_stdio {
    int fds[3];
    bool is_own[3]; /* to be closed once the task has it */
};

/* Fills `stdio` with the task's ends. Call stdio_close() even on failure. */
int stdio_open(struct local_attempt *attempt, int rank, struct command *command, struct task_stdio *stdio,
               struct error *error);
void stdio_close(const struct task_stdio *stdio);
/* Returns the writing end of a new pipe, shown as `rank`'s descriptor `which`, or -1. */
int stdio_open_pipe(struct local_attempt *attempt, int rank, int which, struct error *error);
void stdio_resize(const struct local_attempt *attempt, struct window window);

/* reaper.c */
int reaper_start(struct agent *agent, struct error *error);
void reaper_stop(struct agent *agent);
void reaper_add(struct local_attempt *attempt, pid_t pid, enum child_role role, int rank);
/* Finds the attempt's strays among the agent's children, and adds them. */
void reaper_claim_strays(struct local_attempt *attempt);
