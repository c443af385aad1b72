#include "runtime/wireup/server/channel.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/wireup/protocol.h"

#define READ_SIZE 65536

bool channel_receive(struct message *message)
{
    static struct buffer input;
    ssize_t length;
    while ((length = frame_decode(buffer_text(&input), input.length, message)) == 0) {
        ssize_t count = read(STDIN_FILENO, buffer_reserve(&input, READ_SIZE), READ_SIZE);
        if (count > 0)
            buffer_commit(&input, (size_t)count);
        else if (count == 0 || errno != EINTR)
            return false;
    }
    if (length < 0)
        channel_fail("the agent sent a malformed message");
    buffer_drop(&input, (size_t)length);
    return true;
}

void channel_send(struct message *message)
{
    static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;
    struct buffer frame = {0};
    frame_encode(message, &frame);
    pthread_mutex_lock(&writing);
    /* If the agent has gone, the main thread is about to read that. */
    write_all(STDIN_FILENO, frame.data, frame.length);
    pthread_mutex_unlock(&writing);
    buffer_clear(&frame);
    buffer_clear(&message->tail);
}

void channel_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *why = xvasprintf(format, arguments);
    va_end(arguments);
    struct message message = {.type = SERVER_FAILED};
    buffer_append_text(&message.tail, why);
    free(why);
    channel_send(&message);
    _exit(EXIT_MUSTER);
}
