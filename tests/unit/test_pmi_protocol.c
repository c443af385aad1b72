/* PMI-1 as a client sees it. */
#include "tests/unit/wireup_rig.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/wireup/loopback.h"
#include "runtime/wireup/pmi_line.h"

#define CLOSED ""

static void tell(int fd, const char *text)
{
    send(fd, text, strlen(text), MSG_NOSIGNAL);
}

static void wake(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    (void)context;
}

/* The next reply, or CLOSED. It lasts until the next call. */
static const char *hear(struct rig *rig, int fd)
{
    static char reply[4096];
    struct event *readable = must(event_new(rig->base, fd, EV_READ | EV_PERSIST, wake, NULL));
    event_add(readable, NULL);
    ssize_t count;
    while ((count = recv(fd, reply, sizeof reply - 1, MSG_DONTWAIT)) < 0 && loopback_would_block())
        rig_turn(rig);
    event_free(readable);
    reply[count > 0 ? count : 0] = '\0';
    return reply;
}

static const char *ask(struct rig *rig, int fd, const char *request)
{
    tell(fd, request);
    return hear(rig, fd);
}

static const char *introduce(struct rig *rig, int fd, int id)
{
    char *request = xasprintf("cmd=initack pmiid=%d\n", id);
    tell(fd, request);
    free(request);
    return hear(rig, fd);
}

static int join(struct rig *rig, int rank)
{
    int fd = rig_connect(rig, rank);
    char *expected = xasprintf("cmd=initack\ncmd=set size=%zu\ncmd=set rank=%d\ncmd=set debug=0\n",
                               rig->layout.size, rank);
    assert_string_equal(introduce(rig, fd, rig_number(rig, rank, "PMI_ID")), expected);
    free(expected);
    return fd;
}

TEST(serves_one_program_after_another)
{
    static const char *const dialogue[][2] = {
        {"cmd=init pmi_version=1 pmi_subversion=2\n",
         "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n"},
        {"cmd=get_maxes\n", "cmd=maxes kvsname_max=256 keylen_max=64 vallen_max=1024 rc=0\n"},
        {"cmd=get_appnum\n", "cmd=appnum appnum=0 rc=0\n"},
        {"cmd=get_universe_size\n", "cmd=universe_size size=1 rc=0\n"},
        {"cmd=get kvsname=k key=absent\n", "cmd=get_result rc=-1 msg=key_not_found value=unknown\n"},
        {"cmd=get kvsname=k key=PMI_process_mapping\n",
         "cmd=get_result rc=0 msg=success value=(vector,(0,1,1))\n"},
        {"cmd=barrier_in\n", "cmd=barrier_out rc=0\n"},
        {"cmd=finalize\n", "cmd=finalize_ack rc=0\n"},
    };
    struct rig *rig = rig_create("0");
    for (int program = 0; program < 2; program++) {
        int fd = join(rig, 0);
        assert_null(strstr(ask(rig, fd, "cmd=get_my_kvsname\n"), RIG_NAME));
        for (size_t i = 0; i < COUNT_OF(dialogue); i++)
            assert_string_equal(ask(rig, fd, dialogue[i][0]), dialogue[i][1]);
        close(fd);
    }
    assert_string_equal(buffer_text(&rig->reports), "joined 0;finalized 0;joined 0;finalized 0;");
    assert_int_equal(rig->server, 0);
    rig_destroy(rig);
}

TEST(barrier_waits_for_all_and_carries_puts)
{
    struct rig *rig = rig_create("001");
    int fds[] = {join(rig, 0), join(rig, 1), join(rig, 2)};
    assert_string_equal(ask(rig, fds[0], "cmd=put kvsname=k key=a value=x\\ y\n"),
                        "cmd=put_result rc=0 msg=success\n");
    tell(fds[0], "cmd=barrier_in\n");
    tell(fds[2], "cmd=barrier_in\n");
    while (rig->fence_parts == 0)
        rig_turn(rig);
    assert_int_equal(recv(fds[0], &(char){0}, 1, MSG_DONTWAIT), -1);
    tell(fds[1], "cmd=barrier_in\n");
    for (size_t rank = 0; rank < COUNT_OF(fds); rank++) {
        assert_string_equal(hear(rig, fds[rank]), "cmd=barrier_out rc=0\n");
        assert_string_equal(ask(rig, fds[rank], "cmd=get key=a\n"),
                            "cmd=get_result rc=0 msg=success value=x\\ y\n");
        close(fds[rank]);
    }
    rig_destroy(rig);
}

TEST(names_outlast_the_tasks_of_the_node_that_keeps_them)
{
    struct rig *rig = rig_create("012");
    world_close(rig->worlds[0]);
    int one = join(rig, 1), two = join(rig, 2);
    assert_string_equal(ask(rig, one, "cmd=publish_name service=s port=p\n"),
                        "cmd=publish_result rc=0 msg=success\n");
    assert_contains(ask(rig, two, "cmd=publish_name service=s port=q\n"), "key_already_present");
    assert_string_equal(ask(rig, two, "cmd=lookup_name service=s\n"),
                        "cmd=lookup_result rc=0 msg=success port=p\n");
    assert_string_equal(ask(rig, one, "cmd=unpublish_name service=s\n"),
                        "cmd=unpublish_result rc=0 msg=success\n");
    assert_string_equal(ask(rig, two, "cmd=lookup_name service=s\n"),
                        "cmd=lookup_result rc=1 msg=service_not_found\n");
    close(one);
    close(two);
    rig_destroy(rig);
}

TEST(a_client_may_go_before_its_answer_comes)
{
    struct rig *rig = rig_create("01");
    int fd = join(rig, 1);
    tell(fd, "cmd=lookup_name service=s\n");
    close(fd);
    world_poll(rig->worlds[1]);
    assert_true(rig_deliver(rig));
    assert_int_equal(rig->letter_count, 2);
    assert_string_equal(buffer_text(&rig->reports), "joined 1;");
    rig_destroy(rig);
}

TEST(without_a_mapping_other_nodes_have_other_host_names)
{
    char nodes[500] = "001";
    uint64_t seed = 5;
    for (size_t rank = strlen(nodes); rank + 1 < sizeof nodes; rank++)
        nodes[rank] = (char)('0' + (int)random_below(&seed, 3));
    struct rig *rig = rig_create(nodes);
    int fd = join(rig, 0);
    assert_contains(ask(rig, fd, "cmd=get key=PMI_process_mapping\n"), "key_not_found");
    ask(rig, fd, "cmd=put key=hostname[1] value=twin\n");
    ask(rig, fd, "cmd=put key=hostname[2] value=twin\n");
    assert_contains(ask(rig, fd, "cmd=get key=hostname[1]\n"), " value=twin\n");
    assert_contains(ask(rig, fd, "cmd=get key=hostname[2]\n"), " value=1_twin\n");
    close(fd);
    rig_destroy(rig);
}

TEST(poll_finds_an_abort)
{
    struct rig *rig = rig_create("00");
    int fd = join(rig, 1);
    tell(fd, "cmd=abort exitcode=42 message=two\nlines\n");
    close(fd);
    world_poll(rig->worlds[0]);
    assert_string_equal(buffer_text(&rig->reports), "joined 1;aborted 1 42;");
    rig_destroy(rig);
}

TEST(topology_comes_from_the_server)
{
    struct rig *rig = rig_create("0");
    int fd = join(rig, 0);
    char *path = path_join(rig->scratch.files, "topology.xml");
    assert_non_null(strstr(ask(rig, fd, "cmd=get key=PMI_hwloc_xmlfile\n"), path));
    assert_int_equal(access(path, R_OK), 0);
    free(path);
    close(fd);
    rig_destroy(rig);
}

TEST(strangers_only_lose_their_connection)
{
    struct rig *rig = rig_create("01");
    int first = rig_number(rig, 0, "PMI_ID");
    const int ids[] = {first - 1, first + 1, first + 2, INT32_MIN, INT32_MAX};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        int fd = rig_connect(rig, 0);
        assert_string_equal(introduce(rig, fd, ids[i]), CLOSED);
        close(fd);
    }
    static const char *const openings[] = {"cmd=abort exitcode=1\n", "cmd=initack\n", "cheese\n", "hello\n"};
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        int fd = rig_connect(rig, 0);
        assert_string_equal(ask(rig, fd, openings[i]), CLOSED);
        close(fd);
    }
    assert_string_equal(buffer_text(&rig->reports), "");
    assert_int_equal(rig->server, 0);
    rig_destroy(rig);
}

static void assert_breaks(const char *request, const char *reason)
{
    struct rig *rig = rig_create("00");
    int fd = join(rig, 1);
    assert_string_equal(ask(rig, fd, request), CLOSED);
    assert_contains(buffer_text(&rig->reports), "broken rank 1 made a bad PMI-1 request: ");
    assert_contains(buffer_text(&rig->reports), reason);
    close(fd);
    rig_destroy(rig);
}

TEST(a_bad_request_breaks_the_world)
{
    assert_breaks("cmd=dance\n", "does not support \"dance\"");
    assert_breaks("\n", "does not start with");
    assert_breaks("cmd=put key=a\n", "lacks the field \"value\"");
    assert_breaks("cmd=init pmi_version=2\n", "PMI-2");
    assert_breaks("cmd=barrier_in\ncmd=barrier_in\n", "out of turn");
    char *endless = xasprintf("cmd=put%*s", PMI_LINE_LIMIT, "");
    assert_breaks(endless, "longer than");
    free(endless);
}

TEST(a_bad_spawn_breaks_the_world)
{
    assert_breaks("mcmd=spawn\nexecname=a\nendcmd\n", "lacks the field \"nprocs\"");
    assert_breaks("mcmd=spawn\nexecname=a\nnprocs=-1\nendcmd\n", "-1");
    assert_breaks("mcmd=spawn\nexecname=a\nnprocs=1\ntotspawns=2\nendcmd\ncmd=finalize\n", "lacks a program");
    char *endless = xasprintf("mcmd=spawn\narg1=%*s", PMI_LINE_LIMIT, "");
    assert_breaks(endless, "too long");
    free(endless);
}

static void append_random_request(struct buffer *script, uint64_t *seed)
{
    static const char *const requests[] = {"put key=a value=b", "get key=a", "barrier_in",
                                           "get_maxes",         "finalize",  "initack pmiid=1",
                                           "abort exitcode=3"};
    size_t start = script->length;
    buffer_printf(script, "cmd=%s\n", requests[random_below(seed, COUNT_OF(requests))]);
    if ((int)random_below(seed, 8) == 0)
        script->data[start + (size_t)random_below(seed, (int64_t)(script->length - start))] =
            (char)random_below(seed, 256);
}

/* Whatever a rank says, in whatever pieces, its world hears at most one ending, and the server goes on. */
TEST(survives_random_requests)
{
    uint64_t seed = 3;
    for (int round = 0; round < 300; round++) {
        struct rig *rig = rig_create(round % 2 ? "0" : "00");
        int fd = join(rig, 0);
        struct buffer script = {0};
        for (int count = 0; count < 6; count++)
            append_random_request(&script, &seed);
        while (script.length) {
            size_t piece = 1 + (size_t)random_below(&seed, (int64_t)script.length);
            send(fd, script.data, piece, MSG_NOSIGNAL);
            buffer_drop(&script, piece);
            world_poll(rig->worlds[0]);
        }
        const char *reports = buffer_text(&rig->reports);
        assert_in_range(!!strstr(reports, ";finalized") + !!strstr(reports, ";aborted") +
                            !!strstr(reports, ";broken"),
                        0, 1);
        close(fd);
        close(join(rig, 0));
        buffer_clear(&script);
        rig_destroy(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(serves_one_program_after_another),
        cmocka_unit_test(barrier_waits_for_all_and_carries_puts),
        cmocka_unit_test(names_outlast_the_tasks_of_the_node_that_keeps_them),
        cmocka_unit_test(a_client_may_go_before_its_answer_comes),
        cmocka_unit_test(without_a_mapping_other_nodes_have_other_host_names),
        cmocka_unit_test(poll_finds_an_abort),
        cmocka_unit_test(topology_comes_from_the_server),
        cmocka_unit_test(strangers_only_lose_their_connection),
        cmocka_unit_test(a_bad_request_breaks_the_world),
        cmocka_unit_test(a_bad_spawn_breaks_the_world),
        cmocka_unit_test(survives_random_requests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
