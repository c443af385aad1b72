#include "runtime/store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/hash.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"

#define KEY_LIMIT (64 << 20)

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

static int write_file(const char *folder, const char *name, const char *text)
{
    char *path = path_join(folder, name);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    free(path);
    if (fd < 0)
        return -1;
    int result = write_all(fd, text, strlen(text));
    return close(fd) < 0 ? -1 : result;
}

static void count_entry(void *count, const char *name)
{
    (void)name;
    ++*(int *)count;
}

/* A folder that holds other things too is left as it is, since all that is secret lies under "jobs". */
static int make_state(const char *state, const char *jobs, struct error *error)
{
    if (access(jobs, F_OK) == 0)
        return 0;
    int entries = 0;
    list_folder(state, count_entry, &entries);
    if (make_folders(state) < 0 || (entries == 0 && chmod(state, 0700) < 0) ||
        (mkdir(jobs, 0700) < 0 && errno != EEXIST))
        return error_set(error, "cannot make the state folder %s: %s; choose another with --state", state,
                         strerror(errno));
    /* Stores hold environments, which must not slip into a repository. */
    write_file(jobs, ".gitignore", "*\n");
    return 0;
}

int state_check(const char *state, bool make, struct error *error)
{
    char *jobs = path_join(state, "jobs");
    bool failed = check_owner(state, error) < 0 || (make && make_state(state, jobs, error) < 0) ||
                  check_owner(jobs, error) < 0;
    free(jobs);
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

int64_t state_claim_job(const char *state, struct error *error)
{
    struct idset ids = {0};
    list_claims(state, &ids);
    int64_t job = idset_is_empty(&ids) ? 0 : idset_last(&ids);
    idset_clear(&ids);
    int failure;
    do {
        char *folder = state_job_folder(state, ++job);
        failure = mkdir(folder, 0700) < 0 ? errno : 0;
        free(folder);
    } while (failure == EEXIST);
    return failure ? error_set(error, "cannot make a job's folder in %s: %s", state, strerror(failure)) : job;
}

int state_publish_job(const char *state, int64_t job, const char *key, struct error *error)
{
    char *folder = state_job_folder(state, job);
    int result = write_file(folder, "key", key);
    if (result < 0)
        error_format(error, "cannot write to %s: %s", folder, strerror(errno));
    free(folder);
    return result;
}

bool state_has_job(const char *state, int64_t job, const char *key)
{
    char *path = xasprintf("%s/jobs/%" PRId64 "/key", state, job);
    struct buffer text = {0};
    struct error ignored;
    bool has =
        key ? buffer_read_file(&text, path, KEY_LIMIT, &ignored) == 0 && strcmp(buffer_text(&text), key) == 0
            : access(path, F_OK) == 0;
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
