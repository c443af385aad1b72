#include "runtime/daemon/errands.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/base/hash.h"
#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/daemon/daemon.h"
#include "runtime/link/protocol.h"
#include "runtime/link/ticket.h"

#define SSH_JOIN_TIMEOUT_MS 30000

/* Its process writes one byte for the result, and then the text. */
struct errand {
    struct errands *errands;
    int64_t token;
    pid_t pid;
    struct event *event;
    struct buffer said;
    struct errand *prev, *next;
};

static void destroy(struct errand *errand)
{
    DL_DELETE(errand->errands->running, errand);
    event_close(errand->event);
    buffer_clear(&errand->said);
    free(errand);
}

static void on_said(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct errand *errand = context;
    ssize_t count =
        fd < 0 ? 0 : read(fd, buffer_reserve(&errand->said, sizeof(struct error)), sizeof(struct error));
    if (count > 0) {
        buffer_commit(&errand->said, (size_t)count);
        return;
    }
    if (errand->pid > 0)
        waitpid(errand->pid, NULL, 0);
    const struct buffer *said = &errand->said;
    errand->errands->done(errand->errands->context, errand->token,
                          said->length ? (enum burst_result) * said->data : BURST_FAILED,
                          said->length ? said->data + 1 : "musterd ended without a word");
    destroy(errand);
}

/* Returns an errno, or 0. */
static int spawn_errand(pid_t *pid, const struct buffer *setup, int out)
{
    int in = memory_file(setup->data, setup->length);
    if (in < 0)
        return errno;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    char *program = sibling_program("musterd");
    int failure = posix_spawn(pid, program, &actions, NULL, (char *[]){program, "errand", NULL}, environ);
    free(program);
    posix_spawn_file_actions_destroy(&actions);
    close(in);
    return failure;
}

void errands_start(struct errands *errands, enum burst_verb verb, const struct burst_order *order,
                   int64_t token)
{
    struct errand *errand = xcalloc(1, sizeof *errand);
    *errand = (struct errand){errands, token};
    DL_APPEND(errands->running, errand);
    struct message message = {.type = MESSAGE_SETUP, .code = (int)verb};
    struct burst_order borrowed = *order;
    struct wire wire = wire_writer(&message.tail);
    burst_order_transfer(&wire, &borrowed);
    struct buffer setup = {0};
    encode_with_hello(&message, &setup);
    int ends[2] = {-1, -1};
    int failure = pipe2(ends, O_CLOEXEC) < 0 ? errno : spawn_errand(&errand->pid, &setup, ends[1]);
    buffer_clear(&setup);
    if (ends[1] >= 0)
        close(ends[1]);
    errand->event =
        must(event_new(errands->base, ends[0], ends[0] < 0 ? 0 : EV_READ | EV_PERSIST, on_said, errand));
    if (failure)
        buffer_printf(&errand->said, "%ccannot start musterd: %s", BURST_FAILED, strerror(failure));
    event_add(errand->event, ends[0] < 0 ? &(struct timeval){0} : NULL);
}

void errands_abandon(struct errands *errands)
{
    struct errand *errand, *next;
    DL_FOREACH_SAFE (errands->running, errand, next)
        destroy(errand);
}

static int write_orders(struct burst_order *order, struct error *error)
{
    struct node_orders orders = {
        .offset = order->offset, .join_timeout_ms = SSH_JOIN_TIMEOUT_MS, .is_away = true, .detaches = true};
    offer_suit(&orders.offer, NULL);
    int result = ticket_parse(&(struct buffer){order->ticket, strlen(order->ticket)}, &orders.contact,
                              &orders.group, error);
    if (result == 0)
        node_orders_encode(&orders, &order->orders);
    node_orders_clear(&orders);
    return result;
}

/* An errand outlives a crash of its controller, and a stop that overtook a slow start would leak what that
 * starts. So each holds, until it exits, a lock on a byte that stands for its request. */
static void await_turn(const struct burst_order *order)
{
    const char *name = strrchr(order->ticket_file, '/');
    char *path = xasprintf("%.*s/errands.lock", (int)(name - order->ticket_file), order->ticket_file);
    struct flock byte = {.l_type = F_WRLCK,
                         .l_start = (off_t)(hash_bytes(HASH_START, name, strlen(name)) % INT32_MAX),
                         .l_len = 1};
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0)
        fcntl(fd, F_SETLKW, &byte);
    free(path);
}

int errand_main(enum burst_verb verb, struct burst_order *order)
{
    /* What a provider leaves running must not hold this open. */
    int out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    await_turn(order);
    struct error error = {""};
    enum burst_result result =
        order->ticket && write_orders(order, &error) < 0 ? BURST_FAILED : burst_perform(verb, order, &error);
    char byte = (char)result;
    return write_all(out, &byte, 1) < 0 || write_all(out, error.text, strlen(error.text)) < 0 ? EXIT_MUSTER
                                                                                              : 0;
}
