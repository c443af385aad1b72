/* Asks about the jobs in a state folder: a live one's controller, or else a musterd that reads its store. */
#pragma once

#include "launcher/daemon.h"
#include "launcher/options.h"
#include "runtime/link/protocol.h"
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
    struct owner owner;      /* of the job that was last asked about */
    int64_t dead_generation; /* of an owner on another machine that has been judged dead, or 0 */

    struct daemon reader;
    struct answer *answer; /* being gathered */
};

/* Sets a const char *. */
extern const struct option_spec state_option_table[];

/* `state` is the option's value, or NULL. Close the session even on failure. */
int session_open(struct session *session, const char *state, struct error *error);
void session_close(struct session *session);

/* Fills a zeroed answer for `request->job`. Fails on a refusal, and for a job that runs on another machine.
 */
int session_ask(struct session *session, const struct message *request, struct answer *answer,
                struct error *error);
void answer_clear(struct answer *answer);

/* Asks MESSAGE_STATUS or MESSAGE_WAIT, and fills a zeroed status. */
int session_status(struct session *session, enum message_type type, int64_t job, struct job_status *status,
                   struct error *error);
