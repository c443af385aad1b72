/* Preloaded, kills each child that musterd forks, with the signal that the link TEST_DOOM names if it exists.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static void in_child(void)
{
    char text[8] = "";
    const char *link = getenv("TEST_DOOM");
    if (!link || readlink(link, text, sizeof text - 1) <= 0)
        return;
    int number = (int)strtol(text, NULL, 10);
    /* Neither a core dump nor a sanitizer's report. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    raise(number);
}

__attribute__((constructor)) static void install(void)
{
    if (strcmp(program_invocation_short_name, "musterd") == 0)
        pthread_atfork(NULL, NULL, in_child);
}
