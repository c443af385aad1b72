/* Usage: nap MILLISECONDS CORES
 * A task that sleeps, and then adds a line to the file "naps": when it began, when it ended, and CORES. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct timespec began;
    struct timespec ended;
    clock_gettime(CLOCK_MONOTONIC, &began);
    FILE *log = argc == 3 ? fopen("naps", "a") : NULL;
    if (!log)
        return 2;
    usleep((useconds_t)strtol(argv[1], NULL, 10) * 1000);
    clock_gettime(CLOCK_MONOTONIC, &ended);
    fprintf(log, "%ld.%09ld %ld.%09ld %s\n", began.tv_sec, began.tv_nsec, ended.tv_sec, ended.tv_nsec,
            argv[2]);
    return fclose(log) != 0;
}
