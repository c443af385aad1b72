#include "runtime/store/owner.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "runtime/base/strlist.h"
#include "runtime/base/system.h"
#include "runtime/store/folder.h"

/* Far longer than any heartbeat, stall or likely difference between clocks. */
#define LONG_SILENCE_SECONDS 600
#define PREFIX "owner."

/* A link holds the fields below, or one of these words and an address. */
#define RELEASED "nobody"
#define STANDING "instance"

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

/* Names this boot and its process and network namespaces: within one such system, pids and sockets mean the
 * same. */
static char *system_identity(void)
{
    struct buffer boot = {0};
    struct error ignored;
    buffer_read_file(&boot, "/proc/sys/kernel/random/boot_id", 4096, &ignored);
    struct stat pids = {0};
    struct stat network = {0};
    stat("/proc/self/ns/pid", &pids);
    stat("/proc/self/ns/net", &network);
    char *identity = xasprintf("%.*s-%ju-%ju", (int)strcspn(buffer_text(&boot), "\n"), buffer_text(&boot),
                               (uintmax_t)pids.st_ino, (uintmax_t)network.st_ino);
    buffer_clear(&boot);
    return identity;
}

static void judge(struct owner *owner, char *const *fields, const struct stat *status)
{
    owner->pid = (int)strtol(fields[FIELD_PID], NULL, 10);
    snprintf(owner->address, sizeof owner->address, "%s", fields[FIELD_ADDRESS]);
    snprintf(owner->host, sizeof owner->host, "%s", fields[FIELD_HOST]);
    owner->heartbeat_ns = (int64_t)status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec;
    char *system = system_identity();

    if (strcmp(system, fields[FIELD_SYSTEM]) == 0)
        owner->state =
            process_birth(owner->pid) == strtoll(fields[FIELD_STARTED], NULL, 10) ? OWNER_HERE : OWNER_NONE;
    else if (time(NULL) - status->st_mtime < LONG_SILENCE_SECONDS)
        owner->state = OWNER_ELSEWHERE;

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

/* Returns the address among the fields, or "". */
static const char *read_fields(const char *folder, int64_t generation, struct strings *fields,
                               struct stat *status)
{
    char *path = link_path(folder, generation);
    char text[512] = "";
    if (readlink(path, text, sizeof text - 1) > 0 && (!status || lstat(path, status) == 0))
        strings_split(fields, text, " ");
    free(path);
    if (fields->count >= FIELD_COUNT)
        return fields->items[FIELD_ADDRESS];
    return fields->count == 2 ? fields->items[1] : "";
}

static bool is_kind(const struct strings *fields, const char *word)
{
    return fields->count == 2 && strcmp(fields->items[0], word) == 0;
}

static void find_process(const char *folder, struct owner *owner)
{
    *owner = (struct owner){.generation = last_generation(folder)};
    struct stat status;
    struct strings fields = {0};
    const char *address = read_fields(folder, owner->generation, &fields, &status);
    owner->is_standing = is_kind(&fields, STANDING);
    if (owner->is_standing)
        snprintf(owner->address, sizeof owner->address, "%s", address);
    else if (fields.count >= FIELD_COUNT)
        judge(owner, fields.items, &status);
    strings_clear(&fields);
}

void owner_find(const char *folder, struct owner *owner)
{
    find_process(folder, owner);
    if (!owner->is_standing)
        return;
    /* By name, since "jobs" may be a link to somewhere else. */
    char *path = xstrdup(folder);
    char *instance_folder = state_instance_folder(dirname(dirname(path)));
    struct owner instance;
    find_process(instance_folder, &instance);
    if (strcmp(instance.address, owner->address) == 0) {
        instance.generation = owner->generation;
        instance.is_standing = true;
        *owner = instance;
    }
    free(instance_folder);
    free(path);
}

enum owner_tie owner_find_tie(const char *folder, const char *address, int64_t *generation)
{
    struct idset generations = {0};
    list_numbered(folder, PREFIX, &generations);
    enum owner_tie tie = TIE_NONE;
    *generation = 0;
    for (bool is_last = true; tie == TIE_NONE && !idset_is_empty(&generations); is_last = false) {
        struct strings fields = {0};
        int64_t number = idset_last(&generations);
        idset_remove(&generations, number);
        if (strcmp(read_fields(folder, number, &fields, NULL), address) == 0) {
            tie = is_kind(&fields, RELEASED) ? TIE_RELEASED : is_last ? TIE_HELD : TIE_LOST;
            *generation = number;
        }
        strings_clear(&fields);
    }
    idset_clear(&generations);
    return tie;
}

/* Frees `text`. */
static int64_t make_link(const char *folder, int64_t generation, char *text, struct error *error)
{
    char *path = link_path(folder, generation);
    if (symlink(text, path) < 0)
        generation = errno == EEXIST ? error_set(error, "another Muster has just taken over %s", folder)
                                     : state_write_error(folder, error);
    free(path);
    free(text);
    return generation;
}

int64_t owner_take(const char *folder, int64_t previous, const char *address, pid_t pid, struct error *error)
{
    char *system = system_identity();

    char *text =
        xasprintf("%s %d %" PRId64 " %s %s", system, pid, MAX(process_birth(pid), 0), address, host_name());

    free(system);
    return make_link(folder, previous + 1, text, error);
}

int64_t owner_take_for_instance(const char *folder, int64_t previous, const char *address,
                                struct error *error)
{
    return make_link(folder, previous + 1, xasprintf(STANDING " %s", address), error);
}

/* Returns 0 if the link is there, and else errno. */
static int look_for(const char *folder, int64_t generation)
{
    char *path = link_path(folder, generation);
    struct stat status;
    int cause = lstat(path, &status) < 0 ? errno : 0;
    free(path);
    return cause;
}

void owner_explain_loss(const char *folder, struct error *error)
{
    if (last_generation(folder) == 0)
        error_format(error, "%s has been removed", folder);
    else
        error_format(error, "another Muster has taken over %s", folder);
}

int owner_check(const char *folder, int64_t generation, struct error *error)
{
    if (look_for(folder, generation) != ENOENT && look_for(folder, generation + 1) != 0)
        return 0;
    owner_explain_loss(folder, error);
    return -1;
}

int owner_check_address(const char *folder, int64_t generation, const char *address, struct error *error)
{
    struct strings fields = {0};
    const char *found = read_fields(folder, generation, &fields, NULL);
    bool is_replaced = *found && strcmp(found, address) != 0;
    strings_clear(&fields);
    if (!is_replaced)
        return owner_check(folder, generation, error);
    owner_explain_loss(folder, error);
    return -1;
}

int owner_beat(const char *folder, int64_t generation, struct error *error)
{
    char *path = link_path(folder, generation);
    utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW);
    free(path);
    return owner_check(folder, generation, error);
}

int owner_release(const char *folder, int64_t generation)
{
    struct strings fields = {0};
    char *text = xasprintf(RELEASED " %s", read_fields(folder, generation, &fields, NULL));
    char *path = link_path(folder, generation);
    int cause = replace_link(path, text) < 0 ? errno : 0;
    free(path);
    free(text);
    strings_clear(&fields);
    errno = cause;
    return cause ? -1 : 0;
}
