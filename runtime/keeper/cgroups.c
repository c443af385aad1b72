#include "runtime/keeper/cgroups.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/strlist.h"
#include "runtime/base/system.h"

#define FILE_LIMIT (1 << 20)

/* Beside version 1's trees it has a folder of its own. */
static const char *unified_mount(void)
{
    return access(CGROUP_ROOT "/unified", F_OK) == 0 && access(CGROUP_ROOT "/cgroup.procs", F_OK) < 0
               ? "/unified"
               : "";
}

char *cgroups_own_folder(const char *controller, bool *unified)
{
    struct buffer text = {0};
    struct error ignored;
    struct strings lines = {0};
    buffer_read_file(&text, "/proc/self/cgroup", FILE_LIMIT, &ignored);
    strings_split(&lines, buffer_text(&text), "\n");
    char *folder = NULL;
    for (size_t i = 0; i < lines.count && (!folder || *unified); i++) {
        char *names = strchr(lines.items[i], ':');
        char *path = names ? strchr(++names, ':') : NULL;
        if (!path)
            continue;
        *path++ = '\0';
        struct strings controllers = {0};
        strings_split(&controllers, names, ",");
        if (controllers.count == 0 || strings_contain(&controllers, controller)) {
            *unified = controllers.count == 0;
            free(folder);
            folder =
                xasprintf(CGROUP_ROOT "%s%s%s", *unified ? unified_mount() : "/", names, path[1] ? path : "");
        }
        strings_clear(&controllers);
    }
    strings_clear(&lines);
    buffer_clear(&text);
    return folder;
}

int cgroups_write(const char *folder, const char *file, const char *text)
{
    char *path = path_join(folder, file);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    int cause = fd < 0 || write(fd, text, strlen(text)) < 0 ? errno : 0;
    if (fd >= 0)
        close(fd);
    free(path);
    errno = cause;
    return cause ? -1 : 0;
}

int cgroups_move_all(const char *from, const char *to)
{
    char *path = path_join(from, "cgroup.procs");
    struct buffer text = {0};
    struct strings pids = {0};
    struct error ignored;
    buffer_read_file(&text, path, FILE_LIMIT, &ignored);
    strings_split(&pids, buffer_text(&text), "\n");
    int cause = 0;
    for (size_t i = 0; i < pids.count; i++)
        if (cgroups_write(to, "cgroup.procs", pids.items[i]) < 0 && errno != ESRCH)
            cause = errno;
    strings_clear(&pids);
    buffer_clear(&text);
    free(path);
    errno = cause;
    return cause ? -1 : 0;
}

bool cgroups_remove_folder(const char *folder)
{
    if (rmdir(folder) == 0 || errno == ENOENT)
        return true;
    /* The kernel refuses to remove a group's files, so this takes only the empty groups. */
    remove_tree(folder);
    return access(folder, F_OK) < 0;
}

/* If `folder` is the refuge, returns its processes to the group that they left, and cuts `folder` to that. */
static void leave_refuge(char *folder, const char *name)
{
    char *ending = xasprintf("/%s/" CGROUP_REFUGE, name);
    char *cut = strstr(folder, ending);
    if (cut) {
        char *refuge = xstrdup(folder);
        *strrchr(folder, '/') = '\0';
        cgroups_write(folder, "cgroup.subtree_control", "-memory");
        *cut = '\0';
        cgroups_write(folder, "cgroup.subtree_control", "-memory");
        cgroups_move_all(refuge, folder);
        free(refuge);
    }
    free(ending);
}

void cgroups_remove(const char *name)
{
    static const char *const controllers[] = {"memory", ""};
    for (size_t i = 0; i < COUNT_OF(controllers); i++) {
        bool unified = false;
        char *own = cgroups_own_folder(controllers[i], &unified);
        if (!own)
            continue;
        leave_refuge(own, name);
        char *folder = path_join(own, name);
        cgroups_remove_folder(folder);
        free(folder);
        free(own);
    }
}
