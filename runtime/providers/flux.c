/* A Flux instance's brokers. Flux puts no host list in the environment, so it is asked. */
#include <stdlib.h>
#include <string.h>

#include "runtime/base/units.h"
#include "runtime/providers/errand.h"
#include "runtime/providers/schedulers.h"

int flux_find(struct allocation *allocation, struct error *error)
{
    /* A job's task has only its own share of this machine. An instance's first program has no job id. */
    if (scheduler_variable("FLUX_JOB_ID"))
        return 0;
    struct buffer answer = {0};
    int result = errand_ask((char *[]){"flux", "getattr", "hostlist", NULL}, &answer, error);
    char *list = buffer_take(&answer);
    list[strcspn(list, "\n")] = '\0';
    if (result < 0)
        error_format(error, "FLUX_URI is set, but %s", error->text);
    else
        result = scheduler_add_hosts(allocation, "flux getattr hostlist", list, error);
    free(list);
    allocation->provider = PROVIDER_FLUX;
    for (size_t rank = 0; rank < allocation->host_count; rank++)
        allocation->hosts[rank].part = (int)rank;
    return result;
}

/* The answer is in seconds, and with no limit it is the largest 32-bit number. */
int64_t flux_time_left_ms(void)
{
    struct buffer answer = {0};
    struct error ignored;
    int result = errand_ask((char *[]){"flux", "job", "timeleft", NULL}, &answer, &ignored);
    char *text = buffer_take(&answer);
    text[strcspn(text, "\n")] = '\0';
    int64_t seconds = 0;
    bool is_limited = result == 0 && number_parse(text, 0, INT32_MAX - 1, &seconds, &ignored) == 0;
    free(text);
    return !is_limited ? 0 : seconds ? seconds * 1000 : 1;
}
