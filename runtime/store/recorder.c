#include "runtime/store/recorder.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/base/loop.h"
#include "runtime/store/arrival.h"
#include "runtime/store/folder.h"
#include "runtime/store/journal.h"
#include "runtime/store/owner.h"

#define RETRY_MS 500

struct recorder {
    struct tenants tenants;
    pthread_t thread;
    struct event_base *base;
    struct event *heartbeat;
    struct event *retry;
    char *instance_folder;   /* a standing instance's */
    struct journal *journal; /* from the first commit */

    /* Each RECORD_COMMIT and RECORD_END that has no answer yet. The first `done_count` have been carried out.
     */
    struct message *waiting;
    size_t waiting_count;
    size_t done_count;

    char *stall;   /* why it cannot write for now */
    char *deposal; /* why it may never write again */
};

/* It leaves at once, since the next message may be one that waits for the disk. */
static void send_now(struct recorder *recorder, struct message *message)
{
    link_send(recorder->tenants.link, message);
    link_flush(recorder->tenants.link, 0);
}

static void send_cause(struct recorder *recorder, int type, const char *cause)
{
    struct message message = {.type = type};
    buffer_append_text(&message.tail, cause);
    send_now(recorder, &message);
}

static struct message answer_to(const struct message *request)
{
    return (struct message){
        .type = request->type, .serial = request->serial, .job = request->job, .number = request->number};
}

static void refuse(struct recorder *recorder, const struct message *request, const char *reason)
{
    struct message answer = answer_to(request);
    answer.type = MESSAGE_REFUSED;
    struct strings reasons = {0};
    strings_add(&reasons, reason);
    struct wire wire = wire_writer(&answer.tail);
    wire_strings(&wire, &reasons);
    strings_clear(&reasons);
    send_now(recorder, &answer);
}

static void clear_waiting(struct recorder *recorder)
{
    for (size_t i = 0; i < recorder->waiting_count; i++)
        buffer_clear(&recorder->waiting[i].tail);
    free(recorder->waiting);
    recorder->waiting = NULL;
    recorder->waiting_count = recorder->done_count = 0;
}

/* A successor may have the same address, and so the same jobs: nothing more may be written to them. */
static bool is_deposed(struct recorder *recorder)
{
    const struct tenancy *tenancy = recorder->tenants.tenancy;
    struct error why;
    if (recorder->deposal || !recorder->instance_folder ||
        owner_check_address(recorder->instance_folder, tenancy->generation, tenancy->address, &why) == 0)
        return recorder->deposal;
    recorder->deposal = xstrdup(why.text);
    send_cause(recorder, RECORD_FAILED, why.text);
    for (size_t i = 0; i < recorder->waiting_count; i++)
        if (recorder->waiting[i].type == RECORD_END)
            refuse(recorder, &recorder->waiting[i], why.text);
    clear_waiting(recorder);
    tenants_clear(&recorder->tenants);
    return true;
}

static void stall(struct recorder *recorder, const char *cause)
{
    if (!recorder->stall || strcmp(recorder->stall, cause) != 0)
        send_cause(recorder, RECORD_STALLED, cause);
    text_replace(&recorder->stall, cause);
    timer_set(recorder->retry, RETRY_MS);
}

static int commit_jobs(struct tenants *tenants, struct error *error)
{
    while (tenants->changed)
        if (tenant_commit(tenants, tenants->changed, error) < 0)
            return -1;
    return 0;
}

static int copy_journal(struct recorder *recorder, const struct message *commit, struct error *error)
{
    const struct tenancy *tenancy = recorder->tenants.tenancy;
    const char *folder = recorder->instance_folder;
    const struct buffer *bytes = &commit->tail;
    if (!tenancy->journal_fds || (commit->code != 1 && bytes->length == 0))
        return 0;
    if (!recorder->journal) {
        if (folder && (state_sync(folder, ".") < 0 || state_sync(folder, "..") < 0))
            return state_write_error(folder, error);
        struct buffer contents = {0};
        recorder->journal = journal_open(tenancy->journal_fds, &contents);
        buffer_clear(&contents);
    }
    bool failed = commit->code == 1 ? journal_restart(recorder->journal, bytes->data, bytes->length, true) < 0
                                    : journal_append(recorder->journal, bytes->data, bytes->length) < 0 ||
                                          journal_sync(recorder->journal) < 0;
    return failed ? state_write_error(folder ? folder : tenancy->state, error) : 0;
}

static int commit_all(struct recorder *recorder, struct message *commit, struct error *error)
{
    struct tenants *tenants = &recorder->tenants;
    if (commit_jobs(tenants, error) < 0 || (commit->code == 1 && tenants_sync_all(tenants, error) < 0) ||
        copy_journal(recorder, commit, error) < 0)
        return -1;
    /* It must not be copied twice if this is tried again. */
    buffer_clear(&commit->tail);
    commit->code = 0;
    /* Last, since most file systems have by now done it along with the journal. */
    return tenants_sync_ids(tenants, error);
}

static int carry_out(struct recorder *recorder, struct message *request, struct error *error)
{
    struct tenants *tenants = &recorder->tenants;
    if (request->type == RECORD_COMMIT)
        return commit_all(recorder, request, error);
    struct tenant *tenant = arrival_find_ending(tenants, request->job);
    return tenant_commit(tenants, tenant, error) < 0 ? -1 : tenant_give_up(tenants, tenant, error);
}

static void catch_up(struct recorder *recorder)
{
    struct error error;
    int result = recorder->stall ? commit_jobs(&recorder->tenants, &error) : 0;
    while (result == 0 && recorder->done_count < recorder->waiting_count)
        if ((result = carry_out(recorder, &recorder->waiting[recorder->done_count], &error)) == 0)
            recorder->done_count++;
    if (result < 0) {
        stall(recorder, error.text);
        return;
    }
    if (recorder->stall)
        send_cause(recorder, RECORD_STALLED, "");
    free(recorder->stall);
    recorder->stall = NULL;
    for (size_t i = 0; i < recorder->waiting_count; i++) {
        struct message answer = answer_to(&recorder->waiting[i]);
        send_now(recorder, &answer);
    }
    clear_waiting(recorder);
}

static void on_retry(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    if (!is_deposed(context))
        catch_up(context);
}

static void on_heartbeat(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct recorder *recorder = context;
    struct error ignored;
    if (is_deposed(recorder))
        return;
    if (recorder->instance_folder)
        owner_beat(recorder->instance_folder, recorder->tenants.tenancy->generation, &ignored);
    tenants_beat(&recorder->tenants);
    timer_set(recorder->heartbeat, HEARTBEAT_MS);
}

static void add_batch(struct tenants *tenants, const struct buffer *batch)
{
    struct message record;
    ssize_t length;
    for (size_t at = 0; (length = frame_decode(buffer_text(batch) + at, batch->length - at, &record)) > 0;
         at += (size_t)length)
        tenant_add(tenants, &record);
}

static void add_waiting(struct recorder *recorder, struct message *request)
{
    if (request->type == RECORD_END)
        arrival_find_ending(&recorder->tenants, request->job);
    *ARRAY_PUSH(recorder->waiting, recorder->waiting_count) = *request;
    request->tail = (struct buffer){0};
    if (!recorder->stall)
        catch_up(recorder);
}

static int answer_page(struct recorder *recorder, const struct message *request, struct message *answer,
                       struct error *error)
{
    struct tenants *tenants = &recorder->tenants;
    struct tenant *tenant = tenant_find(tenants, request->job);
    if (tenant && !recorder->stall && tenant_commit(tenants, tenant, error) < 0)
        stall(recorder, error->text);
    if (tenant && tenant->store) {
        *answer = store_answer(tenant_open(tenants, tenant), request, tenants->link);
        return tenant_check(tenants, tenant, error);
    }
    char *folder = state_job_folder(tenants->tenancy->state, request->job);
    struct store *store = store_connect(folder, STORE_READ);
    *answer = store_answer(store, request, tenants->link);
    int result = store_failure(store) ? error_set(error, "%s", store_failure(store)) : 0;
    store_close(store);
    free(folder);
    return result;
}

static void answer_request(struct recorder *recorder, const struct message *request)
{
    struct error error;
    struct message answer = answer_to(request);
    int result;
    if (is_for_store(request->type))
        result = answer_page(recorder, request, &answer, &error);
    else if (request->type == RECORD_BEGIN)
        result = arrival_begin(&recorder->tenants, request, recorder->stall, &error);
    else if (recorder->stall)
        result = error_set(&error, "%s", recorder->stall);
    else
        result = arrival_claim(&recorder->tenants, request, &answer, &error);
    if (result < 0)
        refuse(recorder, request, error.text);
    else
        send_now(recorder, &answer);
    buffer_clear(&answer.tail);
}

static void on_message(void *context, struct message *message)
{
    struct recorder *recorder = context;
    int type = message->type;
    if (type == RECORD_BATCH) {
        add_batch(&recorder->tenants, &message->tail);
    } else if (type == RECORD_ADOPT) {
        if (!recorder->deposal)
            arrival_adopt(&recorder->tenants, message->job, message->number);
    } else if (is_deposed(recorder)) {
        if (type != RECORD_COMMIT)
            refuse(recorder, message, recorder->deposal);
    } else if (type == RECORD_COMMIT || type == RECORD_END) {
        add_waiting(recorder, message);
    } else if (type == RECORD_CLAIM || type == RECORD_BEGIN || is_for_store(type)) {
        answer_request(recorder, message);
    }
}

static void on_closed(void *context)
{
    struct recorder *recorder = context;
    event_base_loopbreak(recorder->base);
}

static void *serve(void *context)
{
    struct recorder *recorder = context;
    /* A limit on the size of files is to stall it, like a full disk. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    event_base_dispatch(recorder->base);
    return NULL;
}

static void release(struct recorder *recorder)
{
    tenants_clear(&recorder->tenants);
    clear_waiting(recorder);
    journal_close(recorder->journal);
    event_free(recorder->retry);
    event_free(recorder->heartbeat);
    link_destroy(recorder->tenants.link);
    event_base_free(recorder->base);
    free(recorder->instance_folder);
    free(recorder->stall);
    free(recorder->deposal);
    free(recorder);
}

struct recorder *recorder_start(struct event_base *base, const struct tenancy *tenancy, struct link **link,
                                struct error *error)
{
    static const struct link_handler handler = {on_message, on_closed};
    int ends[2];
    struct event_base *own_base = loop_create(error);
    if (!own_base)
        return NULL;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_format(error, "cannot make a socket for the store: %s", strerror(errno));
        event_base_free(own_base);
        return NULL;
    }
    struct recorder *recorder = xcalloc(1, sizeof *recorder);
    recorder->base = own_base;
    recorder->tenants = (struct tenants){.tenancy = tenancy, .link = link_open(own_base, ends[0])};
    recorder->instance_folder = tenancy->generation > 0 ? state_instance_folder(tenancy->state) : NULL;
    link_listen(recorder->tenants.link, &handler, recorder);
    recorder->retry = must(evtimer_new(own_base, on_retry, recorder));
    recorder->heartbeat = must(evtimer_new(own_base, on_heartbeat, recorder));
    /* At once, since the last controller may have died just before its next beat. */
    timer_set(recorder->heartbeat, 0);
    int failure = pthread_create(&recorder->thread, NULL, serve, recorder);
    if (failure) {
        error_format(error, "cannot start the store's thread: %s", strerror(failure));
        close(ends[1]);
        release(recorder);
        return NULL;
    }
    *link = link_open(base, ends[1]);
    return recorder;
}

void recorder_stop(struct recorder *recorder)
{
    if (!recorder)
        return;
    pthread_join(recorder->thread, NULL);
    release(recorder);
}
