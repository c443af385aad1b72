#include "runtime/base/scratch.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/system.h"

/* MPI libraries put sockets in these folders, and a socket's whole path has room for 108 bytes. */
#define LONGEST_PARENT 48

static bool usable(const char *folder)
{
    struct stat status;
    return folder && *folder == '/' && strlen(folder) <= LONGEST_PARENT && stat(folder, &status) == 0 &&
           S_ISDIR(status.st_mode) && access(folder, W_OK | X_OK) == 0;
}

void scratch_name(struct scratch *scratch)
{
    const char *chosen = getenv("TMPDIR");
    const char *parent = usable(chosen) ? chosen : "/tmp";
    struct token token = token_create();
    const char *outer = getenv(SCRATCH_VARIABLE);
    if (usable(outer)) {
        char *own = xasprintf("%s/%.8s", outer, token.text);
        *scratch = (struct scratch){own, xstrdup(own), xstrdup(outer)};
        return;
    }
    scratch->files = xasprintf("%s/muster-%.12s", parent, token.text);
    scratch->memory = xasprintf("%s/muster-%.12s", usable("/dev/shm") ? "/dev/shm" : parent, token.text);
    scratch->outermost = xstrdup(scratch->memory);
}

const char *scratch_label(const struct scratch *scratch)
{
    return strrchr(scratch->files, '/') + 1;
}

static int make_private(const char *path, struct error *error)
{
    if (mkdir(path, 0700) == 0)
        return 0;
    if (errno != EEXIST)
        return error_set(error, "cannot make the temporary folder %s: %s", path, strerror(errno));
    struct stat status;
    if (lstat(path, &status) < 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return error_set(error, "the temporary folder %s belongs to someone else", path);
    return 0;
}

int scratch_make(const struct scratch *scratch, struct error *error)
{
    return make_private(scratch->files, error) < 0 ? -1 : make_private(scratch->memory, error);
}

void scratch_remove(struct scratch *scratch)
{
    remove_tree(scratch->files);
    remove_tree(scratch->memory);
    free(scratch->files);
    free(scratch->memory);
    free(scratch->outermost);
    *scratch = (struct scratch){0};
}
