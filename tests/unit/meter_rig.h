/* A meter with real tasks, each a meter_subject, and what an agent would do around it. */
#pragma once

#include "runtime/meter/meter.h"

#define MB (INT64_C(1) << 20)

struct trial {
    struct tally *tally;
    char *mark;
    int tasks;
    int excess_reports;
    int64_t excess_bytes;
    int named_task;
    char *named_why; /* from the handler, which kills the task */
};

struct rig {
    struct event_base *base;
    struct meter *meter;
    char *name;
    int watch;
    int orders[2], answers[2];
    int file; /* the tasks' descriptor 3 */
    bool file_is_on_disk;
    struct trial trials[2];
    int endings;
    int failures;
    int out_of_memory_endings;
};

struct saying {
    int64_t pid;
    int64_t cpu_us;
};

extern struct rig rig;

/* Opens what a user without privileges might not reach. */
void rig_prepare(void);
int rig_set_up(void **state);
/* Fails if a cgroup is left. */
int rig_tear_down(void **state);

/* Returns false if the gatherer is unavailable. */
bool rig_use(enum gatherer gatherer, int64_t interval_ms);
/* Opens the trial the first time. */
struct trial *rig_trial(int number);
/* Starts a task by vfork, as the agent does. */
pid_t rig_start(struct trial *trial, const char *script);

/* Runs the loop once and reaps. Fails the test once it has taken too long. */
void rig_turn(void);
#define RIG_UNTIL(condition) \
    while (!(condition))     \
    rig_turn()
/* Waits for one "say". */
struct saying rig_hear(void);
/* Ends that many "wait"s. */
void rig_release(int count);
/* Waits until no descendant is left. */
void rig_finish(void);
