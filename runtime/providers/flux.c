/* A Flux instance's brokers. Flux puts no host list in the environment, so it is asked. */
#include <stdlib.h>
#include <string.h>

#include "runtime/providers/processes.h"
#include "runtime/providers/schedulers.h"

int flux_find(struct allocation *allocation, struct error *error)
{
    /* A job's task has only its own share of this machine. An instance's first program has no job id. */
    if (scheduler_variable("FLUX_JOB_ID"))
        return 0;
    struct buffer answer = {0};
    int result = piped_ask((char *[]){"flux", "getattr", "hostlist", NULL}, &answer, error);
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
