#include "runtime/agent/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/hash.h"
#include "runtime/base/system.h"

/* Hashes stand for both, since a job may write a million files. */
struct file_user {
    uint64_t path; /* 0 in an empty slot */
    uint64_t user;
};

static struct file_user *find_slot(const struct file_users *users, uint64_t path)
{
    size_t at = path % users->capacity;
    while (users->slots[at].path && users->slots[at].path != path)
        at = (at + 1) % users->capacity;
    return &users->slots[at];
}

static void make_room(struct file_users *users)
{
    if (4 * users->count < 3 * users->capacity)
        return;
    struct file_users larger = {.capacity = 2 * users->capacity + 61, .count = users->count};
    larger.slots = xcalloc(larger.capacity, sizeof *larger.slots);
    for (size_t i = 0; i < users->capacity; i++)
        if (users->slots[i].path)
            *find_slot(&larger, users->slots[i].path) = users->slots[i];
    free(users->slots);
    *users = larger;
}

static bool claim(struct file_users *users, const char *path, const struct file_request *request)
{
    uint64_t user = hash_bytes(hash_bytes(HASH_START, &request->step, sizeof request->step), &request->index,
                               sizeof request->index);
    struct file_user wanted = {hash_bytes(HASH_START, path, strlen(path)) | 1, user};
    make_room(users);
    struct file_user *slot = find_slot(users, wanted.path);
    if (!slot->path) {
        *slot = wanted;
        users->count++;
    }
    return slot->user == wanted.user;
}

/* With its folder made and resolved, so that one file has one name. To free, or NULL with errno. */
static char *settle_path(const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    char *folder = xstrndup(path, (size_t)(name - path));
    char *real = make_folders(folder) < 0 ? NULL : realpath(folder, NULL);
    char *settled = real ? path_join(real, name) : NULL;
    free(real);
    free(folder);
    return settled;
}

static int set_aside(const char *path, int attempt)
{
    char *earlier = xasprintf("%s.%d", path, attempt - 1);
    int result = rename(path, earlier);
    free(earlier);
    return result;
}

/* A device or a pipe is simply opened. */
static int open_path(struct file_users *users, const char *path, bool is_fresh,
                     const struct file_request *request, struct error *error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    bool is_plain = !exists || S_ISREG(status.st_mode);
    if (is_plain && !claim(users, path, request))
        return error_set(error, "another index has written to %s: put ${MUSTER_INDEX} in its name", path);
    if (is_fresh && is_plain && exists && request->attempt > 1 && set_aside(path, request->attempt) < 0)
        return error_set(error, "cannot set the earlier %s aside: %s", path, strerror(errno));
    /* Without O_NONBLOCK, a pipe with no reader would stop the agent. */
    int fd =
        open(path, O_WRONLY | O_CREAT | (is_fresh ? O_TRUNC : 0) | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (fd < 0)
        return error_set(error, "cannot write %s: %s", path, strerror(errno));
    fcntl(fd, F_SETFL, O_APPEND);
    return fd;
}

int files_open(struct open_files *files, struct file_users *users, const struct file_request *request,
               struct error *error)
{
    char *path = settle_path(request->path);
    if (!path)
        return error_set(error, "cannot make the folder for %s: %s", request->path, strerror(errno));
    for (size_t i = 0; i < files->paths.count; i++) {
        if (strcmp(files->paths.items[i], path) == 0) {
            free(path);
            return files->fds[i];
        }
    }
    int fd = open_path(users, path, !strings_contain(&files->made_elsewhere, path), request, error);
    if (fd >= 0) {
        size_t count = files->paths.count;
        *ARRAY_PUSH(files->fds, count) = fd;
        strings_add(&files->paths, path);
    }
    free(path);
    return fd;
}

void open_files_clear(struct open_files *files)
{
    for (size_t i = 0; i < files->paths.count; i++)
        close(files->fds[i]);
    free(files->fds);
    strings_clear(&files->paths);
    strings_clear(&files->made_elsewhere);
    *files = (struct open_files){0};
}

void file_users_clear(struct file_users *users)
{
    free(users->slots);
}
