/* Stands behind a controller, and starts another the moment that one is killed. It needs nothing but a fork.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/base/error.h"

struct restarter {
    int watch;
    int signals;
};

struct restart_ward {
    int line; /* read as a keeper_ward's `signals`; only those that end an instance come, and again after a
                 restart */
    bool is_restart;
};

/* Makes this process a subreaper, and takes its signals. */
int restarter_init(struct restarter *restarter, struct error *error);
/* For the other children that it forks. */
void restarter_close(const struct restarter *restarter);

/* Runs `main` in one child after another, until one exits, and returns that one's status. Returns -1 if they
 * keep crashing. */
int restarter_run(const struct restarter *restarter,
                  int (*main)(void *context, const struct restart_ward *ward), void *context,
                  struct error *error);
/* For the child, once it has got as far as the last one had. */
void restart_succeeded(const struct restart_ward *ward);
