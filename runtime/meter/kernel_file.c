#include "runtime/meter/kernel_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define CHUNK 8192
/* The kernel fills a page if it can, so a much shorter read is the last. */
#define SHORT_READ 3072

/* Descriptors are given out lowest first, so three quarters of them are left for tasks' pipes. */
static bool may_keep(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur / 4;
}

static bool read_whole(int fd, struct buffer *text)
{
    ssize_t count;
    do {
        count = pread(fd, buffer_reserve(text, CHUNK), CHUNK, (off_t)text->length);
        buffer_commit(text, count > 0 ? (size_t)count : 0);
    } while (count > SHORT_READ);
    return count >= 0;
}

bool kernel_file_read(struct kernel_file *file, struct buffer *text, const char *path, ...)
{
    text->length = 0;
    *buffer_reserve(text, CHUNK) = '\0';
    if (file && file->is_open)
        return read_whole(file->fd, text);
    va_list arguments;
    va_start(arguments, path);
    char *name = xvasprintf(path, arguments);
    va_end(arguments);
    int fd = open(name, O_RDONLY | O_CLOEXEC);
    int cause = fd < 0 || !read_whole(fd, text) ? errno : 0;
    free(name);
    if (file && !cause && may_keep(fd))
        *file = (struct kernel_file){true, fd};
    else if (fd >= 0)
        close(fd);
    errno = cause;
    return !cause;
}

void kernel_file_close(struct kernel_file *file)
{
    if (file->is_open)
        close(file->fd);
    file->is_open = false;
}

int64_t kernel_field(const struct buffer *text, const char *key)
{
    const char *start = buffer_text(text);
    for (const char *at = start; (at = strstr(at, key)); at++)
        if (at == start || at[-1] == '\n')
            return strtoll(at + strlen(key), NULL, 10);
    return 0;
}

int64_t kernel_number(const struct buffer *text)
{
    return strtoll(buffer_text(text), NULL, 10);
}
