/* Small services of the operating system that several layers use. */
#pragma once

#include <stdint.h>
#include <sys/time.h>

#include "runtime/base/alloc.h"
#include "runtime/base/idset.h"

struct token {
    char text[25];
};

/* Monotonic, so that a change of the wall clock moves no deadline. */
int64_t now_ms(void);
/* Since 1970, for telling people when something happened. It may jump. */
int64_t calendar_ms(void);
#define LATEST_CALENDAR_MS (INT64_C(1) << 47)
struct timeval timeval_from_ms(int64_t ms);

/* Letters and digits that nobody can guess. */
struct token token_create(void);
/* Likewise, and above 0. */
int64_t random_number(void);

/* A descriptor from which these bytes can be read, or -1 with errno. */
int memory_file(const void *data, size_t length);

/* This machine's name, or "localhost" if it has none. */
const char *host_name(void);

/* A live process's parent, or -1. */
int process_parent(int pid);
/* When a live process started, in ticks since the machine did, or -1. */
int64_t process_birth(int pid);
/* How long ago that was, to a tick. */
int64_t process_age_ms(int pid);

/* To the hard limit: the usual soft one of 1,024 is too few for a process with many tasks or peers. */
void raise_file_limit(void);

/* Writes everything, waiting if the descriptor is non-blocking. Returns -1 with errno. */
int write_all(int fd, const void *data, size_t length);

/* Makes a folder and its missing parents. Returns -1 with errno. */
int make_folders(const char *path);

/* Calls `visit` for each entry but "." and "..". A folder that cannot be read has none. */
void list_folder(const char *path, void (*visit)(void *context, const char *name), void *context);
/* Adds each N for which the folder has an entry called `prefix` and then N. */
void list_numbered(const char *path, const char *prefix, struct idset *numbers);

/* Removes a folder with all that it holds, following no links. A missing one is no error. */
void remove_tree(const char *path);

/* Makes a symbolic link hold `text`, atomically, or fails and leaves it as it was. Returns -1 with errno. */
int replace_link(const char *path, const char *text);
/* The number that a symbolic link holds, or 0. */
int64_t link_number(const char *path);

/* `path` if that is absolute, else the same beneath `folder`. To free. */
NEVER_NULL char *path_join(const char *folder, const char *path);

/* The path, to free, of a program that is installed beside the running one. */
NEVER_NULL char *sibling_program(const char *name);

/* To free: the working folder as the shell spells it, or "." if it has no name any more. */
NEVER_NULL char *working_folder(void);
