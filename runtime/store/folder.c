#include "runtime/store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/hash.h"
#include "runtime/base/strlist.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"

#define KEY_LIMIT (64 << 20)
/* A workflow's key starts with a digit. */
#define DIRECT_PREFIX "exec "
#define DIRECT_NAME_LIMIT 1024

static int check_owner(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return errno == ENOENT
                   ? 0
                   : error_set(error, "cannot use the state folder %s: %s", path, strerror(errno));
    if (status.st_uid != geteuid())
        return error_set(error, "the state folder %s belongs to another user: choose your own with --state",
                         path);
    if (!S_ISDIR(status.st_mode))
        return error_set(error, "%s is not a folder: choose another with --state", path);
    return 0;
}

int state_write_error(const char *folder, struct error *error)
{
    return error_set(error, "cannot write to %s: %s", folder, strerror(errno));
}

static int write_new_file(const char *path, const char *data, size_t length)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -1;
    int result = write_all(fd, data, length);
    return close(fd) < 0 ? -1 : result;
}

static int replace_file(const char *folder, const char *name, const char *data, size_t length,
                        struct error *error)
{
    char *path = path_join(folder, name);
    char *fresh = xasprintf("%s.new", path);
    unlink(fresh);
    bool failed = write_new_file(fresh, data, length) < 0 || rename(fresh, path) < 0;
    if (failed) {
        state_write_error(folder, error);
        unlink(fresh);
    }
    free(fresh);
    free(path);
    return failed ? -1 : 0;
}

int state_write_secret(const char *folder, const char *name, const struct buffer *bytes, struct error *error)
{
    return replace_file(folder, name, bytes->data, bytes->length, error);
}

int state_sync(const char *folder, const char *name)
{
    char *path = path_join(folder, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    /* Some file systems cannot sync a folder, and say so with EINVAL. */
    int cause = fd < 0 || (fsync(fd) < 0 && errno != EINVAL) ? errno : 0;
    if (fd >= 0)
        close(fd);
    free(path);
    errno = cause;
    return cause ? -1 : 0;
}

static void count_entry(void *count, const char *name)
{
    (void)name;
    ++*(int *)count;
}

/* A folder that holds other things too is left as it is, since all that is secret lies in its parts. */
static int make_part(const char *state, const char *part, struct error *error)
{
    if (access(part, F_OK) == 0)
        return 0;
    int entries = 0;
    list_folder(state, count_entry, &entries);
    if (make_folders(state) < 0 || (entries == 0 && chmod(state, 0700) < 0) ||
        (mkdir(part, 0700) < 0 && errno != EEXIST))
        return error_set(error, "cannot make the state folder %s: %s; choose another with --state", state,
                         strerror(errno));
    /* Environments and keys must not slip into a repository. */
    char *path = path_join(part, ".gitignore");
    write_new_file(path, "*\n", 2);
    free(path);
    return 0;
}

int state_check(const char *state, bool make, struct error *error)
{
    char *jobs = path_join(state, "jobs");
    char *instance = state_instance_folder(state);
    bool failed = check_owner(state, error) < 0 || (make && make_part(state, jobs, error) < 0) ||
                  check_owner(jobs, error) < 0 || check_owner(instance, error) < 0;
    free(instance);
    free(jobs);
    return failed ? -1 : 0;
}

char *state_instance_folder(const char *state)
{
    return path_join(state, "instance");
}

int state_make_instance_folder(const char *state, struct error *error)
{
    char *folder = state_instance_folder(state);
    bool failed = state_check(state, true, error) < 0 || make_part(state, folder, error) < 0 ||
                  check_owner(folder, error) < 0 ||
                  (chmod(folder, 0700) < 0 && state_write_error(folder, error) < 0);
    free(folder);
    return failed ? -1 : 0;
}

char *state_job_folder(const char *state, int64_t job)
{
    return xasprintf("%s/jobs/%" PRId64, state, job);
}

/* Also those of jobs that are being made, or whose making was cut short. */
static void list_claims(const char *state, struct idset *ids)
{
    char *jobs = path_join(state, "jobs");
    list_numbered(jobs, "", ids);
    free(jobs);
}

static int64_t last_claim(const char *state)
{
    struct idset ids = {0};
    list_claims(state, &ids);
    int64_t job = idset_is_empty(&ids) ? 0 : idset_last(&ids);
    idset_clear(&ids);
    return job;
}

/* The link only says where to start, and outlasts folders that are removed. Making the folder decides. */
int64_t state_claim_job(const char *state, struct error *error)
{
    char *link = path_join(state, "jobs/last");
    int64_t job = link_number(link);
    if (job <= 0 || job > INT64_MAX / 2)
        job = last_claim(state);
    int failure;
    do {
        char *folder = state_job_folder(state, ++job);
        failure = mkdir(folder, 0700) < 0 ? errno : 0;
        free(folder);
    } while (failure == EEXIST);
    if (!failure)
        replace_link(link, number_format(job).text);
    free(link);
    return failure ? error_set(error, "cannot make a job's folder in %s: %s; name another place with --state",
                               state, strerror(failure))
                   : job;
}

int state_publish_job(const char *state, int64_t job, const char *key, struct error *error)
{
    char *folder = state_job_folder(state, job);
    int result = replace_file(folder, "key", key, strlen(key), error);
    free(folder);
    return result;
}

static void remove_entry(void *folder, const char *name)
{
    char *path = path_join(folder, name);
    unlink(path);
    free(path);
}

void state_withdraw_job(const char *folder)
{
    remove_entry((void *)folder, "key");
    list_folder(folder, remove_entry, (void *)folder);
}

char *state_direct_key(const char *name)
{
    return xasprintf(DIRECT_PREFIX "%.*s", DIRECT_NAME_LIMIT, name);
}

char *state_direct_name(const char *folder)
{
    char *path = path_join(folder, "key");
    struct buffer key = {0};
    struct error ignored;
    bool is_direct = buffer_read_file(&key, path, sizeof DIRECT_PREFIX + DIRECT_NAME_LIMIT, &ignored) == 0 &&
                     starts_with(buffer_text(&key), DIRECT_PREFIX);
    char *name = is_direct ? xstrdup(key.data + strlen(DIRECT_PREFIX)) : NULL;
    buffer_clear(&key);
    free(path);
    return name;
}

int state_refuse_direct(const char *folder, struct error *error)
{
    char *name = state_direct_name(folder);
    int result = name ? error_set(error,
                                  "that job is a direct launch of %s, and only workflows can be resumed: "
                                  "start it again with muster exec",
                                  name)
                      : 0;
    free(name);
    return result;
}

bool state_has_job(const char *state, int64_t job, const char *key)
{
    char *path = xasprintf("%s/jobs/%" PRId64 "/key", state, job);
    struct buffer text = {0};
    struct error ignored;
    struct stat status;
    /* A key that is empty did not reach the disk. */
    bool has =
        key ? buffer_read_file(&text, path, KEY_LIMIT, &ignored) == 0 && strcmp(buffer_text(&text), key) == 0
            : stat(path, &status) == 0 && status.st_size > 0;
    buffer_clear(&text);
    free(path);
    return has;
}

int state_elect_job(const char *state, int64_t job, const char *key, struct error *error)
{
    char *path = xasprintf("%s/jobs/first-%016" PRIx64, state, hash_bytes(HASH_START, key, strlen(key)));
    int64_t first = symlink(number_format(job).text, path) == 0 ? job : link_number(path);
    bool has_lost = first != job && state_has_job(state, first, key);
    if (first != job && !has_lost)
        replace_link(path, number_format(job).text);
    free(path);
    return has_lost ? error_set(error,
                                "job %" PRId64 " has just been started for the same workflow and parameters",
                                first)
                    : 0;
}

void state_list_jobs(const char *state, struct idset *jobs)
{
    list_claims(state, jobs);
    for (int64_t job = IDSET_NONE; (job = idset_next(jobs, job)) != IDSET_NONE;)
        if (!state_has_job(state, job, NULL))
            idset_remove(jobs, job);
}

int64_t state_newest_job(const char *state, const char *key)
{
    struct idset ids = {0};
    list_claims(state, &ids);
    while (!idset_is_empty(&ids) && !state_has_job(state, idset_last(&ids), key))
        idset_remove(&ids, idset_last(&ids));
    int64_t job = idset_is_empty(&ids) ? 0 : idset_last(&ids);
    idset_clear(&ids);
    return job;
}
