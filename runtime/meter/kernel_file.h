/* Small files of /proc and /sys, which give fresh text whenever they are read from the start. */
#pragma once

#include "runtime/base/buffer.h"

/* One that is read often. A zeroed one is closed. */
struct kernel_file {
    bool is_open;
    int fd;
};

/* Replaces `text` with the file's, opening it if need be. With a `file`, keeps it open unless descriptors are
 * scarce. Returns false with errno, and leaves `text` empty. */
PRINTF_LIKE(3, 4) bool kernel_file_read(struct kernel_file *file, struct buffer *text, const char *path, ...);
void kernel_file_close(struct kernel_file *file);

/* The number after `key`, which starts a line and includes its separator; 0 if there is no such line. */
int64_t kernel_field(const struct buffer *text, const char *key);
/* The number that `text` starts with, or 0. */
int64_t kernel_number(const struct buffer *text);
