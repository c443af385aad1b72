/* A program whose use of CPU and memory is what its arguments say. It does these in turn:
 *   burn MS     uses that much CPU time
 *   touch MB    takes private memory;  share MB: shared memory;  read: reads the last taken;  free: frees it
 *   write MB    writes to descriptor 3;  map MB: maps and reads that file
 *   say         writes its process id and its CPU time so far, with its awaited children's, to stdout
 *   wait        reads a byte from stdin
 *   child ... end, fork ... end, orphan ... end
 *               has a child do that, and waits for it, goes on, or has it orphaned
 *   thread ... end
 *               has a thread do that
 * session, hide, ignore, retire
 *               leaves its process group, stops being dumpable, ignores SIGCHLD, ends only this thread */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FILE_FD 3
#define PAGE 4096

static volatile char *block;
static size_t block_size;

static void check(bool holds)
{
    if (!holds)
        _exit(99);
}

static int64_t own_cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void say(void)
{
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    struct timeval user = children.ru_utime, system = children.ru_stime;
    int64_t words[] = {getpid(), own_cpu_us() + (user.tv_sec + system.tv_sec) * 1000000 + user.tv_usec +
                                     system.tv_usec};
    check(write(STDOUT_FILENO, words, sizeof words) == sizeof words);
}

static void read_block(void)
{
    for (size_t at = 0; at < block_size; at += PAGE)
        (void)block[at];
}

static void take(long megabytes, int flags, int fd)
{
    block_size = (size_t)megabytes << 20;
    block = mmap(NULL, block_size, PROT_READ | PROT_WRITE, flags, fd, 0);
    check(block != MAP_FAILED);
    for (size_t at = 0; fd < 0 && at < block_size; at += PAGE)
        block[at] = 1;
    read_block();
}

/* Returns whether the word takes a number. */
static bool act(const char *word, long number)
{
    static const char piece[1 << 16];
    if (strcmp(word, "burn") == 0)
        for (int64_t until = own_cpu_us() + number * 1000; own_cpu_us() < until;)
            continue;
    else if (strcmp(word, "write") == 0)
        for (long i = 0; i < number * 16; i++)
            check(write(FILE_FD, piece, sizeof piece) == sizeof piece);
    else if (strcmp(word, "touch") == 0)
        take(number, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    else if (strcmp(word, "share") == 0)
        take(number, MAP_SHARED | MAP_ANONYMOUS, -1);
    else if (strcmp(word, "map") == 0)
        take(number, MAP_SHARED, FILE_FD);
    else
        return false;
    return true;
}

static void act_plainly(const char *word)
{
    if (strcmp(word, "say") == 0)
        say();
    else if (strcmp(word, "wait") == 0)
        check(read(STDIN_FILENO, &(char){0}, 1) >= 0);
    else if (strcmp(word, "read") == 0)
        read_block();
    else if (strcmp(word, "free") == 0)
        munmap((void *)block, block_size);
    else if (strcmp(word, "session") == 0)
        setsid();
    else if (strcmp(word, "hide") == 0)
        prctl(PR_SET_DUMPABLE, 0);
    else if (strcmp(word, "retire") == 0)
        pthread_exit(NULL);
    else
        check(strcmp(word, "ignore") == 0 && signal(SIGCHLD, SIG_IGN) != SIG_ERR);
}

static bool opens_block(const char *word)
{
    return !strcmp(word, "child") || !strcmp(word, "fork") || !strcmp(word, "orphan") ||
           !strcmp(word, "thread");
}

static void *run(void *script);

static void branch(char **words)
{
    bool orphans = strcmp(*words, "orphan") == 0;
    if (strcmp(*words, "thread") == 0) {
        check(pthread_create(&(pthread_t){0}, NULL, run, words + 1) == 0);
        return;
    }
    pid_t pid = fork();
    check(pid >= 0);
    if (pid == 0 && (!orphans || fork() == 0))
        run(words + 1);
    if (pid == 0)
        _exit(0);
    if (strcmp(*words, "fork") != 0)
        waitpid(pid, NULL, 0);
}

static void *run(void *script)
{
    for (char **word = script; *word && strcmp(*word, "end") != 0; word++) {
        if (opens_block(*word)) {
            branch(word);
            for (int depth = 1; depth > 0 && word[1];) {
                word++;
                depth += opens_block(*word) - (strcmp(*word, "end") == 0);
            }
        } else if (word[1] && act(*word, strtol(word[1], NULL, 10))) {
            word++;
        } else {
            act_plainly(*word);
        }
    }
    return NULL;
}

int main(int count, char **words)
{
    run(words + (count > 0));
    return 0;
}
