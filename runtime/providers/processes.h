/* The other processes that providers deal with: the commands that they run, and this one's ancestors. */
#pragma once

#include <sys/types.h>

#include "runtime/base/buffer.h"

/* This process's ends of a command's stdin, stdout and stderr. They do not block. */
struct command_pipes {
    int fds[3];
};

/* Starts a command in a session of its own, so that it can neither prompt nor get a terminal's signals.
 * Returns its process id, or -1. */
pid_t piped_spawn(char *const *argv, char *const *env, struct command_pipes *pipes, struct error *error);

/* Runs a command that should answer at once, and appends its stdout. An error holds its stderr. */
int piped_ask(char *const *argv, struct buffer *answer, struct error *error);

/* Finds the nearest ancestor whose program, without its folder, starts with one of a NULL-terminated list.
 * Returns that one's position, else the list's length. */
size_t ancestor_nearest(const char *const *prefixes);
