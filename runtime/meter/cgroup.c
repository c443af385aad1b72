#include "runtime/meter/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/base/units.h"
#include "runtime/keeper/cgroups.h"

#define LEAST_CHANGE (512 << 10)
#define MOST_REPEATS 30

struct cgroup_home {
    char *name;
    char *memory;
    bool unified; /* whether that is version 2's */
    char *cpu;    /* version 2's, if it is another and could be made */
    int64_t made;
};

struct cgroup {
    char *memory;
    bool unified;
    char *cpu;
    int doors[MOST_DOORS];
    struct kernel_file charged, stat, events, cpu_stat;
    int64_t charged_bytes, mapped_bytes; /* when `footprint` was read */
    int repeats_left;
    struct footprint footprint;
};

const struct cgroup_dialect *cgroup_dialect(bool unified)
{
    /* Through "tasks" a thread moves itself without the kernel's global lock on forks. */
    static const struct cgroup_dialect dialects[] = {
        {"memory.limit_in_bytes", "memory.usage_in_bytes", "memory.oom_control", "tasks", "total_rss ",
         "total_shmem "},
        {"memory.max", "memory.current", "memory.events", "cgroup.procs", "anon ", "shmem "},
    };
    return &dialects[unified];
}

/* Returns the new folder, or NULL with errno. */
static char *make_group(const char *parent, const char *name)
{
    char *folder = path_join(parent, name);
    if (mkdir(folder, 0755) == 0)
        return folder;
    int cause = errno;
    free(folder);
    errno = cause;
    return NULL;
}

/* Whether the group holds nothing but this process's parent, which is its keeper, and their descendants. */
static bool is_ours_alone(const char *folder)
{
    struct buffer list = {0}, status = {0};
    bool is_ours = kernel_file_read(NULL, &list, "%s/cgroup.procs", folder);
    for (char *cursor = list.data; is_ours && *cursor && cursor[1];) {
        int64_t pid = strtol(cursor, &cursor, 10);
        while (pid > 0 && pid != getppid() && kernel_file_read(NULL, &status, "/proc/%d/status", (int)pid))
            pid = kernel_field(&status, "PPid:");
        is_ours = pid > 0;
    }
    buffer_clear(&list);
    buffer_clear(&status);
    return is_ours;
}

/* Version 2 gives a controller to a group's children only while the group has no process of its own. */
static int hand_memory_down(const char *own, const char *home, struct error *error)
{
    int result = cgroups_write(own, "cgroup.subtree_control", "+memory");
    if (result < 0 && errno == EBUSY) {
        if (!is_ours_alone(own))
            return error_set(error,
                             "other programs share the cgroup %s: start Muster in its own, as with "
                             "\"systemd-run --user --scope -p Delegate=yes\"",
                             own);
        char *refuge = make_group(home, CGROUP_REFUGE);
        if (refuge && cgroups_move_all(own, refuge) == 0)
            result = cgroups_write(own, "cgroup.subtree_control", "+memory");
        free(refuge);
    }
    if (result < 0 || cgroups_write(home, "cgroup.subtree_control", "+memory") < 0)
        return error_set(error, "the memory controller is not delegated to the cgroup %s: %s", own,
                         strerror(errno));
    return 0;
}

static char *make_cpu_home(const char *name)
{
    bool unified = false;
    char *own = cgroups_own_folder("", &unified);
    char *procs = own ? path_join(own, "cgroup.procs") : NULL;
    char *folder = procs && access(procs, W_OK) == 0 ? make_group(own, name) : NULL;
    free(procs);
    free(own);
    return folder;
}

struct cgroup_home *cgroup_home_create(const char *name, struct error *error)
{
    struct cgroup_home *home = xcalloc(1, sizeof *home);
    home->name = xstrdup(name);
    char *own = cgroups_own_folder("memory", &home->unified);
    int result = 0;
    if (!own)
        result = error_set(error, "this kernel has no memory cgroups");
    else if (!(home->memory = make_group(own, name)))
        result = error_set(error, "cannot make a cgroup in %s: %s", own, strerror(errno));
    else if (home->unified)
        result = hand_memory_down(own, home->memory, error);
    else
        home->cpu = make_cpu_home(name);
    free(own);
    if (result == 0)
        return home;
    cgroup_home_destroy(home);
    return NULL;
}

void cgroup_home_destroy(struct cgroup_home *home)
{
    if (!home)
        return;
    if (home->memory)
        cgroups_remove(home->name);
    free(home->name);
    free(home->memory);
    free(home->cpu);
    free(home);
}

struct cgroup *cgroup_create(struct cgroup_home *home, bool counts_cpu)
{
    struct quantity name = number_format(home->made++);
    char *memory = make_group(home->memory, name.text);
    if (!memory)
        return NULL;
    struct cgroup *cgroup = xcalloc(1, sizeof *cgroup);
    *cgroup = (struct cgroup){.memory = memory, .unified = home->unified, .doors = {-1, -1}};
    cgroup->cpu = counts_cpu && home->cpu ? make_group(home->cpu, name.text) : NULL;
    return cgroup;
}

void cgroup_destroy(struct cgroup *cgroup)
{
    if (!cgroup)
        return;
    cgroup_close_doors(cgroup);
    kernel_file_close(&cgroup->charged);
    kernel_file_close(&cgroup->stat);
    kernel_file_close(&cgroup->events);
    kernel_file_close(&cgroup->cpu_stat);
    cgroups_remove_folder(cgroup->memory);
    if (cgroup->cpu)
        cgroups_remove_folder(cgroup->cpu);
    free(cgroup->memory);
    free(cgroup->cpu);
    free(cgroup);
}

static int open_door(const char *folder, bool unified)
{
    char *path = path_join(folder, cgroup_dialect(unified)->door);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    free(path);
    return fd;
}

void cgroup_open_doors(struct cgroup *cgroup, int doors[MOST_DOORS])
{
    doors[0] = cgroup->doors[0] = open_door(cgroup->memory, cgroup->unified);
    doors[1] = cgroup->doors[1] = cgroup->cpu ? open_door(cgroup->cpu, true) : -1;
}

void cgroup_close_doors(struct cgroup *cgroup)
{
    for (int i = 0; i < MOST_DOORS; i++) {
        if (cgroup->doors[i] >= 0)
            close(cgroup->doors[i]);
        cgroup->doors[i] = -1;
    }
}

void cgroup_admit(const struct cgroup *cgroup, pid_t pid)
{
    cgroups_write(cgroup->memory, "cgroup.procs", number_format(pid).text);
    if (cgroup->cpu)
        cgroups_write(cgroup->cpu, "cgroup.procs", number_format(pid).text);
}

bool cgroup_set_limit(struct cgroup *cgroup, int64_t bytes)
{
    const char *folder = cgroup->memory, *file = cgroup_dialect(cgroup->unified)->limit;
    struct quantity number = number_format(bytes ? bytes : -1);
    if (cgroup->unified) {
        cgroups_write(folder, "memory.swap.max", bytes ? "0" : "max");
        cgroups_write(folder, "memory.oom.group", bytes ? "1" : "0");
        return cgroups_write(folder, file, bytes ? number.text : "max") == 0;
    }
    /* The limit with swap may never be below the one without. */
    cgroups_write(folder, "memory.memsw.limit_in_bytes", "-1");
    if (cgroups_write(folder, file, number.text) < 0)
        return false;
    return cgroups_write(folder, "memory.memsw.limit_in_bytes", number.text) == 0 ||
           (errno == ENOENT && cgroups_write(folder, "memory.swappiness", "0") == 0);
}

bool cgroup_has_process(const struct cgroup *cgroup, pid_t pid, struct buffer *text)
{
    kernel_file_read(NULL, text, "%s/cgroup.procs", cgroup->memory);
    char *cursor = text->data;
    for (long member; (member = strtol(cursor, &cursor, 10)) > 0;)
        if (member == pid || pid == 0)
            return true;
    return false;
}

bool cgroup_saw_oom_kill(struct cgroup *cgroup, struct buffer *text)
{
    kernel_file_read(&cgroup->events, text, "%s/%s", cgroup->memory, cgroup_dialect(cgroup->unified)->events);
    return kernel_field(text, "oom_kill ") > 0;
}

int64_t cgroup_cpu_us(struct cgroup *cgroup, struct buffer *text)
{
    const char *folder = cgroup->unified ? cgroup->memory : cgroup->cpu;
    if (!folder)
        return 0;
    kernel_file_read(&cgroup->cpu_stat, text, "%s/cpu.stat", folder);
    return kernel_field(text, "usage_usec ");
}

struct footprint cgroup_footprint(struct cgroup *cgroup, int64_t mapped_bytes, struct buffer *text)
{
    const struct cgroup_dialect *dialect = cgroup_dialect(cgroup->unified);
    kernel_file_read(&cgroup->charged, text, "%s/%s", cgroup->memory, dialect->charged);
    if (llabs(kernel_number(text) - cgroup->charged_bytes) < LEAST_CHANGE &&
        llabs(mapped_bytes - cgroup->mapped_bytes) < LEAST_CHANGE && cgroup->repeats_left-- > 0)
        return cgroup->footprint;
    cgroup->repeats_left = MOST_REPEATS;
    cgroup->mapped_bytes = mapped_bytes;
    cgroup->charged_bytes = kernel_number(text);
    kernel_file_read(&cgroup->stat, text, "%s/memory.stat", cgroup->memory);
    cgroup->footprint.anonymous_bytes =
        kernel_field(text, dialect->anonymous_key) + kernel_field(text, "total_swap ");
    cgroup->footprint.shared_bytes = kernel_field(text, dialect->shared_key);
    if (cgroup->unified && kernel_file_read(NULL, text, "%s/memory.swap.current", cgroup->memory))
        cgroup->footprint.anonymous_bytes += kernel_number(text);
    return cgroup->footprint;
}
