/* Usage: census STATUS PROGRAM [ARGUMENT...]
 * Runs a command once, following all of its descendants. Prints the CPU seconds of those that are Muster's
 * own programs, and the peak memory of the largest, in KB. Discards the command's output. Fails unless it
 * exits STATUS. What `wait` reports will not do, since it mixes a launcher with its tasks. Tracing slows the
 * run, so it is not timed. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_muster(pid_t thread)
{
    char link[64];
    char program[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", thread);
    const char *name = readlink(link, program, sizeof program - 1) > 0 ? strrchr(program, '/') : NULL;
    return name && strncmp(name, "/muster", strlen("/muster")) == 0;
}

/* The number that follows `label` in one of the thread's files, or 0. */
static long long number_in(pid_t thread, const char *file, const char *label)
{
    char path[64];
    char text[4096] = "";
    snprintf(path, sizeof path, "/proc/%d/%s", thread, file);
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        return 0;
    const char *found = read(fd, text, sizeof text - 1) > 0 ? strstr(text, label) : NULL;
    close(fd);
    return found ? strtoll(found + strlen(label), NULL, 10) : 0;
}

/* The command waits on a pipe until it is traced, so that none of its children is missed. */
static pid_t start_traced(char **argv)
{
    int gate[2];
    pid_t pid = pipe2(gate, O_CLOEXEC) < 0 ? -1 : fork();
    if (pid == 0) {
        char byte;
        close(gate[1]);
        int discard = open("/dev/null", O_WRONLY | O_CLOEXEC);
        if (read(gate[0], &byte, 1) == 1 && discard >= 0 && dup2(discard, STDOUT_FILENO) >= 0)
            execv(argv[0], argv);
        _exit(127);
    }
    long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXIT |
                   PTRACE_O_EXITKILL;
    if (pid < 0 || ptrace(PTRACE_SEIZE, pid, NULL, options) < 0 || write(gate[1], "", 1) != 1)
        return -1;
    return pid;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: census STATUS PROGRAM [ARGUMENT...]\n", stderr);
        return 2;
    }
    pid_t command = start_traced(argv + 2);
    if (command < 0) {
        perror("census: cannot trace the command");
        return 2;
    }
    long long cpu_ns = 0;
    long long peak_kb = 0;
    int outcome = -1;
    int status;
    for (pid_t thread; (thread = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status)) {
            if (thread == command && outcome < 0)
                outcome = status;
            continue;
        }
        int event = status >> 16;
        if (event == PTRACE_EVENT_EXIT && is_muster(thread)) {
            long long kb = number_in(thread, "status", "VmHWM:");
            peak_kb = kb > peak_kb ? kb : peak_kb;
            cpu_ns += number_in(thread, "schedstat", "");
        }
        ptrace(PTRACE_CONT, thread, NULL, event ? 0L : (long)WSTOPSIG(status));
    }
    printf("%.9f %lld\n", (double)cpu_ns / 1e9, peak_kb);
    return outcome != W_EXITCODE((int)strtol(argv[1], NULL, 10), 0);
}
