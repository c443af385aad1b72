/* A burst on listed hosts, where a remote shell leaves an agent. */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/providers/burst_kinds.h"
#include "runtime/providers/carriers.h"
#include "runtime/providers/starter.h"

#define START_MINUTES 5

/* With an offset in the settings, each host always has the same id. */
static int allot(const struct burst_order *order, struct allocation *allocation, struct error *error)
{
    const struct burst_settings *settings = &order->settings;
    int64_t first = settings->offset >= 0 ? order->offset - settings->offset : order->first_host;
    int64_t count = (int64_t)settings->hosts.count;
    bool fits = first >= 0 && first <= count - order->nodes;
    if (!fits && settings->offset >= 0)
        return error_set(error,
                         "the hosts of burst %s are nodes %" PRId64 "-%" PRId64
                         ", so %d cannot start at %" PRId64 ": ask for others, or add to its \"hosts\"",
                         settings->name, settings->offset, settings->offset + count - 1, order->nodes,
                         order->offset);
    if (!fits)
        return error_set(
            error,
            "burst %s has too few free hosts for %d more: ask for fewer nodes, or add to its \"hosts\"",
            settings->name, order->nodes);
    allocation->provider = PROVIDER_SHELL;
    strings_extend(&allocation->shell, settings->remote_shell.items);
    for (int i = 0; i < order->nodes; i++) {
        const char *login = settings->hosts.items[first + i];
        const char *at = strrchr(login, '@');
        struct allotted_host *host = allocation_add(allocation, at ? at + 1 : login);
        host->user = at ? xstrndup(login, (size_t)(at - login)) : NULL;
    }
    return 0;
}

static void keep_complaint(void *complaint, const struct strings *lines)
{
    *(char **)complaint = strings_join(lines, "; ");
}

static volatile sig_atomic_t is_late;

static void end_starter(int number)
{
    (void)number;
    is_late = true;
    raise(SIGTERM);
}

int ssh_burst_start(const struct burst_order *order, struct error *error)
{
    struct allocation allocation = {0};
    if (allot(order, &allocation, error) < 0)
        return -1;
    char *complaint = NULL;
    signal(SIGALRM, end_starter);
    alarm(START_MINUTES * 60);
    starter_run(&allocation, &order->orders, keep_complaint, &complaint);
    alarm(0);
    int result = 0;
    if (complaint)
        result = error_set(error, "%s", complaint);
    else if (is_late)
        result =
            error_set(error, "the remote shells had not ended after %dm: try one by hand", START_MINUTES);
    free(complaint);
    allocation_clear(&allocation);
    return result;
}

int ssh_burst_describe(const struct burst_order *order, struct buffer *out, struct error *error)
{
    struct allocation allocation = {0};
    if (allot(order, &allocation, error) < 0)
        return -1;
    struct carriers carriers = {0};
    char *program = sibling_program("musterd");
    carriers_list(&carriers, &allocation, program);
    for (size_t i = 0; i < carriers.count; i++) {
        shell_words_append(&carriers.items[i].argv, out);
        buffer_printf(out, "  # node %" PRId64 "; the ticket goes to its stdin\n",
                      order->offset + (int64_t)i);
    }
    free(program);
    carriers_clear(&carriers);
    allocation_clear(&allocation);
    return 0;
}
