/* A control group for one task. Memory is version 2's or version 1's, whichever has that controller; CPU time
 * is version 2's, which needs none. */
#pragma once

#include "runtime/meter/kernel_file.h"
#include "runtime/meter/meter.h"

/* What cannot be reclaimed, in memory or in swap. */
struct footprint {
    int64_t anonymous_bytes;
    int64_t shared_bytes; /* tmpfs and shared memory */
};

/* The files in which the two versions differ. */
struct cgroup_dialect {
    const char *limit, *charged, *events, *door;
    const char *anonymous_key, *shared_key;
};

const struct cgroup_dialect *cgroup_dialect(bool unified);

/* Beneath this process's own groups: where the tasks' are made. */
struct cgroup_home;
struct cgroup;

/* Returns NULL, and says why, if this user can have no group with a memory controller. */
struct cgroup_home *cgroup_home_create(const char *name, struct error *error);
/* Takes NULL. */
void cgroup_home_destroy(struct cgroup_home *home);

/* Returns NULL if the kernel refuses. `counts_cpu` asks for a second group where memory is on version 1. */
struct cgroup *cgroup_create(struct cgroup_home *home, bool counts_cpu);
/* Takes NULL. A group that still has processes stays until its home goes. */
void cgroup_destroy(struct cgroup *cgroup);

/* See gauge_prepare(). They stay open until the second call. */
void cgroup_open_doors(struct cgroup *cgroup, int doors[MOST_DOORS]);
void cgroup_close_doors(struct cgroup *cgroup);
/* Moves a running process in. What it has allocated stays charged to its old group. */
void cgroup_admit(const struct cgroup *cgroup, pid_t pid);

/* Limits memory and swap together; 0 for none. Returns whether the kernel now enforces it. */
bool cgroup_set_limit(struct cgroup *cgroup, int64_t bytes);

/* These use `text` as working space. */
bool cgroup_has_process(const struct cgroup *cgroup, pid_t pid /* 0 for any */, struct buffer *text);
bool cgroup_saw_oom_kill(struct cgroup *cgroup, struct buffer *text);
/* 0 where it is not counted. */
int64_t cgroup_cpu_us(struct cgroup *cgroup, struct buffer *text);
/* The breakdown is costly, so the last answer is repeated for a while if the group's whole charge has hardly
 * changed, and nor has `mapped_bytes`, the anonymous and shared memory of its processes. */
struct footprint cgroup_footprint(struct cgroup *cgroup, int64_t mapped_bytes, struct buffer *text);
