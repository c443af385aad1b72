/* Usage: stopwatch REPEATS STATUS PROGRAM [ARGUMENT...]
 * Prints the seconds that each run took and the peak memory of its largest process, in KB. Discards the
 * program's output. Fails if a run's exit status is not STATUS.
 * Starting a process from Python costs about as much as the quickest commands that are measured. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fputs("usage: stopwatch REPEATS STATUS PROGRAM [ARGUMENT...]\n", stderr);
        return 2;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    int expected = W_EXITCODE((int)strtol(argv[2], NULL, 10), 0);
    int status = expected;
    for (long left = strtol(argv[1], NULL, 10); left > 0 && status == expected; left--) {
        pid_t pid;
        struct rusage usage = {0};
        double start = now_seconds();
        if (posix_spawn(&pid, argv[3], &actions, NULL, argv + 3, environ) != 0 ||
            wait4(pid, &status, 0, &usage) < 0)
            status = -1;
        printf("%.9f %ld\n", now_seconds() - start, usage.ru_maxrss);
    }
    posix_spawn_file_actions_destroy(&actions);
    return status != expected;
}
