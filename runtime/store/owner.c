#include "runtime/store/owner.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "runtime/base/strlist.h"
#include "runtime/base/system.h"

/* Far longer than any heartbeat, stall or likely difference between clocks. */
#define LONG_SILENCE_SECONDS 600
#define PREFIX "owner."
#define RELEASED "nobody"

enum field {
    FIELD_SYSTEM,
    FIELD_PID,
    FIELD_STARTED,
    FIELD_ADDRESS,
    FIELD_HOST,
    FIELD_COUNT
};

static char *link_path(const char *folder, int64_t generation)
{
    return xasprintf("%s/" PREFIX "%" PRId64, folder, generation);
}

static void read_words(const char *path, const char *after, struct strings *words)
{
    struct buffer text = {0};
    struct error ignored;
    buffer_read_file(&text, path, 4096, &ignored);
    const char *start = after ? strrchr(buffer_text(&text), *after) : buffer_text(&text);
    strings_split(words, start ? start : "", " \n");
    buffer_clear(&text);
}

/* Names this boot and its process and network namespaces: within one such system, pids and sockets mean the
 * same. */
static char *system_identity(void)
{
    struct strings boot = {0};
    read_words("/proc/sys/kernel/random/boot_id", NULL, &boot);
    struct stat pids = {0};
    struct stat network = {0};
    stat("/proc/self/ns/pid", &pids);
    stat("/proc/self/ns/net", &network);
    char *identity = xasprintf("%s-%ju-%ju", boot.count ? boot.items[0] : "", (uintmax_t)pids.st_ino,
                               (uintmax_t)network.st_ino);
    strings_clear(&boot);
    return identity;
}

/* When a live process started, in the kernel's ticks; "-" for one that has died. To free. */
static char *start_time(int pid)
{
    enum {
        STATE = 1,
        STARTED = 20
    };
    char *path = xasprintf("/proc/%d/stat", pid);
    struct strings words = {0};
    read_words(path, ")", &words);
    char *started =
        xstrdup(words.count > STARTED && !strchr("ZX", *words.items[STATE]) ? words.items[STARTED] : "-");
    strings_clear(&words);
    free(path);
    return started;
}

static void judge(struct owner *owner, char *const *fields, const struct stat *status)
{
    owner->pid = (int)strtol(fields[FIELD_PID], NULL, 10);
    snprintf(owner->address, sizeof owner->address, "%s", fields[FIELD_ADDRESS]);
    snprintf(owner->host, sizeof owner->host, "%s", fields[FIELD_HOST]);
    owner->heartbeat_ns = (int64_t)status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec;
    char *system = system_identity();
    char *started = start_time(owner->pid);
    if (strcmp(system, fields[FIELD_SYSTEM]) == 0)
        owner->state = strcmp(started, fields[FIELD_STARTED]) == 0 ? OWNER_HERE : OWNER_NONE;
    else if (time(NULL) - status->st_mtime < LONG_SILENCE_SECONDS)
        owner->state = OWNER_ELSEWHERE;
    free(started);
    free(system);
}

static int64_t last_generation(const char *folder)
{
    struct idset generations = {0};
    list_numbered(folder, PREFIX, &generations);
    int64_t last = idset_is_empty(&generations) ? 0 : idset_last(&generations);
    idset_clear(&generations);
    return last;
}

void owner_find(const char *folder, struct owner *owner)
{
    *owner = (struct owner){.generation = last_generation(folder)};
    char *path = link_path(folder, owner->generation);
    char text[512] = "";
    struct stat status;
    struct strings fields = {0};
    if (readlink(path, text, sizeof text - 1) > 0 && lstat(path, &status) == 0)
        strings_split(&fields, text, " ");
    if (fields.count >= FIELD_COUNT)
        judge(owner, fields.items, &status);
    strings_clear(&fields);
    free(path);
}

int64_t owner_take(const char *folder, int64_t previous, const char *address, struct error *error)
{
    struct utsname machine;
    uname(&machine);
    char *system = system_identity();
    char *started = start_time(getpid());
    char *text = xasprintf("%s %d %s %s %s", system, getpid(), started, address,
                           *machine.nodename ? machine.nodename : "-");
    int64_t generation = previous + 1;
    char *path = link_path(folder, generation);
    if (symlink(text, path) < 0)
        generation = errno == EEXIST ? error_set(error, "another Muster has just taken over %s", folder)
                                     : error_set(error, "cannot write to %s: %s", folder, strerror(errno));
    free(path);
    free(text);
    free(started);
    free(system);
    return generation;
}

int owner_beat(const char *folder, int64_t generation, struct error *error)
{
    char *path = link_path(folder, generation);
    int failure = utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW) < 0 ? errno : 0;
    free(path);
    if (failure == ENOENT)
        return error_set(error, "%s has been removed", folder);
    return last_generation(folder) > generation ? error_set(error, "another Muster has taken over %s", folder)
                                                : 0;
}

void owner_release(const char *folder, int64_t generation)
{
    char *path = link_path(folder, generation);

    /* If this fails, as on a full disk, the owner is found to have died instead. */
    replace_link(path, RELEASED);
    free(path);
}
