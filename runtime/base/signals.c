#include "runtime/base/signals.h"

#include <signal.h>
#include <stdio.h>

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
