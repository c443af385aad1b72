/* What the meter's files share.
 * Invariant: whatever is measured while a task runs is no more than the truth. So figures from different
 * sources are combined by taking the larger, which is why a change of gatherer needs no hand-over. */
#pragma once

#include <sys/resource.h>
#include <uthash.h>

#include "runtime/meter/cgroup.h"
#include "runtime/meter/room.h"

/* An attempt is not sampled before this age, unless its limit needs it or it is asked about. */
#define YOUTH_MS 100

/* Of a process and the children that it has waited for. */
struct effort {
    int64_t cpu_us;
    int64_t read_bytes;
    int64_t written_bytes;
};

struct process {
    pid_t pid;
    struct gauge *gauge; /* NULL for one that is ignored */
    bool is_child;       /* of this process, so it is known until it is reaped, even if /proc hides it */
    struct kernel_file stat, status, children;

    pid_t parent;
    int64_t birth;                /* tells it from a later one with its id */
    int64_t threads;              /* 0 until it has been read */
    int64_t samples_since_search; /* of the children of its other threads */
    bool is_fork;                 /* it has run no program of its own, so it may share anonymous pages */
    bool ignores_children;        /* so their time is not added to its own */
    bool is_unawaited;            /* its parent does */
    int64_t cpu_us;
    int64_t faults;
    int64_t resident_pages;

    struct footprint mapped;     /* with shared pages in full */
    int64_t inherited_bytes;     /* the part of its anonymous memory that is counted in other processes */
    int64_t share_bytes;         /* its own part of its shared memory */
    int64_t shared_before_bytes; /* what it had mapped before that was last worked out */
    int64_t resident_bytes;      /* with mapped files */
    int64_t most_resident_bytes;

    UT_hash_handle hh;
    struct process *prev, *next; /* in its gauge, after its ancestors */
};

struct gauge {
    struct tally *tally;
    int task;
    pid_t pid; /* and its process group */
    int64_t started_ms;
    struct process *processes;

    struct cgroup *cgroup;
    bool was_born_inside;
    bool is_kernel_limited;
    bool has_tried_cgroup;
    int64_t cpu_us_before_cgroup;
    int64_t cgroup_cpu_us; /* with that */

    struct effort finished; /* by processes that have gone and are in no live one's figures */
    struct effort effort;

    bool needs_apportioning;  /* its memory may have changed since its shared pages were divided */
    struct footprint walked;  /* by /proc */
    struct footprint charged; /* by its cgroup */
    bool is_sampled;          /* so `memory_bytes` is current */
    int64_t memory_bytes;
    int64_t last_anonymous_bytes; /* before it began to end */
    int64_t peak_bytes;
    int64_t departed_bytes;  /* what it has added to its tally's */
    int64_t uncounted_bytes; /* the most of a process's resident size that was files, or others' shares */
    int64_t sampled_faults;  /* of the task's own process, when last seen alive */
    int64_t sampled_bytes;   /* likewise */
    char *out_of_memory;

    UT_hash_handle hh;
    bool is_hashed;
    struct gauge *next;
};

struct tally {
    struct meter *meter;
    void *owner;
    struct strings mark;
    int64_t started_ms;
    struct gauge *gauges;
    struct gauge *loose; /* among those, once it is needed */
    int task_count;
    int64_t reserved_bytes;
    int64_t limit_bytes;

    struct usage usage;     /* its peaks, its present memory and its gatherers */
    int64_t departed_bytes; /* of tasks that have ended since the last sample or start */
    int64_t due_ms;         /* when its limit calls for a sample, or 0 */
    int64_t allowance_us;   /* for apportioning */
    int64_t allowance_ms;   /* when that was last topped up */
    int64_t told_excess_bytes;
    int64_t told_ms;
    struct tally *prev, *next;
};

struct meter {
    struct event *timer;
    int watch;
    char *name;
    const struct meter_handler *handler;
    enum gatherer gatherer;
    int64_t interval_ms;
    int64_t sample_due_ms;
    int64_t wake_ms; /* when the timer is due, or 0 */

    struct tally *tallies;
    int tally_count;
    struct gauge *gauges;      /* by process group */
    struct process *processes; /* by id */
    struct buffer text;        /* working space */

    struct cgroup_home *home;
    char *why_no_home; /* both are NULL until a cgroup is first wanted */
    int moves_left;    /* tasks that this round may still move into cgroups */

    struct room_reader *room;
    int64_t least_foreign_bytes; /* what others than its tasks have used, since it was last idle */
    int64_t room_total_bytes;    /* out of this */
    int64_t own_peak_bytes;
};

/* meter.c */
/* Has the meter look around within that time. */
void meter_wake(struct meter *meter, int64_t now, int64_t delay_ms);

/* gatherers.c */
/* Makes the meter's home for cgroups the first time. Returns NULL if there can be none. */
struct cgroup_home *gatherers_home(struct meter *meter);
/* Brings a tally's figures up to date. Under `rusage`, only if `needs_memory`. */
void gatherers_sample(struct tally *tally, bool needs_memory);

/* tally.c */
struct gauge *tally_loose_gauge(struct tally *tally);
void tally_note_peaks(struct tally *tally, const struct gauge *gauge);
void gauge_read_cgroup_cpu(struct gauge *gauge);
/* Gives it its tally's limit. */
void gauge_limit(struct gauge *gauge);
void gauge_leave_cgroup(struct gauge *gauge);

/* family.c */
struct process *family_find(const struct meter *meter, pid_t pid);
struct process *family_add(struct meter *meter, struct gauge *gauge, pid_t pid, bool is_child);
void family_forget(struct meter *meter, struct process *process);
/* Adds a child that is not known to its gauge, if it has one. */
void family_claim(struct meter *meter, pid_t pid);
void family_claim_orphans(struct meter *meter);
/* Reads each of a gauge's processes, and finds new ones: if `is_thorough`, all of them. */
void family_walk(struct gauge *gauge, bool is_thorough);
void family_read_io(struct gauge *gauge);

/* process.c */
enum sighting {
    PROCESS_GONE,
    PROCESS_HIDDEN,
    PROCESS_STILL,
    PROCESS_STIRRED, /* its memory may have changed */
};

enum sighting process_read(struct meter *meter, struct process *process);
/* The anonymous and shared memory that count as its own. */
struct footprint process_footprint(const struct process *process);
/* A thread through which /proc shows its memory: the first, unless that has ended before the others. */
pid_t process_live_thread(const struct process *process);
/* Adds at least the first, even if /proc hides it. */
void process_list_threads(const struct process *process, struct idset *threads);

/* sharing.c */
/* Divides shared pages among the processes that map them, if that is needed and can be afforded. */
void sharing_apportion(struct tally *tally, bool trusts_cgroups);

/* guard.c */
/* After a sample: holds its tasks to their limit, and tells of their excess. */
void guard_tally(struct tally *tally, int64_t now);
/* Whether only samples can hold it to its limit. */
bool guard_needs_samples(const struct tally *tally);
/* Records it if the kernel has killed a process of the task for want of memory. Returns whether that is news.
 */
bool guard_notice_kill(struct gauge *gauge);
/* Names a task if the node is running out. Returns how soon to look again. */
int64_t guard_node(struct meter *meter);
