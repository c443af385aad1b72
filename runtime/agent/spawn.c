#include "runtime/agent/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/system.h"

#define NOT_FOUND 127
#define NOT_RUNNABLE 126

/* The child shares its parent's memory until it runs the program, so it allocates nothing, and reports here.
 */
struct launch {
    const struct spawn *spawn;
    cpu_set_t *mask;
    size_t mask_size;
    bool local_memory;
    char **shell_argv;
    char **spare_entry;
    pid_t parent;
    const char *volatile failed_to;
    volatile int failure;
};

static void try_file(struct launch *launch, char *file)
{
    char underscore[PATH_MAX + 2];
    memcpy(underscore, "_=", sizeof "_=");
    if (launch->spare_entry && memccpy(underscore + 2, file, '\0', PATH_MAX))
        *launch->spare_entry = underscore;
    execve(file, launch->spawn->argv, launch->spawn->env);
    if (launch->spare_entry)
        *launch->spare_entry = NULL;
    if (errno != ENOEXEC || launch->spawn->as_bash)
        return;
    /* A text file with no "#!" line is a shell script; a binary for another machine is not. */
    char head[128];
    int fd = open(file, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, head, sizeof head);
    if (length >= 0 && !memchr(head, '\0', (size_t)length)) {
        launch->shell_argv[1] = file;
        execve(launch->shell_argv[0], launch->shell_argv, launch->spawn->env);
    }
    errno = ENOEXEC;
}

static void run_program(struct launch *launch)
{
    char *name = launch->spawn->argv[0];
    if (strchr(name, '/') || !*name) {
        try_file(launch, name);
        return;
    }
    int worst = ENOENT;
    for (const char *folder = launch->spawn->path;; folder++) {
        size_t length = strcspn(folder, ":");
        char file[PATH_MAX];
        if (length + strlen(name) + 3 <= sizeof file) {
            stpcpy(stpcpy(mempcpy(file, folder, length), length ? "/" : "./"), name);
            struct stat status;
            if (stat(file, &status) == 0 && S_ISREG(status.st_mode)) {
                try_file(launch, file);
                if (errno != EACCES)
                    return;
                worst = EACCES;
            }
        }
        folder += length;
        if (!*folder)
            break;
    }
    if (worst == ENOENT && launch->spawn->searches_workdir)
        try_file(launch, name);
    else
        errno = worst;
}

/* Returns what it failed to do. */
static const char *become_task(struct launch *launch)
{
    const struct spawn *spawn = launch->spawn;
    if (!spawn->takes_terminal)
        setpgid(0, 0);
    else if (setsid() < 0 || ioctl(spawn->stdio[1], TIOCSCTTY, 0) < 0)
        return "give a terminal to";
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != launch->parent)
        return "start";
    for (int fd = 0; fd < 3; fd++)
        if (dup2(spawn->stdio[fd], fd) < 0)
            return "give descriptors to";
    if (spawn->workdir && chdir(spawn->workdir) < 0)
        return "enter the folder for";
    if (launch->mask && sched_setaffinity(0, launch->mask_size, launch->mask) < 0)
        return "bind";
    /* A preference, so a full NUMA node spills over, and a kernel that refuses it loses little. */
    if (launch->local_memory)
        syscall(SYS_set_mempolicy, MPOL_LOCAL, NULL, 0);
    if (spawn->file_limit)
        setrlimit(RLIMIT_NOFILE, spawn->file_limit);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    run_program(launch);
    return "run";
}

/* The child calls only what is safe on shared memory; posix_spawn can neither bind nor set a death signal. */
/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
__attribute__((noinline)) static pid_t launch_child(struct launch *launch)
{
    pid_t pid = vfork();
    if (pid == 0) {
        launch->failed_to = become_task(launch);
        launch->failure = errno;
        _exit(NOT_RUNNABLE);
    }
    return pid;
}
/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */

/* A policy that Muster inherited, as from numactl, is the user's choice. */
static bool may_set_memory_policy(void)
{
    static bool asked;
    static bool is_default;
    int policy = MPOL_DEFAULT;
    if (!asked)
        is_default = syscall(SYS_get_mempolicy, &policy, NULL, 0, NULL, 0) == 0 && policy == MPOL_DEFAULT;
    asked = true;
    return is_default;
}

static void prepare(struct launch *launch)
{
    const struct spawn *spawn = launch->spawn;
    for (char **entry = spawn->env; spawn->as_bash && !launch->spare_entry; entry++)
        launch->spare_entry = *entry ? NULL : entry;
    size_t count = 1;
    while (spawn->argv[count])
        count++;
    launch->shell_argv = xcalloc(count + 2, sizeof *launch->shell_argv);
    launch->shell_argv[0] = "/bin/sh";
    memcpy(launch->shell_argv + 2, spawn->argv + 1, count * sizeof *spawn->argv);
    if (!spawn->place || !spawn->place->cpus)
        return;
    launch->local_memory = spawn->place->local_memory && may_set_memory_policy();
    launch->mask_size = CPU_ALLOC_SIZE(hwloc_bitmap_last(spawn->place->cpus) + 1);
    launch->mask = xcalloc(1, launch->mask_size);
    for (int cpu = -1; (cpu = hwloc_bitmap_next(spawn->place->cpus, cpu)) >= 0;)
        CPU_SET_S(cpu, launch->mask_size, launch->mask);
}

static pid_t explain(const struct launch *launch, struct error *error)
{
    const struct spawn *spawn = launch->spawn;
    const char *name = spawn->argv[0];
    if (spawn->workdir && strcmp(launch->failed_to, "enter the folder for") == 0) {
        error_format(error, "cannot enter %s: %s", spawn->workdir, strerror(launch->failure));
        return -NOT_RUNNABLE;
    }
    if (launch->failure != ENOENT) {
        error_format(error, "cannot %s \"%s\": %s", launch->failed_to, name, strerror(launch->failure));
        return -NOT_RUNNABLE;
    }
    char *file = path_join(spawn->workdir ? spawn->workdir : ".", name);
    if (!strchr(name, '/'))
        error_format(error, "\"%s\" was not found in PATH", name);
    else if (access(file, F_OK) == 0)
        error_format(error, "the interpreter of \"%s\" was not found: check its first line, and for CRLF",
                     name);
    else
        error_format(error, "\"%s\" was not found", name);
    free(file);
    return -NOT_FOUND;
}

pid_t spawn_process(const struct spawn *spawn, struct error *error)
{
    struct launch launch = {.spawn = spawn, .parent = getpid()};
    prepare(&launch);
    pid_t pid = launch_child(&launch);
    if (pid < 0) {
        launch.failed_to = "make a process for";
        launch.failure = errno;
    } else if (launch.failed_to) {
        waitpid(pid, NULL, 0);
    }
    free(launch.mask);
    free(launch.shell_argv);
    return launch.failed_to ? explain(&launch, error) : pid;
}
