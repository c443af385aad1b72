#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/daemon/daemon.h"

/* A detached job must not hold open a pipe that its submitter's caller waits on. */
static void close_inherited(void)
{
    struct idset fds = {0};
    list_numbered("/proc/self/fd", "", &fds);
    for (int64_t fd = STDERR_FILENO; (fd = idset_next(&fds, fd)) != IDSET_NONE;)
        close((int)fd);
    idset_clear(&fds);
}

static int serve(const char *state, const struct keeper_ward *ward)
{
    struct error error;
    struct event_base *base = loop_create(&error);
    if (!base) {
        say("%s", error.text);
        return EXIT_MUSTER;
    }
    struct link *link = link_open(base, fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    dup2(STDOUT_FILENO, STDIN_FILENO);
    int status = ward ? instance_main(base, link, ward) : reader_main(base, link, state);
    event_base_free(base);
    return status;
}

static int serve_behind_keeper(void *context, const struct keeper_ward *ward)
{
    return serve(context, ward);
}

int main(int argc, char **argv)
{
    close_inherited();
    if (argc == 2 && strcmp(argv[1], "instance") == 0)
        return keeper_run(serve_behind_keeper, NULL, TYPING_UNUSED);
    if (argc == 3 && strcmp(argv[1], "read") == 0)
        return serve(argv[2], NULL);
    fputs("musterd " PACKAGE_VERSION " is started by the muster command: see \"muster --help\"\n", stderr);
    return EXIT_MUSTER;
}
