#include "launcher/session.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/daemon/setup.h"
#include "runtime/keeper/keeper.h"
#include "runtime/keeper/watch.h"
#include "runtime/link/local_socket.h"
#include "runtime/model/expand.h"
#include "runtime/store/folder.h"

#define DEFAULT_STATE ".muster"
/* An owner that is alive and does not listen is on its way out, and is given this long. */
#define DEAF_MS 30000
/* Between two tries: at first, and at most. */
#define RETRY_US 1000
#define LONGEST_RETRY_US 50000

const char NO_STATE[] = "";

const struct option_spec state_option_table[] = {
    {"--state", "FOLDER", "Where jobs are kept (default: $MUSTER_STATE, else ./" DEFAULT_STATE ")",
     option_text, 0},
    {0},
};

static char *state_folder(const char *state)
{
    const char *chosen = state ? state : getenv(STATE_VARIABLE);
    char *here = working_folder();
    char *folder = path_join(here, chosen && *chosen ? chosen : DEFAULT_STATE);
    free(here);
    return folder;
}

int session_open(struct session *session, const char *state, struct error *error)
{
    bool keeps_none = state == NO_STATE;
    *session = (struct session){.state = keeps_none ? NULL : state_folder(state), .hint = state};
    session->base = !keeps_none && state_check(session->state, false, error) < 0 ? NULL : loop_create(error);
    return session->base ? 0 : -1;
}

int session_open_beside(struct session *session, const struct session *first, const char *state,
                        const char *ticket, struct error *error)
{
    *session =
        (struct session){first->base, state_folder(state), state, .ticket = ticket, .borrows_base = true};
    return ticket ? 0 : state_check(session->state, false, error);
}

void session_point_upwards(const struct session *session)
{
    if (session->hint || getenv(STATE_VARIABLE) || access(session->state, F_OK) == 0)
        return;
    char *folder = working_folder();
    bool is_found = false;
    for (char *slash; !is_found && (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        char *state = xasprintf("%s/" DEFAULT_STATE, folder);
        is_found = access(state, W_OK) == 0;
        if (is_found)
            say("a folder above this one has a state folder: run the command there, or add --state %s",
                state);
        free(state);
    }
    free(folder);
}

bool state_has_instance(const char *state)
{
    struct session session = {.state = state_folder(state)};
    struct error ignored;
    free(session_find_owner(&session, 0));
    bool has = session.owner.state != OWNER_NONE && state_check(session.state, false, &ignored) == 0;
    free(session.state);
    return has;
}

void session_close(struct session *session)
{
    daemon_finish(&session->reader);
    session_disconnect(session);
    free(session->own_address);
    if (session->base && !session->borrows_base)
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

static void on_signal(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct session *session = context;
    int signal = session->signals.next(fd);
    if (signal == KEEPER_GONE || is_stop_signal(signal))
        session->stop_signal = signal == KEEPER_GONE ? SIGKILL : signal;
}

void session_wait(struct session *session, bool (*is_done)(const void *context), const void *context)
{
    struct event *signals =
        session->signals.next ? loop_watch(session->base, session->signals.fd, on_signal, session) : NULL;
    while (!is_done(context) && !session->stop_signal)
        event_base_loop(session->base, EVLOOP_ONCE);
    if (signals)
        event_free(signals);
}

static bool is_answered(const void *session)
{
    return !((const struct session *)session)->answer;
}

void session_exchange(struct session *session, struct link *link, const struct message *request,
                      struct answer *answer)
{
    static const struct link_handler handler = {on_message, on_closed};
    struct message copy = message_copy(request);
    copy.value = session->owner.generation;
    link_listen(link, &handler, session);
    link_send(link, &copy);
    session->answer = answer;
    session_wait(session, is_answered, session);
    session->answer = NULL;
    /* If it closes meanwhile, the next to listen hears of that. */
    link_hold(link);
}

char *session_find_owner(struct session *session, int64_t job)
{
    if (session->ticket) {
        session->owner = (struct owner){.state = OWNER_ELSEWHERE};
        return NULL;
    }
    if (job == 0 && session->own_address) {
        session->owner = (struct owner){.state = OWNER_HERE};
        snprintf(session->owner.address, sizeof session->owner.address, "%s", session->own_address);
        return NULL;
    }
    char *folder = job ? state_job_folder(session->state, job) : state_instance_folder(session->state);
    owner_find(folder, &session->owner);
    if (session->owner.generation == session->dead_generation && session->owner.state == OWNER_ELSEWHERE &&
        job)
        session->owner.state = OWNER_NONE;
    if (job && session->owner.is_standing) {
        free(folder);
        folder = state_instance_folder(session->state);
    }
    return folder;
}

/* An instance that ends removes its contact, so one that is left with no owner was killed. */
static bool has_contact(const struct session *session, const char *address)
{
    struct contact contact = {0};
    struct error ignored;
    char *folder = state_instance_folder(session->state);
    bool has = contact_read(folder, &contact, NULL, &ignored) == 0 &&
               strcmp(contact.addresses.items[0] + 1, address) == 0;
    contact_clear(&contact);
    free(folder);
    return has;
}

bool session_awaits_adoption(const struct session *session, const struct owner *owner)
{
    return owner->is_standing && owner->state == OWNER_NONE && has_contact(session, owner->address);
}

bool session_instance_remains(const struct session *session)
{
    return has_contact(session, session->owner.address);
}

void session_disconnect(struct session *session)
{
    daemon_finish(&session->controller);
}

static void start_relay(struct session *session, int64_t job, char *folder, struct error *error)
{
    struct contact contact = {0};
    contact_read(folder, &contact, NULL, error);
    contact_keep_distant(&contact);
    if (contact.addresses.count > 0)
        daemon_start(&session->controller, session->base, "relay", folder, error);
    else if (job)
        error_format(error, "job %" PRId64 " is running on %s, and can be reached only from there", job,
                     session->owner.host);
    else
        error_format(
            error, "the instance on %s can be reached only from there, since it was started without --listen",
            session->owner.host);
    contact_clear(&contact);
}

struct link *session_connect(struct session *session, int64_t job, struct error *error)
{
    char *folder = session_find_owner(session, job);
    const struct owner *owner = &session->owner;
    if (owner->state == OWNER_NONE || strcmp(session->connected, owner->address) != 0)
        session_disconnect(session);
    memcpy(session->connected, owner->address, sizeof session->connected);
    error_format(error, "the controller does not answer");
    int fd = !session->controller.link && owner->state == OWNER_HERE ? local_connect(owner->address) : -1;
    if (fd >= 0) {
        session->controller.link = link_open(session->base, fd);
        send_hello(session->controller.link);
    } else if (!session->controller.link && session->ticket) {
        daemon_start(&session->controller, session->base, "relay-by-ticket", (char *)session->ticket, error);
    } else if (!session->controller.link && owner->state == OWNER_ELSEWHERE) {
        start_relay(session, job, folder, error);
    }
    free(folder);
    return session->controller.link;
}

static int ask_reader(struct session *session, const struct message *request, struct answer *answer,
                      struct error *error)
{
    if (request->job == 0 && session_instance_remains(session))
        return error_set(error, "the instance in %s was killed: \"muster start\" adopts its nodes and jobs",
                         session->state);
    if (request->job == 0)
        return error_set(error, "there is no standing instance in %s: \"muster start\" starts one",
                         session->state);
    if (request->type == MESSAGE_NODES || request->type == MESSAGE_RESIZE || request->type == MESSAGE_DRAIN ||
        request->type == MESSAGE_SETTINGS)
        return error_set(error, "job %" PRId64 " is not running", request->job);
    if (!session->reader.link &&
        daemon_start(&session->reader, session->base, "read", session->state, error) < 0)
        return -1;
    session_exchange(session, session->reader.link, request, answer);
    if (!answer->last.type && !session->stop_signal)
        return error_set(error, "musterd ended with status %d while reading job %" PRId64,
                         daemon_finish(&session->reader), request->job);
    return 0;
}

/* Returns 1 if the owner lives and does not listen. */
static int ask_once(struct session *session, const struct message *request, struct answer *answer,
                    struct error *error)
{
    struct link *link = session_connect(session, request->job, error);
    if (session->owner.state == OWNER_NONE)
        return ask_reader(session, request, answer, error);
    if (!link)
        return session->owner.state == OWNER_HERE && !session->own_address ? 1 : -1;
    session_exchange(session, link, request, answer);
    if (!answer->last.type || answer->last.type == MESSAGE_UNREACHED)
        session_disconnect(session);
    if (answer->last.type != MESSAGE_UNREACHED)
        return 0;
    /* It may have ended just now. */
    free(session_find_owner(session, request->job));
    error_format(error, "cannot reach the controller on %s: %s", session->owner.host,
                 buffer_text(&answer->last.tail));
    answer_clear(answer);
    return session->owner.state == OWNER_NONE ? 0 : -1;
}

static int take_refusal(struct answer *answer, struct error *error)
{
    struct strings reasons = {0};
    message_strings(&answer->last, &reasons);
    char *text = strings_join(&reasons, "\n");
    error_format(error, "%s", reasons.count ? text : "the request was refused");
    free(text);
    strings_clear(&reasons);
    answer_clear(answer);
    return -1;
}

int session_ask(struct session *session, const struct message *request, struct answer *answer,
                struct error *error)
{
    int64_t heard_ms = now_ms();
    for (useconds_t pause_us = RETRY_US; now_ms() - heard_ms < DEAF_MS;
         pause_us = MIN(pause_us * 5 / 4, LONGEST_RETRY_US)) {
        int result = ask_once(session, request, answer, error);
        if (answer->last.type == MESSAGE_REFUSED)
            return take_refusal(answer, error);
        if (answer->last.type && answer->last.type != MESSAGE_ASK_AGAIN)
            return 0;
        answer_clear(answer);
        if (session->stop_signal)
            return error_set(error, "stopped by a signal");
        if (result < 0)
            return -1;
        heard_ms = result == 0 ? now_ms() : heard_ms;
        usleep(pause_us);
    }
    return error_set(error, "that is held by process %d, which does not answer", session->owner.pid);
}

int session_roster(struct session *session, int64_t job, struct roster *roster, struct error *error)
{
    struct answer answer = {0};
    if (session_ask(session, &(struct message){.type = MESSAGE_NODES, .job = job}, &answer, error) < 0)
        return -1;
    struct wire wire = message_reader(&answer.last);
    roster_transfer(&wire, roster);
    answer_clear(&answer);
    return wire_finish(&wire) ? 0 : error_set(error, "the list of nodes arrived damaged");
}

int session_settings(struct session *session, int64_t job, struct settings *settings, int64_t *version,
                     struct error *error)
{
    struct answer answer = {0};
    if (session_ask(session, &(struct message){.type = MESSAGE_SETTINGS, .job = job}, &answer, error) < 0)
        return -1;
    struct wire wire = message_reader(&answer.last);
    settings_transfer(&wire, settings);
    if (version)
        *version = answer.last.number;
    answer_clear(&answer);
    return wire_finish(&wire) ? 0 : error_set(error, "the instance's settings arrived damaged");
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
    session->is_orphaned =
        status->state == STATE_INTERRUPTED && session_awaits_adoption(session, &session->owner);
    if (session->is_orphaned) {
        strings_clear(&status->verdict);
        strings_add(&status->verdict, "its instance was killed, and its tasks may still be running: "
                                      "\"muster start\" adopts them");
    }
    return wire_finish(&wire) ? 0 : error_set(error, "the status of job %" PRId64 " arrived damaged", job);
}

void session_tell_of_orphan(struct session *session, int64_t job)
{
    if (session->is_orphaned && !session->has_told_of_orphan)
        say("the instance has gone: waiting for \"muster start\" to adopt job %" PRId64, job);
    session->has_told_of_orphan = session->is_orphaned;
}
