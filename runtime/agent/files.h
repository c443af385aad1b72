/* The files that a step's stdout and stderr keys name. */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"
#include "runtime/base/strlist.h"

/* Which index of a job has written to which file. A zeroed one is empty. */
struct file_users {
    struct file_user *slots;
    size_t capacity;
    size_t count;
};

/* The files that one attempt has open, so that its ranks and its two streams can share one. */
struct open_files {
    struct strings paths;
    int *fds;                      /* one for each path */
    struct strings made_elsewhere; /* by its first node, so that they are only added to */
};

struct file_request {
    const char *path; /* absolute */
    int step;
    int64_t index;
    int attempt;
};

/* Returns a descriptor that appends, and that `files` keeps; or -1. Makes missing folders, sets an earlier
 * attempt's file aside as PATH.N, and refuses a file that another index has used. */
int files_open(struct open_files *files, struct file_users *users, const struct file_request *request,
               struct error *error);

void open_files_clear(struct open_files *files);
void file_users_clear(struct file_users *users);
