/* The head of a private instance, wired as in musterd: controller, journal, store and the tree's root, all on
 * one core of this process. A fleet plays its nodes from the other cores. Any failure ends the program. */
#pragma once

#include "tests/bench/fleet.h"

/* What this process has used so far, with its store's thread. */
struct spent {
    double wall_seconds;
    double cpu_seconds;
    long peak_kb;
};

struct spent stage_spent(void);

/* A command-line argument that is a count. */
int stage_count(const char *text);

/* Returns once every node has joined. The state folder is a new one under $TMPDIR. */
void stage_open(const struct fleet_plan *plan);
/* Returns the job's folder, to free, once it has succeeded and is on disk. Calls `cued` for each fleet_cue().
 */
char *stage_run(const char *workflow, void (*cued)(void));
/* Removes the state folder. */
void stage_close(void);
