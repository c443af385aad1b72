#include "launcher/session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/link/local_socket.h"
#include "runtime/model/expand.h"
#include "runtime/store/folder.h"

#define DEFAULT_STATE ".muster"
/* An owner that is alive and does not listen is on its way out, and is given this long. */
#define RETRY_MS 2
#define MOST_RETRIES 15000

const struct option_spec state_option_table[] = {
    {"--state", "FOLDER", "Where jobs are kept (default: $MUSTER_STATE, else ./" DEFAULT_STATE ")",
     option_text, 0},
    {0},
};

int session_open(struct session *session, const char *state, struct error *error)
{
    const char *chosen = state ? state : getenv(STATE_VARIABLE);
    char *here = working_folder();
    *session =
        (struct session){.state = path_join(here, chosen && *chosen ? chosen : DEFAULT_STATE), .hint = state};
    free(here);
    session->base = state_check(session->state, false, error) < 0 ? NULL : loop_create(error);
    return session->base ? 0 : -1;
}

void session_close(struct session *session)
{
    daemon_finish(&session->reader);
    if (session->base)
        event_base_free(session->base);
    free(session->state);
}

void answer_clear(struct answer *answer)
{
    for (size_t i = 0; i < answer->output_count; i++)
        buffer_clear(&answer->output[i].tail);
    free(answer->output);
    buffer_clear(&answer->last.tail);
    *answer = (struct answer){0};
}

static void on_closed(void *context)
{
    struct session *session = context;
    session->answer = NULL;
}

static void on_message(void *context, struct message *message)
{
    struct session *session = context;
    struct answer *answer = session->answer;
    if (!answer)
        return;
    if (message->type == MESSAGE_OUTPUT) {
        *ARRAY_PUSH(answer->output, answer->output_count) = *message;
    } else {
        answer->last = *message;
        session->answer = NULL;
    }
    message->tail = (struct buffer){0};
}

/* Leaves the answer's type 0 if the link closes first. */
static void exchange(struct session *session, struct link *link, const struct message *request,
                     struct answer *answer)
{
    static const struct link_handler handler = {on_message, on_closed};
    struct message copy = message_copy(request);
    copy.value = session->owner.generation;
    link_listen(link, &handler, session);
    link_send(link, &copy);
    for (session->answer = answer; session->answer;)
        event_base_loop(session->base, EVLOOP_ONCE);
}

static void ask_owner(struct session *session, const struct message *request, struct answer *answer)
{
    int fd = local_connect(session->owner.address);
    if (fd < 0)
        return;
    struct link *link = link_open(session->base, fd);
    send_hello(link);
    exchange(session, link, request, answer);
    link_destroy(link);
}

static int ask_reader(struct session *session, const struct message *request, struct answer *answer,
                      struct error *error)
{
    if (!session->reader.link &&
        daemon_start(&session->reader, session->base, "read", session->state, false, error) < 0)
        return -1;
    exchange(session, session->reader.link, request, answer);
    if (!answer->last.type)
        return error_set(error, "musterd ended with status %d while reading job %" PRId64,
                         daemon_finish(&session->reader), request->job);
    return 0;
}

static int ask_once(struct session *session, const struct message *request, struct answer *answer,
                    struct error *error)
{
    char *folder = state_job_folder(session->state, request->job);
    owner_find(folder, &session->owner);
    free(folder);
    if (session->owner.state == OWNER_ELSEWHERE && session->owner.generation != session->dead_generation)
        return error_set(error, "job %" PRId64 " is running on %s, and can be reached only from there",
                         request->job, session->owner.host);
    if (session->owner.state != OWNER_HERE)
        return ask_reader(session, request, answer, error);
    ask_owner(session, request, answer);
    return 0;
}

static int take_refusal(struct answer *answer, struct error *error)
{
    struct strings reasons = {0};
    struct wire wire = message_reader(&answer->last);
    wire_strings(&wire, &reasons);
    error_format(error, "%s", reasons.count ? reasons.items[0] : "the request was refused");
    strings_clear(&reasons);
    answer_clear(answer);
    return -1;
}

int session_ask(struct session *session, const struct message *request, struct answer *answer,
                struct error *error)
{
    for (int tries = 0; tries < MOST_RETRIES; tries++) {
        int result = ask_once(session, request, answer, error);
        if (answer->last.type == MESSAGE_REFUSED)
            return take_refusal(answer, error);
        if (answer->last.type && answer->last.type != MESSAGE_ASK_AGAIN)
            return 0;
        answer_clear(answer);
        if (result < 0)
            return -1;
        usleep(RETRY_MS * 1000);
    }
    return error_set(error, "job %" PRId64 " is held by process %d, which does not answer", request->job,
                     session->owner.pid);
}

int session_status(struct session *session, enum message_type type, int64_t job, struct job_status *status,
                   struct error *error)
{
    struct answer answer = {0};
    if (session_ask(session, &(struct message){.type = type, .job = job}, &answer, error) < 0)
        return -1;
    struct wire wire = message_reader(&answer.last);
    job_status_transfer(&wire, status);
    answer_clear(&answer);
    return wire_finish(&wire) ? 0 : error_set(error, "the status of job %" PRId64 " arrived damaged", job);
}
