/* Usage: floor COUNT AT_ONCE PROGRAM [ARGUMENT...]
 * Runs a program COUNT times and does nothing else: the least that any launcher can cost. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void start(char **argv)
{
    pid_t pid = vfork();
    if (pid == 0) {
        execv(argv[0], argv);
        _exit(127);
    }
    if (pid < 0) {
        perror("floor: vfork");
        exit(1);
    }
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fputs("usage: floor COUNT AT_ONCE PROGRAM [ARGUMENT...]\n", stderr);
        return 2;
    }
    long count = strtol(argv[1], NULL, 10);
    long at_once = strtol(argv[2], NULL, 10);
    for (long started = 0, ended = 0; ended < count; ended++) {
        for (; started < count && started - ended < at_once; started++)
            start(argv + 3);
        int status;
        if (wait(&status) < 0 || status != 0)
            return 1;
    }
    return 0;
}
