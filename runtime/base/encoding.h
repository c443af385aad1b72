/* Turns a file's bytes into text. */
#pragma once

#include <stdint.h>

#include "runtime/base/buffer.h"

struct decoded {
    const char *text; /* in the bytes themselves, or in `converted` */
    size_t length;
    bool flawed;             /* it stops where the UTF-16 was damaged */
    struct buffer converted; /* to clear */
};

/* The first `length` bytes without a byte order mark, and as UTF-8 if that mark says UTF-16. */
struct decoded text_decode(const struct buffer *file, size_t length);

/* The length of the character that `text` starts with, or 0 unless that is well formed and above ASCII. */
size_t utf8_decode(const char *text, uint32_t *code);

#define BLANKS " \t"
#define LINE_ENDS "\r\n"

/* What follows the first LF, CR or CRLF, or else the end of the text. */
const char *next_line(const char *text);
