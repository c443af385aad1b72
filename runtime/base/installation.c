#include "runtime/base/installation.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/system.h"

/* SETTINGS_MOVE: configure left the folders as PREFIX/bin and PREFIX/etc. */
#ifndef SETTINGS_MOVE
#define SETTINGS_MOVE 0
#endif

/* To free. NULL if this program is where it was configured to be, perhaps through a link, or is not in a
 * "bin" at all: what lies beside a build folder may be anybody's. */
static char *moved_prefix(void)
{
    char *folder = sibling_program(".");
    char *actual = realpath(folder, NULL);
    char *configured = realpath(SYSCONFDIR "/../bin", NULL);
    char *last = actual ? strrchr(actual, '/') : NULL;
    bool moved = last && strcmp(last, "/bin") == 0 && !(configured && strcmp(actual, configured) == 0);
    char *prefix = moved ? xasprintf("%.*s", (int)(last - actual), actual) : NULL;
    free(configured);
    free(actual);
    free(folder);
    return prefix;
}

char *system_settings_path(const char *name)
{
    char *prefix = SETTINGS_MOVE ? moved_prefix() : NULL;
    char *path = prefix ? xasprintf("%s/etc/%s", prefix, name) : path_join(SYSCONFDIR, name);
    free(prefix);
    return path;
}
