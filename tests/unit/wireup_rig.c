#include "tests/unit/wireup_rig.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/wireup/loopback.h"

#define PATIENCE_MS 30000

void rig_start_server(struct rig *rig, int fd)
{
    assert_int_equal(rig->server, 0);
    char *arguments[] = {sibling_program("../../muster-pmix"), NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fd, STDIN_FILENO);
    assert_int_equal(posix_spawn(&rig->server, arguments[0], &actions, NULL, arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    free(arguments[0]);
}

static struct rig *rig_of(void *context)
{
    return ((struct rig_node *)context)->rig;
}

static int on_start_server(void *context, int fd, struct error *error)
{
    (void)error;
    rig_start_server(rig_of(context), fd);
    return 0;
}

static void on_joined(void *context, int rank)
{
    buffer_printf(&rig_of(context)->reports, "joined %d;", rank);
}

static void on_finalized(void *context, int rank)
{
    buffer_printf(&rig_of(context)->reports, "finalized %d;", rank);
}

static void on_aborted(void *context, int rank, int code)
{
    buffer_printf(&rig_of(context)->reports, "aborted %d %d;", rank, code);
}

static void on_broken(void *context, const char *why)
{
    buffer_printf(&rig_of(context)->reports, "broken %s;", why);
}

static void on_fence(void *context, const char *data, size_t length)
{
    struct rig *rig = rig_of(context);
    buffer_append(&rig->fence, data, length);
    if (++rig->fence_parts % rig->layout.node_count)
        return;
    for (int node = 0; node < rig->layout.node_count; node++)
        world_fence_done(rig->worlds[node], rig->fence.data, rig->fence.length);
    buffer_clear(&rig->fence);
}

static void on_send(void *context, int node, const char *data, size_t length)
{
    const struct rig_node *sender = context;
    struct rig *rig = sender->rig;
    assert_int_not_equal(node, sender->position);
    assert_in_range(node, 0, rig->layout.node_count - 1);
    assert_in_range(length, 1, WORLD_MESSAGE_LIMIT);
    struct rig_letter letter = {.from = sender->position, .to = node};
    buffer_append(&letter.data, data, length);
    *ARRAY_PUSH(rig->letters, rig->letter_count) = letter;
}

bool rig_deliver(struct rig *rig)
{
    bool any = rig->delivered < rig->letter_count;
    while (rig->delivered < rig->letter_count) {
        struct rig_letter letter = rig->letters[rig->delivered++];
        world_receive(rig->worlds[letter.to], letter.from, letter.data.data, letter.data.length);
    }
    return any;
}

struct rig *rig_create(const char *nodes)
{
    static const struct world_handler handler = {.start_server = on_start_server,
                                                 .joined = on_joined,
                                                 .finalized = on_finalized,
                                                 .aborted = on_aborted,
                                                 .fence = on_fence,
                                                 .send = on_send,
                                                 .broken = on_broken};
    struct rig *rig = xcalloc(1, sizeof *rig);
    rig->base = must(event_base_new());
    scratch_name(&rig->scratch);
    rig->wireup = wireup_create(rig->base, &rig->scratch, &handler);
    for (; *nodes; nodes++) {
        struct placed_task task = {.node = *nodes - '0', .cores = 1};
        task.local_rank = layout_local_size(&rig->layout, task.node);
        *ARRAY_PUSH(rig->layout.tasks, rig->layout.size) = task;
        if (task.node >= rig->layout.node_count)
            rig->layout.node_count = task.node + 1;
    }
    rig->layout.nodes = xcalloc(RIG_NODES, sizeof *rig->layout.nodes);
    for (int node = 0; node < rig->layout.node_count; node++)
        rig->layout.nodes[node] = (struct placed_node){node, xstrdup("twin")};
    struct error error;
    for (int node = 0; node < rig->layout.node_count; node++) {
        rig->nodes[node] = (struct rig_node){rig, node};
        rig->worlds[node] =
            must(world_create(rig->wireup, RIG_NAME, &rig->layout, node, &rig->nodes[node], &error));
    }
    return rig;
}

void rig_destroy(struct rig *rig)
{
    if (rig->server) {
        kill(rig->server, SIGKILL);
        waitpid(rig->server, NULL, 0);
    }
    for (int node = 0; node < RIG_NODES; node++)
        world_destroy(rig->worlds[node]);
    wireup_destroy(rig->wireup);
    event_base_free(rig->base);
    scratch_remove(&rig->scratch);
    layout_clear(&rig->layout);
    buffer_clear(&rig->reports);
    buffer_clear(&rig->fence);
    for (size_t i = 0; i < rig->letter_count; i++)
        buffer_clear(&rig->letters[i].data);
    free(rig->letters);
    free(rig);
}

static void on_timeout(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    fail_msg("nothing more happened after: %s", buffer_text(&((struct rig *)context)->reports));
}

void rig_turn(struct rig *rig)
{
    if (rig_deliver(rig))
        return;
    struct event *timer = must(evtimer_new(rig->base, on_timeout, rig));
    struct timeval patience = timeval_from_ms(PATIENCE_MS);
    evtimer_add(timer, &patience);
    event_base_loop(rig->base, EVLOOP_ONCE);
    event_free(timer);
}

struct strings rig_environment(const struct rig *rig, int rank, char *const *inherited)
{
    struct strings prepared = {0}, env = {0};
    strings_extend(&prepared, inherited);
    wireup_prepare_environment(&prepared);
    strings_extend(&env, prepared.items);
    world_environment(rig->worlds[rig->layout.tasks[rank].node], rank, &prepared, &env);
    strings_clear(&prepared);
    return env;
}

/* The number that the variable ends in, after any colon. */
int rig_number(const struct rig *rig, int rank, const char *name)
{
    struct strings env = rig_environment(rig, rank, NULL);
    const char *value = must((void *)env_get(&env, name));
    const char *colon = strrchr(value, ':');
    int number = (int)strtol(colon ? colon + 1 : value, NULL, 10);
    strings_clear(&env);
    return number;
}

int rig_port(const struct rig *rig, int rank)
{
    return rig_number(rig, rank, "PMI_PORT");
}

int rig_connect(const struct rig *rig, int rank)
{
    int fd = loopback_connect(rig_port(rig, rank));
    assert_true(fd >= 0);
    assert_int_equal(fcntl(fd, F_SETFL, 0), 0);
    return fd;
}
