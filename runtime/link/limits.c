#include "runtime/link/limits.h"

#include <sys/param.h>
#include <sys/stat.h>

static const int resources[LIMIT_COUNT] = {RLIMIT_STACK, RLIMIT_CORE, RLIMIT_NOFILE};

int limits_own_umask(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return (int)mask;
}

/* Each is the soft limit, where -1 is none. */
void limits_note(struct job_spec *job)
{
    job->umask = limits_own_umask();
    for (int i = 0; i < LIMIT_COUNT; i++) {
        struct rlimit limit = {0};
        getrlimit(resources[i], &limit);
        job->limits[i] = (int64_t)limit.rlim_cur;
    }
}

int limits_to_set(const struct job_spec *job, struct limit limits[LIMIT_COUNT])
{
    int count = 0;
    for (int i = 0; i < LIMIT_COUNT; i++) {
        struct rlimit own = {0};
        getrlimit(resources[i], &own);
        rlim_t wanted = MIN((rlim_t)job->limits[i], own.rlim_max);
        if (wanted != own.rlim_cur)
            limits[count++] = (struct limit){resources[i], {wanted, own.rlim_max}};
    }
    return count;
}
