/* Measures what one node's tasks use, watches their memory, and rebinds them.
 * A meter has a tally for each attempt, and a tally has a gauge for each task. A gauge covers the task's
 * descendants, also once they are orphans. docs/accounting.md defines the figures. */
#pragma once

#include <hwloc.h>
#include <sys/types.h>

#include "runtime/base/loop.h"
#include "runtime/link/usage.h"

/* Stands for an attempt's orphans that cannot be traced to one of its tasks. They have no limit. */
#define LOOSE_TASK (-1)
#define MOST_DOORS 2

struct meter;
struct tally;
struct gauge;

/* Each gets a tally's `owner`. Neither may open or close a tally. */
struct meter_handler {
    /* Once for a task that must end: it is beyond its limit, or the node's memory is running out. */
    void (*out_of_memory)(void *owner, int task, const char *why);
    /* The sum of what its tasks use beyond their reservations has changed materially. */
    void (*excess_changed)(void *owner, int64_t excess_bytes);
};

/* Starts with GATHERER_AUTO, and makes no system call. `watch` is from children_watch(). Any cgroups are made
 * in one called `name`, which cgroups_remove() takes if this process is killed. */
struct meter *meter_create(struct event_base *base, int watch, const char *name,
                           const struct meter_handler *handler);
/* After every tally is closed. Takes NULL. */
void meter_destroy(struct meter *meter);

/* Returns -1, and says why, if this user cannot use the gatherer here. */
int meter_probe(struct meter *meter, enum gatherer gatherer, struct error *error);
/* Applies to running attempts too. Changes nothing if the gatherer is unavailable. */
int meter_configure(struct meter *meter, enum gatherer gatherer, int64_t interval_ms, struct error *error);

/* For a child of this process that is no task, and so is charged to none. */
void meter_ignore(struct meter *meter, pid_t pid);

struct ending {
    pid_t pid;
    int status;
    const char *out_of_memory; /* why, for a task that ran out of it, else NULL; lasts as long as its tally */
};

/* Reaps one child that has ended, if there is one. All must be reaped this way while tallies are open.
 * `likely` is a child that is thought to have ended, which saves a system call, or 0. */
bool meter_reap(struct meter *meter, pid_t likely, struct ending *ending);

/* `mark` is the NAME=VALUE entry that the attempt's processes have in their environment. */
struct tally *tally_open(struct meter *meter, const char *mark, void *owner);
/* Takes NULL. */
void tally_close(struct tally *tally);

/* For an orphan that the caller knows to be the attempt's. The meter finds most by itself. */
void tally_adopt(struct tally *tally, pid_t pid);

/* For each task, running or yet to start; 0 for none. */
void tally_set_memory(struct tally *tally, int64_t reserved_bytes, int64_t limit_bytes);

/* Takes a sample if anything of it runs. No figure but `memory_bytes` is ever less than it was. */
struct usage tally_read(struct tally *tally);

/* Sends SIGKILL to a task and its descendants. */
void tally_kill_task(struct tally *tally, int task);

/* Binds every thread of each task and its descendants to what `cpus_of` gives, which is also asked about
 * LOOSE_TASK; NULL stands for this process's own CPUs. On failure, all that could be bound are. */
int tally_rebind(struct tally *tally, hwloc_const_cpuset_t (*cpus_of)(void *context, int task), void *context,
                 struct error *error);

/* Call just before starting a task. Returns a gauge that the tally owns. `doors` gets descriptors, or -1, to
 * which the new process must write "0" before it runs its program. If there are any, it must not share this
 * process's memory other than by vfork: the kernel's OOM killer would take both. */
struct gauge *gauge_prepare(struct tally *tally, int task, int doors[MOST_DOORS]);
/* Call just after, with the process that leads the task's process group, or 0 if it could not start. */
void gauge_start(struct gauge *gauge, pid_t pid);
