/* Usage: sprawl MEGABYTES PROGRAM [ARGUMENT]...
 * Uses that much memory and a second thread for as long as the program, its child, runs. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *rest(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc < 3 || pthread_create(&thread, NULL, rest, NULL) != 0)
        return 2;
    size_t size = strtoul(argv[1], NULL, 10) << 20;
    volatile char *memory = malloc(size + 1);
    for (size_t i = 0; memory && i < size; i += 4096)
        memory[i] = 1;
    if (fork() == 0) {
        execvp(argv[2], argv + 2);
        _exit(127);
    }
    int status = 0;
    wait(&status);
    free((void *)memory);
    return status != 0;
}
