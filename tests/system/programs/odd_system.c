/* Preloaded, makes the system look odd: its file systems have no locks, and its wall clock is off by as many
 * seconds as the link that TEST_CLOCK names says at that moment. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static long clock_error(void)
{
    char text[32] = "";
    const char *link = getenv("TEST_CLOCK");
    int saved = errno;
    long seconds = link && readlink(link, text, sizeof text - 1) > 0 ? strtol(text, NULL, 10) : 0;
    errno = saved;
    return seconds;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
        now->tv_sec += clock_error();
    return result;
}

int gettimeofday(struct timeval *now, void *zone)
{
    int result = (int)syscall(SYS_gettimeofday, now, zone);
    now->tv_sec += clock_error();
    return result;
}

time_t time(time_t *copy)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return copy ? *copy = now.tv_sec : now.tv_sec;
}

int flock(int fd, int operation)
{
    (void)fd;
    (void)operation;
    errno = ENOLCK;
    return -1;
}

int fcntl(int fd, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    long argument = va_arg(arguments, long);
    va_end(arguments);
    if (command != F_SETLK && command != F_SETLKW && command != F_GETLK && command != F_OFD_SETLK &&
        command != F_OFD_SETLKW)
        return (int)syscall(SYS_fcntl, fd, command, argument);
    errno = ENOLCK;
    return -1;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

__asm__(".globl fcntl64\n.set fcntl64, fcntl");
