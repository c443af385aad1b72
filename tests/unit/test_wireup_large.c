/* A real PMIx client, in a world too large for each rank to be described in full. */
#include "tests/unit/wireup_rig.h"

#include <fcntl.h>
#include <pmix.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/loop.h"

#define RANKS 4200
#define LOCAL_RANK 4100

/* Two ranks are on node 0, and the others take turns between nodes 1 and 2. */
static int node_of(int rank)
{
    return rank == 0 || rank == LOCAL_RANK ? 0 : 1 + rank % 2;
}

/* NULL if it is not known. */
static pmix_value_t *ask(pmix_proc_t name, int rank, const char *key)
{
    pmix_value_t *value;
    pmix_info_t optional = {PMIX_OPTIONAL, .value = {PMIX_BOOL, {.flag = true}}};
    name.rank = (pmix_rank_t)rank;
    return PMIx_Get(&name, key, &optional, 1, &value) == PMIX_SUCCESS ? value : NULL;
}

/* A client of libpmix 4.2 finds no id for another node, whatever the server says: it looks among the node's
 * keys, and keeps the id elsewhere. */
static bool knows_node(pmix_proc_t own, int rank)
{
    const pmix_value_t *host = ask(own, rank, PMIX_HOSTNAME);
    const pmix_value_t *id = ask(own, rank, PMIX_NODEID);
    char expected[] = {'t', 'w', 'i', 'n', '_', (char)('0' + node_of(rank)), 0};
    return host && strcmp(host->data.string, expected) == 0 &&
           (id ? id->data.uint32 == (uint32_t)node_of(rank) : node_of(rank) != 0);
}

static _Noreturn void be_client(char **env)
{
    pmix_proc_t own;
    environ = env;
    if (PMIx_Init(&own, NULL, 0) != PMIX_SUCCESS)
        _exit(1);
    for (int rank = 0; rank < RANKS; rank++)
        if (!knows_node(own, rank))
            _exit(2);
    const pmix_value_t *local = ask(own, LOCAL_RANK, PMIX_LOCAL_RANK);
    const pmix_value_t *in_program = ask(own, LOCAL_RANK, PMIX_APP_RANK);
    _exit(local && local->data.uint16 == 1 && in_program && in_program->data.rank == LOCAL_RANK ? 0 : 3);
}

static void on_exit_seen(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    *(bool *)context = true;
}

TEST(a_client_knows_the_node_of_every_rank)
{
    char nodes[RANKS + 1] = "";
    for (int rank = 0; rank < RANKS; rank++)
        nodes[rank] = (char)('0' + node_of(rank));
    struct rig *rig = rig_create(nodes);
    struct strings env = rig_environment(rig, 0, NULL);
    int life[2];
    assert_int_equal(pipe2(life, O_CLOEXEC), 0);
    pid_t client = fork();
    assert_true(client >= 0);
    if (client == 0)
        be_client(env.items);
    close(life[1]);
    bool has_exited = false;
    struct event *watch = loop_watch(rig->base, life[0], on_exit_seen, &has_exited);
    while (!has_exited)
        rig_turn(rig);
    int status;
    assert_int_equal(waitpid(client, &status, 0), client);
    assert_int_equal(status, 0);
    event_close(watch);
    strings_clear(&env);
    rig_destroy(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_client_knows_the_node_of_every_rank)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
