/* The environment, listeners, the relay and the life of muster-pmix. */
#include "tests/unit/wireup_rig.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/link/link.h"
#include "runtime/wireup/loopback.h"
#include "runtime/wireup/protocol.h"
#include "runtime/wireup/relay.h"

TEST(replaces_an_outer_launchers_variables)
{
    char *inherited[] = {"PMI_FD=6",
                         "PMIX_RANK=9",
                         "OMPI_MCA_orte_hnp_uri=x",
                         "OMPI_MCA_btl_sm_backing_directory=/dev/shm/muster-outer/world-1",
                         "SLURM_JOB_ID=5",
                         NULL};
    struct rig *rig = rig_create("011");
    struct strings env = rig_environment(rig, 2, inherited);
    assert_null(env_get(&env, "PMI_FD"));
    assert_null(env_get(&env, "OMPI_MCA_orte_hnp_uri"));
    assert_null(env_get(&env, "OMPI_MCA_mpi_yield_when_idle"));
    assert_string_equal(env_get(&env, "PMIX_RANK"), "2");
    assert_string_equal(env_get(&env, "MPI_LOCALRANKID"), "1");
    assert_string_equal(env_get(&env, "OMPI_COMM_WORLD_LOCAL_SIZE"), "2");
    assert_string_equal(env_get(&env, "SLURM_JOB_ID"), "5");
    assert_true(starts_with(env_get(&env, "OMPI_MCA_btl_sm_backing_directory"), rig->scratch.memory));
    strings_clear(&env);
    rig_destroy(rig);
}

static void assert_no_name_twice(const struct strings *env)
{
    for (size_t i = 0; i < env->count; i++)
        assert_ptr_equal(env_get(env, env->items[i]), strchr(env->items[i], '=') + 1);
}

TEST(keeps_the_users_settings_and_nests)
{
    char *chosen[] = {"OMPI_MCA_schizo=mine",
                      "MPIR_CVAR_PMI_VERSION=x",
                      "OMPI_MCA_mpi_yield_when_idle=0",
                      "OMPI_MCA_btl_sm_backing_directory=/mine",
                      "PMIX_MCA_gds=hash",
                      NULL};
    struct rig *rig = rig_create("0");
    rig->layout.oversubscribed = true;
    struct strings outer = rig_environment(rig, 0, chosen);
    struct strings inner = rig_environment(rig, 0, outer.items);
    for (char **entry = chosen; *entry; entry++)
        assert_true(strings_contain(&inner, *entry));
    assert_no_name_twice(&inner);
    assert_int_equal(inner.count, outer.count);
    strings_clear(&outer);
    strings_clear(&inner);
    rig_destroy(rig);
}

static void on_server_message(void *context, struct message *message)
{
    struct wire wire = message_reader(message);
    if (message->type == SERVER_READY)
        wire_strings(&wire, context);
    else if (message->type != SERVER_DESCRIBED)
        fail_msg("muster-pmix said: %s", buffer_text(&message->tail));
}

static void on_server_closed(void *context)
{
    (void)context;
    fail_msg("%s", "muster-pmix has gone");
}

static void send_world(struct rig *rig, struct link *link, const struct strings *ours)
{
    char *folder = (char *)env_get(ours, "PMIX_SERVER_TMPDIR");
    struct server_setup setup = {.hostname = (char *)env_get(ours, "PMIX_HOSTNAME"),
                                 .folder = folder,
                                 .topology_file = path_join(rig->scratch.files, "topology.xml")};
    struct message message = {.type = SERVER_SETUP};
    struct wire wire = wire_writer(&message.tail);
    server_setup_transfer(&wire, &setup);
    link_send(link, &message);
    message.type = SERVER_ADD_WORLD;
    hosted_world_transfer(
        &wire, &(struct hosted_world){
                   .name = RIG_NAME, .folder = folder, .home_name = setup.hostname, .layout = rig->layout});
    link_send(link, &message);
    free(setup.topology_file);
}

/* What PMIx_server_setup_fork gives rank 0, from a muster-pmix that then has to exit as its link closes. */
static struct strings ask_the_library(struct rig *rig, const struct strings *ours)
{
    static const struct link_handler handler = {.receive = on_server_message, .closed = on_server_closed};
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    rig_start_server(rig, ends[1]);
    close(ends[1]);
    struct strings theirs = {0};
    struct link *link = link_open(rig->base, ends[0]);
    link_listen(link, &handler, &theirs);
    send_world(rig, link, ours);
    while (theirs.count == 0)
        rig_turn(rig);
    link_destroy(link);
    int status;
    assert_int_equal(waitpid(rig->server, &status, 0), rig->server);
    assert_int_equal(status, 0);
    rig->server = 0;
    return theirs;
}

/* How much of the library's entry Muster's has to repeat. */
static size_t shared_length(const char *entry)
{
    if (starts_with(entry, "PMIX_SERVER_URI"))
        return (size_t)(strrchr(entry, ':') - entry);
    if (starts_with(entry, "PMIX_VERSION="))
        return strlen("PMIX_VERSION=");
    return strlen(entry) + 1;
}

static bool begins_an_entry(const struct strings *env, const char *text, size_t length)
{
    for (size_t i = 0; i < env->count; i++)
        if (strncmp(env->items[i], text, length) == 0)
            return true;
    return false;
}

TEST(client_variables_match_the_librarys)
{
    struct rig *rig = rig_create("00");
    struct strings ours = rig_environment(rig, 0, NULL);
    struct strings theirs = ask_the_library(rig, &ours);
    for (size_t i = 0; i < theirs.count; i++) {
        const char *entry = theirs.items[i];
        if (starts_with(entry, "PMIX_") && !begins_an_entry(&ours, entry, shared_length(entry)))
            fail_msg("Muster does not give tasks %s", entry);
    }
    for (size_t i = 0; i < ours.count; i++)
        if (starts_with(ours.items[i], "PMIX_") && !env_get(&theirs, ours.items[i]))
            fail_msg("libpmix no longer gives clients %s", ours.items[i]);
    strings_clear(&ours);
    strings_clear(&theirs);
    rig_destroy(rig);
}

static void replace_world(struct rig *rig)
{
    struct error error;
    world_destroy(rig->worlds[0]);
    rig->worlds[0] = must(world_create(rig->wireup, "next", &rig->layout, 0, &rig->nodes[0], &error));
}

TEST(an_unused_port_serves_the_next_world)
{
    struct rig *rig = rig_create("0");
    int port = rig_port(rig, 0), id = rig_number(rig, 0, "PMI_ID");
    replace_world(rig);
    assert_int_equal(rig_port(rig, 0), port);
    assert_int_not_equal(rig_number(rig, 0, "PMI_ID"), id);
    rig_destroy(rig);
}

TEST(a_dead_server_breaks_its_world)
{
    struct rig *rig = rig_create("0");
    struct strings env = rig_environment(rig, 0, NULL);
    const char *folder = must((void *)env_get(&env, "PMIX_SERVER_TMPDIR"));
    assert_int_equal(access(folder, F_OK), -1);
    int fd = rig_connect(rig, 0);
    assert_int_equal(send(fd, "\xff", 1, 0), 1);
    while (!rig->server)
        rig_turn(rig);
    assert_int_equal(access(folder, F_OK), 0);
    kill(rig->server, SIGKILL);
    while (rig->reports.length == 0)
        rig_turn(rig);
    assert_string_equal(buffer_text(&rig->reports), "broken muster-pmix ended unexpectedly;");
    world_destroy(rig->worlds[0]);
    rig->worlds[0] = NULL;
    assert_int_equal(access(folder, F_OK), -1);
    close(fd);
    strings_clear(&env);
    rig_destroy(rig);
}

TEST(a_closed_world_needs_no_server)
{
    struct rig *rig = rig_create("01");
    int fd = rig_connect(rig, 0);
    assert_int_equal(send(fd, "\xff", 1, 0), 1);
    while (!rig->server)
        rig_turn(rig);
    world_close(rig->worlds[0]);
    kill(rig->server, SIGKILL);
    assert_int_equal(waitpid(rig->server, NULL, 0), rig->server);
    rig->server = 0;
    world_poll(rig->worlds[0]);
    event_base_loop(rig->base, EVLOOP_NONBLOCK);
    world_close(rig->worlds[1]);
    int late = rig_connect(rig, 1);
    assert_int_equal(send(late, "\xff", 1, 0), 1);
    while (recv(late, &(char){0}, 1, MSG_DONTWAIT) < 0 && loopback_would_block())
        rig_turn(rig);
    assert_int_equal(rig->server, 0);
    assert_string_equal(buffer_text(&rig->reports), "");
    close(fd);
    close(late);
    rig_destroy(rig);
}

TEST(relay_loses_nothing_to_a_slow_reader)
{
    static char sent[4 << 20], received[sizeof sent];
    uint64_t seed = 4;
    for (size_t i = 0; i < sizeof sent; i++)
        sent[i] = (char)random_below(&seed, 256);
    int client[2], server[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, client), 0);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, server), 0);
    struct event_base *base = must(event_base_new());
    struct relay *relays = NULL;
    relay_start(&relays, base, client[1], server[1]);
    size_t written = 0, heard = 0;
    for (int turn = 0; turn < 100000 && heard < sizeof sent; turn++) {
        ssize_t count = send(client[0], sent + written, sizeof sent - written, 0);
        written += count > 0 ? (size_t)count : 0;
        event_base_loop(base, EVLOOP_NONBLOCK);
        count = recv(server[0], received + heard, sizeof sent - heard < 4096 ? sizeof sent - heard : 4096, 0);
        heard += count > 0 ? (size_t)count : 0;
    }
    assert_memory_equal(sent, received, sizeof sent);
    close(client[0]);
    event_base_loop(base, EVLOOP_NONBLOCK);
    assert_null(relays);
    assert_int_equal(recv(server[0], received, 1, 0), 0);
    close(server[0]);
    event_base_free(base);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replaces_an_outer_launchers_variables),
        cmocka_unit_test(keeps_the_users_settings_and_nests),
        cmocka_unit_test(client_variables_match_the_librarys),
        cmocka_unit_test(an_unused_port_serves_the_next_world),
        cmocka_unit_test(a_dead_server_breaks_its_world),
        cmocka_unit_test(a_closed_world_needs_no_server),
        cmocka_unit_test(relay_loses_nothing_to_a_slow_reader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
