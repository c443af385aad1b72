/* The other processes that providers deal with: the commands that they run, and this one's ancestors. */
#pragma once

#include <sys/types.h>

#include "runtime/base/buffer.h"

/* This process's ends of a command's stdin, stdout and stderr. They do not block. */
struct command_pipes {
    int fds[3];
};

/* Starts a command on these three descriptors, with every signal at its default. It has a session of its own,
 * so that it can neither prompt nor get a terminal's signals. Returns an error number, or 0. */
int command_spawn(char *const *argv, char *const *env, const int *stdio, pid_t *pid);
/* The same on new pipes. Returns its process id, or -1. */
pid_t piped_spawn(char *const *argv, char *const *env, struct command_pipes *pipes, struct error *error);

/* Finds the nearest ancestor whose program, without its folder, starts with one of a NULL-terminated list.
 * Returns that one's position, else the list's length. */
size_t ancestor_nearest(const char *const *prefixes);
