/* ceiling NODES CORES INDICES
 *
 * The controller's ceiling: it dispatches and stores INDICES indices of one core, on NODES nodes of CORES
 * cores that report each one's end at once. See stage.h. The store is made under $TMPDIR, or else /var/tmp.
 * Exits with 0 only if the store then holds every index, with its figures. Prints one line of JSON:
 *
 *   {"indices_per_second": 123456, "cpu_us_per_index": 7.89, "seconds": 8.1, "peak_kb": 23456}
 *
 * All are the head's alone, from the submission to the last commit; the memory is from its start. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/link/account.h"
#include "runtime/link/logs.h"
#include "runtime/store/store.h"
#include "tests/bench/stage.h"

static void hear(struct puppet *node, const struct message *message, size_t tail_length)
{
    (void)tail_length;
    if (message->type == MESSAGE_START)
        puppet_end_attempt(node, message->serial, 1);
}

/* Checks the page's accounts, which go on from index `*next`, and returns whether there are more. */
static bool check_page(struct store *store, struct logs_request *request, int64_t *next)
{
    struct message question = {.type = MESSAGE_USAGE};
    struct wire wire = wire_writer(&question.tail);
    logs_request_transfer(&wire, request);
    struct message page = store_read_usage(store, &question);
    wire = message_reader(&page);
    logs_request_transfer(&wire, request);
    for (int64_t i = 0; i < page.number; i++, ++*next) {
        struct account account = {0};
        account_transfer(&wire, &account);
        if (account.index != *next || account.state != STATE_DONE || account.usage.cpu_us == 0)
            errx(1, "the store lacks the end of index %lld", (long long)*next);
        free(account.cause);
    }
    buffer_clear(&question.tail);
    buffer_clear(&page.tail);
    return page.code;
}

static void check_store(const char *folder, int indices)
{
    struct store *store = store_connect(folder, STORE_READ);
    struct logs_request request = {EVERY_STEP};
    int64_t count = 0;
    while (check_page(store, &request, &count))
        continue;
    if (store_failure(store))
        errx(1, "%s", store_failure(store));
    if (count != indices)
        errx(1, "the store holds %lld indices of %d", (long long)count, indices);
    store_close(store);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: ceiling NODES CORES INDICES");
    int indices = stage_count(argv[3]);
    char *workflow = xasprintf("steps: {a: {indices: 0-%d, run: /bin/true}}", indices - 1);
    stage_open(&(struct fleet_plan){stage_count(argv[1]), stage_count(argv[2]), hear});
    struct spent before = stage_spent();
    char *folder = stage_run(workflow, NULL);
    struct spent after = stage_spent();
    check_store(folder, indices);
    stage_close();
    double seconds = after.wall_seconds - before.wall_seconds;
    printf(
        "{\"indices_per_second\": %.0f, \"cpu_us_per_index\": %.2f, \"seconds\": %.3f, \"peak_kb\": %ld}\n",
        indices / seconds, (after.cpu_seconds - before.cpu_seconds) * 1e6 / indices, seconds, after.peak_kb);
    free(folder);
    free(workflow);
    return 0;
}
