/* Copies what is typed at the keeper's terminal into a pipe, which the child gets as its stdin. The terminal
 * is read only while the keeper is in the foreground, so a background launch is never stopped and steals
 * nothing. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <termios.h>

struct terminal {
    int pipe; /* the writing end; -1 when there is nothing, or nothing more, to copy */
    bool wants_raw;
    bool is_raw;
    struct termios saved;
    char typed[4096];
    size_t length;
};

/* Returns the descriptor that the child should have as its stdin, or -1 with errno.
 * With `raw`, keys such as Ctrl-C go to the pipe as they are. */
int terminal_open(struct terminal *terminal, bool raw);

/* Says what to wait for, and returns for how many milliseconds at most, or -1. */
int terminal_prepare(struct terminal *terminal, struct pollfd *wait);
/* Call when that has happened. */
void terminal_copy(struct terminal *terminal);

/* Puts the terminal's modes back, until the next terminal_prepare(). */
void terminal_restore(struct terminal *terminal);
