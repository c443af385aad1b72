#include "runtime/agent/spawn.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/agent/newborn.h"
#include "runtime/base/system.h"
#include "runtime/model/expand.h"

/* Two paths, and room for the dynamic linker should it have to bind a symbol. */
#define STACK_SIZE (48 << 10)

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

/* The task that this agent runs in may have given back some of its cores. */
static void keep_within_enclosing_task(struct newborn *newborn)
{
    size_t size = CPU_ALLOC_SIZE(MOST_CORES);
    cpu_set_t *own = getenv(MARK_VARIABLE) ? xcalloc(1, size) : NULL;
    if (own && newborn->mask_size <= size && sched_getaffinity(0, size, own) == 0) {
        CPU_AND_S(newborn->mask_size, newborn->mask, newborn->mask, own);
        if (CPU_COUNT_S(newborn->mask_size, newborn->mask) == 0) {
            free(newborn->mask);
            newborn->mask = NULL;
        }
    }
    free(own);
}

static void prepare(struct newborn *newborn)
{
    const struct spawn *spawn = &newborn->spawn;
    for (char **entry = spawn->env; spawn->as_bash && !newborn->spare_entry; entry++)
        newborn->spare_entry = *entry ? NULL : entry;
    size_t count = 1;
    while (spawn->argv[count])
        count++;
    newborn->shell_argv = xcalloc(count + 2, sizeof *newborn->shell_argv);
    newborn->shell_argv[0] = "/bin/sh";
    memcpy(newborn->shell_argv + 2, spawn->argv + 1, count * sizeof *spawn->argv);
    if (!spawn->place || !spawn->place->cpus)
        return;
    newborn->local_memory = spawn->place->local_memory && may_set_memory_policy();
    newborn->mask_size = CPU_ALLOC_SIZE(hwloc_bitmap_last(spawn->place->cpus) + 1);
    newborn->mask = xcalloc(1, newborn->mask_size);
    for (int cpu = -1; (cpu = hwloc_bitmap_next(spawn->place->cpus, cpu)) >= 0;)
        CPU_SET_S(cpu, newborn->mask_size, newborn->mask);
    keep_within_enclosing_task(newborn);
}

static struct newborn *newborn_create(const struct spawn *spawn, size_t stack_size)
{
    struct newborn *newborn = must(malloc(sizeof *newborn + stack_size));
    *newborn = (struct newborn){.spawn = *spawn, .parent = getpid(), .in_shared_memory = 1};
    prepare(newborn);
    return newborn;
}

void newborn_destroy(struct newborn *newborn)
{
    free(newborn->mask);
    free(newborn->shell_argv);
    free(newborn);
}

bool newborn_has_left(const struct newborn *newborn)
{
    return !newborn->in_shared_memory && !newborn->failed_to;
}

/* `file` is the program's path if its name has a slash, and is otherwise the last place that was tried. */
static void explain_refusal(const struct newborn *newborn, const char *file, struct error *error)
{
    const char *name = newborn->spawn.argv[0];
    struct stat status;
    bool is_there = newborn->failure == EACCES && stat(file, &status) == 0;
    if (is_there && S_ISDIR(status.st_mode))
        error_format(error, "\"%s\" is a folder: name the program in it", name);
    else if (is_there && !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        error_format(error, "\"%s\" is not executable: use chmod +x, or put its interpreter before it", name);
    else
        error_format(error, "cannot %s \"%s\": %s", newborn->failed_to, name, strerror(newborn->failure));
}

static void explain_absence(const struct spawn *spawn, const char *file, struct error *error)
{
    const char *name = spawn->argv[0];
    char *folder = realpath(spawn->workdir ? spawn->workdir : ".", NULL);
    if (!strchr(name, '/'))
        error_format(error, "\"%s\" was not found in PATH", name);
    else if (*name != '/' && folder)
        error_format(error, "\"%s\" was not found in %s", name, folder);
    else
        error_format(error, "\"%s\" was not found", name);
    free(folder);
    if (strchr(name, '/') && access(file, F_OK) == 0)
        error_format(error, "the interpreter of \"%s\" was not found: check its first line, and for CRLF",
                     name);
    else if (name[strcspn(name, "=/ ")] == '=')
        error_format(error, "%s: to set a variable, put \"env\" before it", error->text);
    else if (strchr(name, ' '))
        error_format(error, "%s: give the program and each argument as separate words", error->text);
}

int newborn_failure(const struct newborn *newborn, struct error *error)
{
    const struct spawn *spawn = &newborn->spawn;
    if (!newborn->failed_to)
        return 0;
    if (spawn->workdir && strcmp(newborn->failed_to, FAILED_TO_ENTER) == 0) {
        error_format(error, "cannot enter %s: %s", spawn->workdir, strerror(newborn->failure));
        return NOT_RUNNABLE;
    }
    char *file = path_join(spawn->workdir ? spawn->workdir : ".", spawn->argv[0]);
    if (newborn->failure == ENOENT)
        explain_absence(spawn, file, error);
    else
        explain_refusal(newborn, file, error);
    free(file);
    return newborn->failure == ENOENT ? NOT_FOUND : NOT_RUNNABLE;
}

/* The child calls only what is safe on shared memory; posix_spawn can neither bind nor set a death signal. */
/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
__attribute__((noinline)) static pid_t start_and_wait(struct newborn *newborn)
{
    pid_t pid = vfork();
    if (pid == 0)
        _exit(newborn_main(newborn));
    return pid;
}
/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */

pid_t spawn_process(const struct spawn *spawn, struct error *error)
{
    struct newborn *newborn = newborn_create(spawn, 0);
    pid_t pid = start_and_wait(newborn);
    if (pid < 0) {
        newborn->failed_to = "make a process for";
        newborn->failure = errno;
    } else if (newborn->failed_to) {
        waitpid(pid, NULL, 0);
    }
    int status = newborn_failure(newborn, error);
    newborn_destroy(newborn);
    return status ? -status : pid;
}

struct newborn *spawn_ahead(const struct spawn *spawn, pid_t *pid)
{
    if (!NEWBORN_RUNS_ALONE || spawn->takes_terminal || spawn->door_count > 0)
        return NULL;
    struct newborn *newborn = newborn_create(spawn, STACK_SIZE);
    *pid = clone(newborn_main, newborn->stack + STACK_SIZE, CLONE_VM | CLONE_CHILD_CLEARTID | SIGCHLD,
                 newborn, NULL, NULL, &newborn->in_shared_memory);
    if (*pid < 0) {
        newborn_destroy(newborn);
        return NULL;
    }
    /* Its group must exist before anything is sent to it, whichever of the two runs first. */
    setpgid(*pid, *pid);
    return newborn;
}
