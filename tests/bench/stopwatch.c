/* Usage: stopwatch REPEATS PROGRAM [ARGUMENT...]
 * Prints the seconds that each run took, and discards the program's output. Fails if a run does.
 * Starting a process from Python costs about as much as the quickest commands that are measured. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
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
    if (argc < 3) {
        fputs("usage: stopwatch REPEATS PROGRAM [ARGUMENT...]\n", stderr);
        return 2;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    int status = 0;
    for (long left = strtol(argv[1], NULL, 10); left > 0 && status == 0; left--) {
        pid_t pid;
        double start = now_seconds();
        if (posix_spawn(&pid, argv[2], &actions, NULL, argv + 2, environ) != 0 ||
            waitpid(pid, &status, 0) < 0)
            status = -1;
        printf("%.9f\n", now_seconds() - start);
    }
    posix_spawn_file_actions_destroy(&actions);
    return status != 0;
}
