#include "runtime/tree/chore.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <utlist.h>

#include "runtime/base/loop.h"

#define MOST_THREADS 16

struct chore {
    const struct chore_kind *kind;
    void *data;
    void *context;
    struct event *finished;
    int finished_fd;
    enum {
        QUEUED,
        RUNNING,
        ABANDONED, /* running, and its thread will free it */
        FINISHED
    } state;
    struct chore *prev, *next;
};

/* The lock also guards each chore's state. */
static struct {
    pthread_mutex_t lock;
    struct chore *queue;
    int threads;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void release(struct chore *chore)
{
    chore->kind->release(chore->data);
    free(chore);
}

static void *serve(void *unused)
{
    pthread_mutex_lock(&pool.lock);
    while (pool.queue) {
        struct chore *chore = pool.queue;
        DL_DELETE(pool.queue, chore);
        chore->state = RUNNING;
        pthread_mutex_unlock(&pool.lock);
        chore->kind->work(chore->data);
        pthread_mutex_lock(&pool.lock);
        if (chore->state == ABANDONED) {
            release(chore);
        } else {
            chore->state = FINISHED;
            eventfd_write(chore->finished_fd, 1);
        }
    }
    pool.threads--;
    pthread_mutex_unlock(&pool.lock);
    return unused;
}

/* Signals are for the loop's thread. Returns an error number. */
static int add_thread(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, serve, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure) {
        pthread_detach(thread);
        pool.threads++;
    }
    return failure;
}

static void on_finished(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct chore *chore = context;
    pthread_mutex_lock(&pool.lock);
    event_close(chore->finished);
    pthread_mutex_unlock(&pool.lock);
    chore->kind->done(chore->context, chore->data);
    release(chore);
}

struct chore *chore_start(struct event_base *base, const struct chore_kind *kind, void *data, void *context,
                          struct error *error)
{
    int fd = eventfd(0, EFD_CLOEXEC);
    if (fd < 0) {
        error_format(error, "cannot open a descriptor: %s", strerror(errno));
        kind->release(data);
        return NULL;
    }
    struct chore *chore = xcalloc(1, sizeof *chore);
    *chore = (struct chore){kind, data, context, must(event_new(base, fd, EV_READ, on_finished, chore)), fd};
    event_add(chore->finished, NULL);
    pthread_mutex_lock(&pool.lock);
    int failure = pool.threads < MOST_THREADS ? add_thread() : 0;
    bool will_run = pool.threads > 0;
    if (will_run)
        DL_APPEND(pool.queue, chore);
    pthread_mutex_unlock(&pool.lock);
    if (will_run)
        return chore;
    error_format(error, "cannot start a thread: %s", strerror(failure));
    event_close(chore->finished);
    release(chore);
    return NULL;
}

void chore_cancel(struct chore *chore)
{
    if (!chore)
        return;
    pthread_mutex_lock(&pool.lock);
    event_close(chore->finished);
    if (chore->state == QUEUED)
        DL_DELETE(pool.queue, chore);
    if (chore->state == RUNNING)
        chore->state = ABANDONED;
    else
        release(chore);
    pthread_mutex_unlock(&pool.lock);
}
