#include "runtime/wireup/server/log.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/wireup/server/channel.h"

struct answer {
    pmix_op_cbfunc_t done;
    void *context;
};

static void *give_answer(void *argument)
{
    struct answer *answer = argument;
    answer->done(PMIX_SUCCESS, answer->context);
    free(answer);
    return NULL;
}

/* libpmix holds a lock during the upcall that its callback takes too. */
static void answer_later(pmix_op_cbfunc_t done, void *context)
{
    struct answer *answer = xcalloc(1, sizeof *answer);
    *answer = (struct answer){done, context};
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, give_answer, answer);
    if (failure)
        channel_fail("cannot start a thread: %s", strerror(failure));
    pthread_detach(thread);
}

static bool is_text(const pmix_info_t *entry)
{
    return (PMIX_CHECK_KEY(entry, PMIX_LOG_STDERR) || PMIX_CHECK_KEY(entry, PMIX_LOG_STDOUT)) &&
           entry->value.type == PMIX_STRING && entry->value.data.string;
}

void log_for_client(const pmix_proc_t *client, const pmix_info_t entries[], size_t count,
                    const pmix_info_t directives[], size_t directive_count, pmix_op_cbfunc_t done,
                    void *context)
{
    (void)client;
    (void)directives;
    (void)directive_count;
    for (size_t i = 0; i < count; i++)
        if (is_text(&entries[i]))
            write_all(STDERR_FILENO, entries[i].value.data.string, strlen(entries[i].value.data.string));
    if (done)
        answer_later(done, context);
}
