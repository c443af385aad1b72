#include "runtime/store/recorder.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/store/database.h"
#include "runtime/store/owner.h"

/* The longest that a record waits for the disk when nobody asks. */
#define COMMIT_MS 100

struct recorder {
    struct store *store;
    const char *folder;
    int64_t generation;
    pthread_t thread;
    struct event_base *base;
    struct link *link;
    struct event *commit;
    struct event *heartbeat;
    int64_t beaten_ms;
    bool reported;
};

/* Returns whether the store has failed. The controller hears so before any later answer. */
static bool report_failure(struct recorder *recorder)
{
    const char *failure = store_failure(recorder->store);
    if (failure && !recorder->reported) {
        send_text(recorder->link, RECORD_FAILED, failure);
        recorder->reported = true;
    }
    return failure;
}

/* Also before each write after a long pause, as when the process was frozen and may have been succeeded. */
static void beat_if_due(struct recorder *recorder)
{
    struct error error;
    if (now_ms() - recorder->beaten_ms < HEARTBEAT_MS / 2)
        return;
    recorder->beaten_ms = now_ms();
    if (owner_beat(recorder->folder, recorder->generation, &error) < 0)
        store_fail(recorder->store, "%s", error.text);
}

static void on_heartbeat(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct recorder *recorder = context;
    beat_if_due(recorder);
    report_failure(recorder);
    timer_set(recorder->heartbeat, HEARTBEAT_MS);
}

static void on_commit(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct recorder *recorder = context;
    evtimer_del(recorder->commit);
    beat_if_due(recorder);
    store_commit(recorder->store);
    report_failure(recorder);
}

static void add_batch(struct recorder *recorder, const struct message *batch)
{
    struct message record;
    ssize_t length;
    for (size_t at = 0;
         (length = frame_decode(buffer_text(&batch->tail) + at, batch->tail.length - at, &record)) > 0;
         at += (size_t)length) {
        store_add(recorder->store, &record);
        buffer_clear(&record.tail);
    }
    if (!evtimer_pending(recorder->commit, NULL))
        timer_set(recorder->commit, COMMIT_MS);
    if (batch->value > 0)
        link_send(recorder->link, &(struct message){.type = MESSAGE_CREDIT, .value = batch->value});
}

static void on_message(void *context, struct message *message)
{
    struct recorder *recorder = context;
    beat_if_due(recorder);
    if (message->type == RECORD_BATCH) {
        add_batch(recorder, message);
    } else if (message->type == MESSAGE_LOGS) {
        struct message end = store_read_logs(recorder->store, message, recorder->link);
        buffer_clear(&message->tail);
        *message = end;
    } else if (evtimer_pending(recorder->commit, NULL)) {
        on_commit(-1, 0, recorder);
    }
    if (!report_failure(recorder) && message->type != RECORD_BATCH)
        link_send(recorder->link, message);
}

static void on_closed(void *context)
{
    struct recorder *recorder = context;
    event_base_loopbreak(recorder->base);
}

static void *serve(void *context)
{
    struct recorder *recorder = context;
    event_base_dispatch(recorder->base);
    return NULL;
}

static void release(struct recorder *recorder)
{
    event_free(recorder->commit);
    event_free(recorder->heartbeat);
    link_destroy(recorder->link);
    event_base_free(recorder->base);
    free(recorder);
}

struct recorder *recorder_start(struct event_base *base, struct store *store, const char *folder,
                                int64_t generation, struct link **link, struct error *error)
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
    *recorder = (struct recorder){
        .store = store, .folder = folder, .generation = generation, .base = own_base, .beaten_ms = now_ms()};
    recorder->link = link_open(own_base, ends[0]);
    link_listen(recorder->link, &handler, recorder);
    recorder->commit = must(evtimer_new(own_base, on_commit, recorder));
    recorder->heartbeat = must(evtimer_new(own_base, on_heartbeat, recorder));
    timer_set(recorder->commit, COMMIT_MS);
    timer_set(recorder->heartbeat, HEARTBEAT_MS);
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
