/* An attached command's stdout and stderr: tasks' output with its labels, Muster's messages, and the progress
 * line. Nothing here blocks. */
#pragma once

#include "runtime/link/link.h"

struct console;

/* Calls `changed` from the loop when something has been written, or a write has failed. */
struct console *console_create(struct event_base *base, void (*changed)(void *context), void *context,
                               struct error *error);
/* Drops what has not been written. Takes NULL. */
void console_destroy(struct console *console);

/* Shows a MESSAGE_OUTPUT, with `label` (unless NULL) before each line. May take the tail. */
void console_output(struct console *console, struct message *message, const char *label);
/* A workflow's label for a MESSAGE_OUTPUT, to free: "solve/13[2]: ". */
char *console_label(const char *step, bool indexed, int tasks, const struct message *message);
/* Ends any line that is open. */
void console_close_lines(struct console *console);
/* Shows "muster: ..." on a line of its own on stderr. */
PRINTF_LIKE(2, 3) void console_say(struct console *console, const char *format, ...);

bool console_has_terminal(const struct console *console);
/* Replaces the line at the foot of the terminal, which stays until other text comes. "" removes it. */
void console_progress(struct console *console, const char *text);

void console_watch_readers(struct console *console);
/* Gives up on stdout or stderr if it has taken nothing since the last call of either of these, and returns
 * whether it has. */
bool console_drop_stalled(struct console *console);

/* Bytes that have yet to be written. */
size_t console_backlog(const struct console *console);
/* The errno of a write that failed, or 0. */
int console_failure(const struct console *console);
