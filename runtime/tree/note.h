/* What the two ends of a connection say in clear, before TLS: "MUSTER", a four-byte version, a kind, a
 * two-byte length, and a body. The first ten bytes keep their form in every version. */
#pragma once

#include "runtime/base/buffer.h"

enum note_kind {
    /* From the connector. */
    NOTE_LOCAL,
    NOTE_KEY,
    NOTE_MUNGE,
    NOTE_CREDENTIAL, /* body: its text */

    /* From the listener. */
    NOTE_PROCEED,        /* body: a nonce, in answer to NOTE_MUNGE */
    NOTE_UNACCEPTED,     /* that way of proving oneself, or that version */
    NOTE_BAD_CREDENTIAL, /* body: the verdict, as one byte */
};

enum note_progress {
    NOTE_IS_WHOLE,
    NOTE_IS_PARTIAL,
    NOTE_IS_CUT_OFF,
    NOTE_IS_GARBAGE,
    NOTE_IS_OF_OTHER_VERSION,
};

struct note {
    struct buffer bytes; /* clear it for the next note */
    uint32_t version;
    int kind;
    const char *body; /* followed by a NUL */
    size_t length;
};

/* Notes are few and small, so they always fit in the socket. Reading reports a lost connection. */
void note_send(int fd, enum note_kind kind, const void *body, size_t length);
/* Reads on, without waiting, and never past the note's end. */
enum note_progress note_read(int fd, struct note *note);
