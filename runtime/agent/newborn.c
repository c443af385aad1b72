#include "runtime/agent/newborn.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A system call that gives minus the error's number on failure. Calls that cannot fail use the C library. */
static long call(long number, long a, long b, long c, long d)
{
#if NEWBORN_RUNS_ALONE
    register long fourth __asm__("r10") = d;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(fourth) : "rcx", "r11", "memory");
    return number;
#else
    long result = syscall(number, a, b, c, d);
    return result < 0 ? -errno : result;
#endif
}

#define CALL(name, a, b, c, d) call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d))

/* Returns why it failed. */
static int try_file(struct newborn *self, char *file)
{
    char underscore[PATH_MAX + 2];
    memcpy(underscore, "_=", sizeof "_=");
    if (self->spare_entry && memccpy(underscore + 2, file, '\0', PATH_MAX))
        *self->spare_entry = underscore;
    int failure = (int)-CALL(execve, file, self->spawn.argv, self->spawn.env, 0);
    if (self->spare_entry)
        *self->spare_entry = NULL;
    if (failure != ENOEXEC || self->spawn.as_bash)
        return failure;
    /* A text file with no "#!" line is a shell script; a binary for another machine is not. */
    char head[128] = "";
    long fd = CALL(openat, AT_FDCWD, file, O_RDONLY | O_CLOEXEC, 0);
    long length = fd < 0 ? -1 : CALL(read, fd, head, sizeof head, 0);
    if (length >= 0 && !memchr(head, '\0', (size_t)length)) {
        self->shell_argv[1] = file;
        CALL(execve, self->shell_argv[0], self->shell_argv, self->spawn.env, 0);
    }
    return ENOEXEC;
}

static bool is_plain_file(const char *path)
{
    struct stat status = {0};
    return CALL(newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode);
}

static int run_program(struct newborn *self)
{
    char *name = self->spawn.argv[0];
    if (strchr(name, '/') || !*name)
        return try_file(self, name);
    int failure = ENOENT;
    for (const char *folder = self->spawn.path;; folder++) {
        size_t length = strcspn(folder, ":");
        char file[PATH_MAX];
        if (length + strlen(name) + 3 <= sizeof file) {
            stpcpy(stpcpy(mempcpy(file, folder, length), length ? "/" : "./"), name);
            if (is_plain_file(file) && (failure = try_file(self, file)) != EACCES)
                return failure;
        }
        folder += length;
        if (!*folder)
            break;
    }
    return failure == ENOENT && self->spawn.searches_workdir ? try_file(self, name) : failure;
}

static bool fails(struct newborn *self, const char *what, long result)
{
    if (result < 0) {
        self->failure = (int)-result;
        self->failed_to = what;
    }
    return result < 0;
}

static bool settle_in(struct newborn *self)
{
    const struct spawn *spawn = &self->spawn;
    if (!spawn->takes_terminal)
        CALL(setpgid, 0, 0, 0, 0);
    else if (fails(self, "make a session for", CALL(setsid, 0, 0, 0, 0)) ||
             fails(self, "give a terminal to", CALL(ioctl, spawn->stdio[1], TIOCSCTTY, 0, 0)))
        return false;
    CALL(prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0);
    if (fails(self, "start", getppid() == self->parent ? 0 : -ESRCH))
        return false;
    for (int i = 0; i < spawn->door_count; i++)
        if (spawn->doors[i] >= 0 && fails(self, "give a cgroup to", CALL(write, spawn->doors[i], "0", 1, 0)))
            return false;
    for (int fd = 0; fd < 3; fd++)
        if (spawn->stdio[fd] != fd &&
            fails(self, "give descriptors to", CALL(dup3, spawn->stdio[fd], fd, 0, 0)))
            return false;
    if ((spawn->workdir && fails(self, FAILED_TO_ENTER, CALL(chdir, spawn->workdir, 0, 0, 0))) ||
        (self->mask && fails(self, "bind", CALL(sched_setaffinity, 0, self->mask_size, self->mask, 0))))
        return false;
    /* A preference, so a full NUMA node spills over, and a kernel that refuses it loses little. */
    if (self->local_memory)
        CALL(set_mempolicy, MPOL_LOCAL, NULL, 0, 0);
    for (int i = 0; i < spawn->limit_count; i++)
        CALL(prlimit64, 0, spawn->limits[i].resource, &spawn->limits[i].value, NULL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    return true;
}

int newborn_main(void *context)
{
    struct newborn *self = context;
    if (settle_in(self))
        fails(self, "run", -run_program(self));
    return NOT_RUNNABLE;
}
