#include "launcher/writer.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <utlist.h>

#include "runtime/base/system.h"

/* Smaller pieces are gathered into one write. */
#define GATHER_BELOW 32768
/* Larger pieces are written in slices, so that a slow reader can be told from a stalled one. */
#define SLICE 32768
#define STACK_SIZE (256 << 10)

struct piece {
    struct buffer bytes;
    struct piece *prev, *next;
};

struct writer {
    int fd;
    int notify;
    pthread_t thread;
    bool started;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    struct piece *queue;
    struct piece *in_hand;
    size_t backlog;
    int failure;
    bool closing;
    atomic_bool has_moved;
};

struct writer *writer_create(int fd, int notify)
{
    struct writer *writer = xcalloc(1, sizeof *writer);
    *writer = (struct writer){
        .fd = fd, .notify = notify, .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    return writer;
}

static void piece_free(struct piece *piece)
{
    if (piece)
        buffer_clear(&piece->bytes);
    free(piece);
}

/* Called with the lock held, which it lets go while it writes. */
static void write_first(struct writer *writer)
{
    struct piece *piece = writer->in_hand = writer->queue;
    DL_DELETE(writer->queue, piece);
    int failure = writer->failure;
    pthread_mutex_unlock(&writer->lock);
    for (size_t at = 0; !failure && at < piece->bytes.length; at += SLICE) {
        failure = write_all(writer->fd, piece->bytes.data + at, MIN(piece->bytes.length - at, SLICE)) < 0
                      ? errno
                      : 0;
        writer->has_moved = true;
    }
    pthread_mutex_lock(&writer->lock);
    writer->failure = failure;
    writer->backlog -= piece->bytes.length;
    writer->in_hand = NULL;
    piece_free(piece);
    eventfd_write(writer->notify, 1);
}

static void *write_queue(void *context)
{
    struct writer *writer = context;
    pthread_mutex_lock(&writer->lock);
    while (!writer->closing) {
        if (writer->queue)
            write_first(writer);
        else
            pthread_cond_wait(&writer->wake, &writer->lock);
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

static bool start_thread(struct writer *writer)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    writer->started = pthread_create(&writer->thread, &attributes, write_queue, writer) == 0;
    pthread_attr_destroy(&attributes);
    return writer->started;
}

void writer_put(struct writer *writer, struct buffer *bytes)
{
    if (bytes->length == 0)
        return;
    pthread_mutex_lock(&writer->lock);
    if (writer->backlog == 0)
        writer->has_moved = true;
    writer->backlog += bytes->length;
    if (writer->queue && writer->queue->prev->bytes.length + bytes->length < GATHER_BELOW) {
        buffer_append(&writer->queue->prev->bytes, bytes->data, bytes->length);
        buffer_clear(bytes);
    } else {
        struct piece *piece = xcalloc(1, sizeof *piece);
        piece->bytes = *bytes;
        *bytes = (struct buffer){0};
        DL_APPEND(writer->queue, piece);
    }
    /* At the limit on processes there is no thread, and the output that explains a failure must still appear.
     */
    if (!writer->started && !start_thread(writer))
        write_first(writer);
    pthread_mutex_unlock(&writer->lock);
    pthread_cond_signal(&writer->wake);
}

size_t writer_backlog(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    size_t backlog = writer->backlog;
    pthread_mutex_unlock(&writer->lock);
    return backlog;
}

bool writer_is_stalled(struct writer *writer)
{
    return !atomic_exchange(&writer->has_moved, false) && writer_backlog(writer) > 0;
}

int writer_failure(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    int failure = writer->failure;
    pthread_mutex_unlock(&writer->lock);
    return failure;
}

void writer_destroy(struct writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->closing = true;
    bool stalled = writer->in_hand;
    pthread_mutex_unlock(&writer->lock);
    /* A thread that is stuck in a write keeps its writer until the process exits. */
    if (stalled)
        return;
    pthread_cond_signal(&writer->wake);
    if (writer->started)
        pthread_join(writer->thread, NULL);
    struct piece *piece, *next;
    DL_FOREACH_SAFE (writer->queue, piece, next)
        piece_free(piece);
    free(writer);
}
