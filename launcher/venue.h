/* The instance that a command's job runs on: the standing one, or one that it starts. */
#pragma once

#include "launcher/resources.h"
#include "launcher/session.h"
#include "runtime/daemon/setup.h"

struct venue {
    struct session *session;
    bool is_standing;
    struct setup setup; /* its settings are filled in either case */
    struct daemon keeper;
    struct companion companion;
    int watch;
    struct idset strangers; /* children that this process had before */
};

/* Whether a command with these options goes to the standing instance, if there is one. */
bool venue_may_be_standing(const struct resource_options *resources, const char *config);

/* These say why if they fail. Call venue_close() in any case. */

/* Takes the settings from the standing instance or from the files. */
int venue_open(struct venue *venue, struct session *session, bool is_standing, const char *config,
               char *const *env);
/* Starts an instance on the setup's allocation, for `job` or with NULL for any. Returns once it listens. */
int venue_start(struct venue *venue, const struct resource_options *resources, const struct job_spec *job);
/* Waits for its first nodes, and fills a zeroed roster. */
int venue_roster(struct venue *venue, struct roster *roster);

/* As attach_run(), with the session's signals. */
int venue_submit(struct venue *venue, struct submission *submission, bool quiet);

/* Unless the instance is to stay, waits for one that this command has started to end. Returns the command's
 * exit status, given that of venue_submit() or any other. */
int venue_close(struct venue *venue, bool stays, int status);
