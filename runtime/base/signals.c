#include "runtime/base/signals.h"

#include <signal.h>
#include <stdio.h>
#include <strings.h>

/* The C library can name signals only from glibc 2.32, which is newer than many clusters. */
#define NAMED(name) [SIG##name] = #name
static const char *const names[] = {
    NAMED(HUP),  NAMED(INT),  NAMED(QUIT), NAMED(ILL),    NAMED(TRAP), NAMED(ABRT),  NAMED(BUS),  NAMED(FPE),
    NAMED(KILL), NAMED(USR1), NAMED(SEGV), NAMED(USR2),   NAMED(PIPE), NAMED(ALRM),  NAMED(TERM), NAMED(CHLD),
    NAMED(CONT), NAMED(STOP), NAMED(TSTP), NAMED(TTIN),   NAMED(TTOU), NAMED(URG),   NAMED(XCPU), NAMED(XFSZ),
    NAMED(PROF), NAMED(IO),   NAMED(PWR),  NAMED(VTALRM), NAMED(SYS),  NAMED(WINCH),
};

struct quantity signal_name(int number)
{
    struct quantity result;
    if (number > 0 && number < (int)COUNT_OF(names) && names[number])
        snprintf(result.text, sizeof result.text, "SIG%s", names[number]);
    else
        snprintf(result.text, sizeof result.text, "signal %d", number);
    return result;
}

int signal_parse(const char *text, int *number, struct error *error)
{
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    int64_t found = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && strcasecmp(name, names[i]) == 0)
            found = (int64_t)i;
    if (!found && number_parse(text, 1, SIGRTMAX, &found, error) < 0)
        return error_set(error, "\"%s\" is not a signal: write it like USR1, SIGTERM or 10", text);
    *number = (int)found;
    return 0;
}
