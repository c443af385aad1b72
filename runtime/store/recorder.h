/* Serves the stores of an instance's jobs from a thread of its own, so that the controller never waits for
 * the disk. The two share nothing but a link, which carries records.h. It also beats the owner's heartbeat.
 */
#pragma once

#include "runtime/link/records.h"

struct recorder;

/* Whose stores they are. It must outlive the recorder. */
struct tenancy {
    const char *state;   /* the state folder, which is made with the first job */
    const char *address; /* the name of the instance's local socket, the same for as long as it has jobs */
    pid_t keeper;        /* the process whose life is the instance's */
    /* A standing instance's, or 0. Its jobs' ownership records point to its own, so one heartbeat serves all.
     */
    int64_t generation;
    const int *journal_fds; /* the two files of the journal's copy on disk, or NULL for none */
    const struct buffer
        *contact; /* unless NULL, kept as CONTACT_FILE in each job's folder while it is owned */
};

/* Sets `*link` to the controller's end. */
struct recorder *recorder_start(struct event_base *base, const struct tenancy *tenancy, struct link **link,
                                struct error *error);
/* Waits for the thread, which ends once the controller's end is destroyed. It gives up no job. Takes NULL. */
void recorder_stop(struct recorder *recorder);
