/* A command's way to the jobs and instances of a state folder: to a live controller, here or on another
 * machine, or else to a musterd that reads a store. */
#pragma once

#include "launcher/attach.h"
#include "launcher/daemon.h"
#include "launcher/options.h"
#include "runtime/link/protocol.h"
#include "runtime/link/roster.h"
#include "runtime/model/settings.h"
#include "runtime/store/owner.h"

/* An answer, after any output that came with it. */
struct answer {
    struct message *output;
    size_t output_count;
    struct message last;
};

struct session {
    struct event_base *base;
    char *state;             /* absolute */
    const char *hint;        /* the --state option, or NULL */
    struct owner owner;      /* of the job or instance that was last asked about */
    int64_t dead_generation; /* of an owner on another machine that has been judged dead, or 0 */
    bool is_orphaned;        /* the job of the last status has not ended, and awaits adoption */
    char *own_address;       /* of the instance that this command has started, or NULL */
    const char *ticket;      /* a file that names the instance, in place of the state folder; or NULL */
    bool borrows_base;

    struct signal_source signals; /* unless `next` is NULL, one that stops a command also ends a wait */
    int stop_signal;
    bool has_told_of_orphan;

    struct daemon controller; /* the link to one, with a process only if that is a relay */
    char connected[OWNER_ADDRESS_SIZE];
    struct daemon reader;
    struct answer *answer; /* being gathered */
};

/* Sets a const char *. */
extern const struct option_spec state_option_table[];

/* For a command that keeps none. */
extern const char NO_STATE[];

/* `state` is the option's value, or NULL. Close the session even on failure. */
int session_open(struct session *session, const char *state, struct error *error);
/* A second one on the same loop, for the instance of a ticket file if that is given. */
int session_open_beside(struct session *session, const struct session *first, const char *state,
                        const char *ticket, struct error *error);
void session_close(struct session *session);

/* If the default state folder is missing and a folder above has one, says so. */
void session_point_upwards(const struct session *session);

/* Whether that state folder has a live standing instance of this user's. */
bool state_has_instance(const char *state);

/* In these, job 0 stands for the command's own instance, or else the standing one. */

/* Fills `session->owner`. Returns the folder of the job or instance, to free. */
char *session_find_owner(struct session *session, int64_t job);
/* Whether that job's owner is a standing instance that was killed, whose nodes may still be running it. */
bool session_awaits_adoption(const struct session *session, const struct owner *owner);
/* Whether the standing instance that was last found has not ended: it lives, or was killed and can be
 * adopted. */
bool session_instance_remains(const struct session *session);
/* A link to the live owner, which has been greeted and stays the session's; or NULL. */
struct link *session_connect(struct session *session, int64_t job, struct error *error);
void session_disconnect(struct session *session);

/* Fills a zeroed answer for `request->job`. Fails on a refusal, and for an owner that cannot be reached. */
int session_ask(struct session *session, const struct message *request, struct answer *answer,
                struct error *error);
/* Asks once, over this link. Leaves the answer's type 0 if that closes first. */
void session_exchange(struct session *session, struct link *link, const struct message *request,
                      struct answer *answer);
/* Runs the loop until `is_done` says so, or a signal stops the command. */
void session_wait(struct session *session, bool (*is_done)(const void *context), const void *context);
void answer_clear(struct answer *answer);

/* Each fills a zeroed value. The first asks MESSAGE_STATUS or MESSAGE_WAIT. */
int session_status(struct session *session, enum message_type type, int64_t job, struct job_status *status,
                   struct error *error);
int session_roster(struct session *session, int64_t job, struct roster *roster, struct error *error);
/* Says, the first time that the last status was an orphan's, that the command waits for its adoption. */
void session_tell_of_orphan(struct session *session, int64_t job);
/* `version` may be NULL. */
int session_settings(struct session *session, int64_t job, struct settings *settings, int64_t *version,
                     struct error *error);
