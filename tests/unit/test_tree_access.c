/* Who gets into the tree, and what the others are told. The MUNGE tests start daemons of their own. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <munge.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/loop.h"
#include "runtime/link/protocol.h"
#include "runtime/tree/address.h"
#include "runtime/tree/credential.h"
#include "runtime/tree/listen.h"
#include "runtime/tree/note.h"
#include "tests/unit/tree_rig.h"

#define MUNGED "/usr/sbin/munged"
#define OTHER_UID 65534

static struct realm {
    char folder[32];
    char *socket;
    pid_t pid;
} realms[2];

static void skip_for_want_of(const char *what)
{
    if (getenv("TEST_REQUIRE_ALL"))
        fail_msg("this test needs %s", what);
    print_message("this test needs %s\n", what);
    skip();
}

static void run_munged(const struct realm *realm)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int nothing = open("/dev/null", O_WRONLY);
    dup2(nothing, STDERR_FILENO);
    const char *folder = realm->folder;
    execl(MUNGED, "munged", "--foreground", "--force", "--group-update-time=-1", "--origin=127.0.0.1",
          "--socket", realm->socket, "--key-file", path_join(folder, "key"), "--pid-file",
          path_join(folder, "pid"), "--seed-file", path_join(folder, "seed"), NULL);
    _exit(127);
}

static bool answers(const struct realm *realm)
{
    assert_int_equal(waitpid(realm->pid, NULL, WNOHANG), 0);
    struct credential *credential = credential_create(realm->socket, &(struct token){0});
    if (access(realm->socket, F_OK) == 0)
        credential_seal(credential);
    bool is_sealed = credential->text != NULL;
    credential_destroy(credential);
    return is_sealed;
}

/* Starts the daemon on first use. */
static const char *munge_socket(int number)
{
    struct realm *realm = &realms[number];
    if (realm->pid)
        return realm->socket;
    if (access(MUNGED, X_OK) < 0)
        skip_for_want_of(MUNGED);
    strcpy(realm->folder, "/tmp/muster-munge-XXXXXX");
    assert_non_null(mkdtemp(realm->folder));
    chmod(realm->folder, 0755);
    char *path = path_join(realm->folder, "key");
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < 4; i++)
        assert_int_equal(write_all(fd, token_create().text, sizeof(struct token)), 0);
    close(fd);
    free(path);
    realm->socket = path_join(realm->folder, "socket");
    realm->pid = fork();
    if (realm->pid == 0)
        run_munged(realm);
    RUN_UNTIL(answers(realm));
    return realm->socket;
}

static int stop_daemons(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(realms); i++)
        if (realms[i].pid > 0) {
            kill(realms[i].pid, SIGKILL);
            waitpid(realms[i].pid, NULL, 0);
            remove_tree(realms[i].folder);
            free(realms[i].socket);
        }
    return 0;
}

static void use_munge(void)
{
    rig_set_text(&rig.own.munge_socket, munge_socket(0));
    rig_set_text(&rig.contact.munge_socket, munge_socket(0));
    rig_set_text(&rig.contact.key, NULL);
}

static void use_ticket(const char *name, const char *key)
{
    rig_set_text(&rig.contact.ticket, name);
    rig_set_text(&rig.contact.key, key);
}

static bool was_hung_up_on(int fd)
{
    char bytes[256];
    ssize_t count = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT);
    return count == 0 || (count < 0 && errno != EAGAIN);
}

static void await_note(int fd, struct note *note)
{
    enum note_progress progress;
    buffer_clear(&note->bytes);
    RUN_UNTIL((progress = note_read(fd, note)) != NOTE_IS_PARTIAL);
    assert_int_equal(progress, NOTE_IS_WHOLE);
}

TEST(a_wrong_key_is_refused_while_work_goes_on)
{
    rig_start_root();
    struct node *node = rig_join(HOME_GROUP);
    rig_set_text(&rig.contact.key, "another key");
    rig_expect_setback(SETBACK_REFUSED, "the key is wrong");
    rig_ping(node);
}

TEST(a_ticket_gives_its_own_standing_at_any_depth)
{
    rig.timing.fan_out = 1;
    rig_start_root();
    struct node *own = rig_join("cloud");
    use_ticket(RIG_TICKET, RIG_TICKET_KEY);
    struct node *head = rig_join("cloud");
    struct node *deep = rig_join("cloud");
    RUN_UNTIL(rig_parent(deep) == head);
    end_hang_up(&deep->here);
    RUN_UNTIL(deep->at_root.openings == 2);
    assert_ptr_equal(rig_parent(deep), head);
    assert_true(head->has_ticket && deep->has_ticket && !own->has_ticket);
    assert_int_equal(rig_children(own), 0);
    assert_null(rig_parent(own));
}

TEST(a_ticket_must_be_known_current_and_have_its_own_key)
{
    rig_start_root();
    use_ticket("unknown", RIG_TICKET_KEY);
    rig_expect_setback(SETBACK_REFUSED, "the ticket is wrong");
    use_ticket(RIG_TICKET, RIG_KEY);
    rig_expect_setback(SETBACK_REFUSED, "the ticket is wrong");
    use_ticket(NULL, RIG_TICKET_KEY);
    rig_expect_setback(SETBACK_REFUSED, "the key is wrong");
    use_ticket(RIG_TICKET, RIG_TICKET_KEY);
    rig.is_ticket_revoked = true;
    rig_expect_setback(SETBACK_REFUSED, "revoked");
}

TEST(auth_says_which_proofs_are_accepted)
{
    rig.own.auth = AUTH_MUNGE;
    rig_start_root();
    rig_expect_setback(SETBACK_REFUSED, "accepts MUNGE and no key");
    rig_stop_root();
    rig.own.auth = AUTH_KEY;
    rig_start_root();
    rig_set_text(&rig.contact.key, NULL);
    rig_expect_setback(SETBACK_REFUSED, "accepts a key and not MUNGE");
}

TEST(munge_admits_nodes_to_the_root_and_to_each_other)
{
    use_munge();
    rig.timing.fan_out = 1;
    rig_start_root();
    struct node *first = rig_join(HOME_GROUP);
    struct node *second = rig_join(HOME_GROUP);
    RUN_UNTIL(rig_parent(second) == first);
    rig_ping(second);
    assert_false(second->has_ticket);
}

TEST(a_foreign_realm_and_a_missing_munged_are_named)
{
    use_munge();
    rig_start_root();
    rig_set_text(&rig.contact.munge_socket, munge_socket(1));
    rig_expect_setback(SETBACK_REFUSED, "another MUNGE realm");
    rig_set_text(&rig.contact.munge_socket, "/nonexistent/munge");
    rig_expect_setback(SETBACK_REFUSED, "start munged");
}

/* Shows the credential on a new connection. */
static const char *verdict_on(const char *credential)
{
    int fd = rig_connect(rig.tcp_address);
    struct note note = {0};
    note_send(fd, NOTE_MUNGE, NULL, 0);
    await_note(fd, &note);
    note_send(fd, NOTE_CREDENTIAL, credential, strlen(credential));
    await_note(fd, &note);
    assert_int_equal(note.kind, NOTE_BAD_CREDENTIAL);
    const char *verdict = credential_explain((unsigned char)note.body[0]);
    buffer_clear(&note.bytes);
    close(fd);
    return verdict;
}

/* One that anybody may decode. */
static char *loose_credential(int seconds)
{
    munge_ctx_t context = munge_ctx_create();
    char *text = NULL;
    munge_ctx_set(context, MUNGE_OPT_SOCKET, munge_socket(0));
    munge_ctx_set(context, MUNGE_OPT_TTL, seconds);
    munge_encode(&text, context, NULL, 0);
    munge_ctx_destroy(context);
    return must(text);
}

static int lifetime_of(const char *credential)
{
    munge_ctx_t context = munge_ctx_create();
    int seconds = 0;
    munge_ctx_set(context, MUNGE_OPT_SOCKET, munge_socket(0));
    assert_int_equal(munge_decode(credential, context, NULL, NULL, NULL, NULL), EMUNGE_SUCCESS);
    munge_ctx_get(context, MUNGE_OPT_TTL, &seconds);
    munge_ctx_destroy(context);
    return seconds;
}

TEST(a_credential_for_another_connection_is_refused_even_if_munged_has_not_seen_it)
{
    use_munge();
    rig_start_root();
    struct token nonce = token_create();
    struct credential *credential = credential_create(munge_socket(0), &nonce);
    credential_seal(credential);
    assert_contains(verdict_on(credential->text), "replayed");
    assert_contains(verdict_on(credential->text), "replayed");
    credential_destroy(credential);
}

TEST(a_credential_allows_clocks_to_differ_as_much_as_the_site_does)
{
    use_munge();
    struct token nonce = token_create();
    struct credential *credential = credential_create(munge_socket(0), &nonce);
    credential_seal(credential);
    char *plain = loose_credential(MUNGE_TTL_DEFAULT);
    assert_int_equal(lifetime_of(credential->text), lifetime_of(plain));
    free(plain);
    credential_destroy(credential);
}

TEST(an_expired_credential_is_named)
{
    use_munge();
    rig_start_root();
    char *credential = loose_credential(1);
    while (!strstr(verdict_on(credential), "expired")) {
        int64_t next_ms = now_ms() + 100;
        RUN_UNTIL(now_ms() >= next_ms);
    }
    free(credential);
}

static void exit_if_told_whose_it_is(void *context, enum setback setback, const char *why)
{
    (void)context;
    _exit(setback == SETBACK_REFUSED && strstr(why, "belongs to another user") ? 0 : 1);
}

static void exit_as_admitted(void *context, struct link *link)
{
    (void)context;
    (void)link;
    _exit(2);
}

static void check_that_another_user_is_refused(void)
{
    static const struct branch_handler handler = {exit_as_admitted, exit_if_told_whose_it_is};
    if (geteuid() != 0)
        skip_for_want_of("root, to be another user");
    struct node other = {.pid = fork()};
    if (other.pid == 0) {
        struct error error;
        struct event_base *base = must(loop_create(&error));
        branch_create(base, &rig.contact, false, &handler, NULL);
        if (setuid(OTHER_UID) == 0)
            event_base_dispatch(base);
        _exit(3);
    }
    assert_int_equal(rig_wait(&other), 0);
}

TEST(another_user_is_refused_on_the_local_socket)
{
    rig_start_root();
    rig_aim(rig.local_address, NULL);
    check_that_another_user_is_refused();
}

TEST(another_user_is_refused_by_munge_even_with_a_credential_for_all)
{
    use_munge();
    rig_start_root();
    check_that_another_user_is_refused();
    assert_int_equal(seteuid(OTHER_UID), 0);
    char *credential = loose_credential(60);
    assert_int_equal(seteuid(0), 0);
    assert_contains(verdict_on(credential), "another user");
    free(credential);
}

TEST(garbage_is_hung_up_on_at_every_stage)
{
    rig_start_root();
    struct node *node = rig_join(HOME_GROUP);
    uint64_t seed = 5;
    for (int round = 0; round < 60; round++) {
        int fd = rig_connect(rig.tcp_address);
        if (round % 3)
            note_send(fd, round % 3 == 1 ? NOTE_KEY : NOTE_MUNGE, NULL, 0);
        char garbage[20000];
        for (size_t i = 0; i < sizeof garbage; i++)
            garbage[i] = (char)random_below(&seed, 256);
        assert_true(send(fd, garbage, sizeof garbage, MSG_NOSIGNAL) > 0);
        RUN_UNTIL(was_hung_up_on(fd));
        close(fd);
    }
    rig_ping(node);
}

TEST(a_silent_connection_is_hung_up_on)
{
    rig.timing.node_timeout_ms = 2000;
    rig_start_root();
    int fd = rig_connect(rig.tcp_address);
    struct node *node = rig_join(NULL);
    RUN_UNTIL(was_hung_up_on(fd));
    close(fd);
    rig_ping(node);
}

static rlim_t set_file_limit(rlim_t most)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t before = limit.rlim_cur;
    limit.rlim_cur = most;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    return before;
}

TEST(the_oldest_stranger_makes_room)
{
    int fds[10];
    rlim_t limit = set_file_limit(4 * COUNT_OF(fds));
    rig_start_root();
    set_file_limit(limit);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fds[i] = rig_connect(rig.tcp_address);
    rig_join(NULL);
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        assert_int_equal(was_hung_up_on(fds[i]), i == 0);
        close(fds[i]);
    }
}

TEST(running_out_of_descriptors_does_not_spin)
{
    rig_start_root();
    int fd = rig_connect(rig.tcp_address);
    rlim_t limit = set_file_limit(3);
    int turns = 0;
    for (int64_t until_ms = now_ms() + 100; now_ms() < until_ms; turns++)
        rig_turn();
    set_file_limit(limit);
    assert_in_range(turns, 0, 200);
    close(fd);
    rig_join(NULL);
}

static void send_next_version(int fd)
{
    struct buffer start = {0};
    buffer_append_text(&start, "MUSTER");
    buffer_append(&start, &(uint32_t){htonl(PROTOCOL_VERSION + 1)}, sizeof(uint32_t));
    assert_int_equal(write_all(fd, start.data, start.length), 0);
    buffer_clear(&start);
}

TEST(both_versions_are_named)
{
    rig_start_root();
    int fd = rig_connect(rig.tcp_address);
    send_next_version(fd);
    struct note note = {0};
    await_note(fd, &note);
    assert_int_equal(note.kind, NOTE_UNACCEPTED);
    buffer_clear(&note.bytes);
    close(fd);

    rig_stop_root();
    struct node *node = rig_add(NULL);
    RUN_UNTIL((fd = accept(rig.tcp_listener, NULL, NULL)) >= 0);
    send_next_version(fd);
    RUN_UNTIL(node->setbacks > 0);
    close(fd);
    struct error words;
    error_format(&words, "version %d and this Muster version %d", PROTOCOL_VERSION + 1, PROTOCOL_VERSION);
    assert_contains(node->why.text, words.text);
    assert_int_equal(node->setback, SETBACK_REFUSED);
}

/* Holds a port on which nothing listens. */
static int hold_dead_port(char **address)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    assert_int_equal(bind(fd, (struct sockaddr *)&loopback, sizeof loopback), 0);
    *address = address_join(LISTEN_LOOPBACK, tcp_port(fd));
    return fd;
}

TEST(dead_mute_and_wrong_addresses_are_passed_over)
{
    char *dead, *mute, *wrong;
    int fds[] = {hold_dead_port(&dead), rig_listen(&mute), rig_listen(&wrong)};
    struct root *other = root_create(rig.base, -1, fds[2], &(struct contact){.key = "another key"},
                                     &rig.timing, &(struct root_handler){0}, NULL);
    rig_start_root();
    rig_aim(dead, wrong);
    rig_expect_setback(SETBACK_REFUSED, dead);
    assert_contains(rig.nodes[0].why.text, wrong);
    rig_aim(dead, NULL);
    rig_expect_setback(SETBACK_UNREACHED, "refused");

    rig_aim(mute, wrong);
    strings_add(&rig.contact.addresses, dead);
    strings_add(&rig.contact.addresses, rig.tcp_address);
    assert_int_equal(rig_join(NULL)->setbacks, 0);
    root_destroy(other);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        close(fds[i]);
    free(dead);
    free(mute);
    free(wrong);
}

TEST(a_host_name_is_looked_up)
{
    struct error error;
    close(rig.tcp_listener);
    rig.tcp_listener = tcp_listen("localhost", &error);
    rig_start_root();
    char *address = xasprintf("localhost:%d", tcp_port(rig.tcp_listener));
    rig_aim(address, NULL);
    free(address);
    assert_true(address_is_loopback(branch_root_address(rig_join(NULL)->branch)));
}

TEST(a_root_is_gone_when_its_own_address_refuses)
{
    rig_start_root();
    struct node *distant = rig_join(NULL);
    rig_aim(rig.local_address, NULL);
    struct node *local = rig_join(NULL);
    rig_crash_root();
    close(rig.tcp_listener);
    close(rig.local_listener);
    rig.tcp_listener = rig.local_listener = -1;
    RUN_UNTIL(distant->setbacks > 0 && local->setbacks > 0);
    assert_int_equal(distant->setback, SETBACK_GONE);
    assert_int_equal(local->setback, SETBACK_GONE);
    assert_int_equal(local->here.closings, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_wrong_key_is_refused_while_work_goes_on),
        RIG_TEST(a_ticket_gives_its_own_standing_at_any_depth),
        RIG_TEST(a_ticket_must_be_known_current_and_have_its_own_key),
        RIG_TEST(auth_says_which_proofs_are_accepted),
        RIG_TEST(another_user_is_refused_on_the_local_socket),
        RIG_TEST(garbage_is_hung_up_on_at_every_stage),
        RIG_TEST(a_silent_connection_is_hung_up_on),
        RIG_TEST(the_oldest_stranger_makes_room),
        RIG_TEST(running_out_of_descriptors_does_not_spin),
        RIG_TEST(both_versions_are_named),
        RIG_TEST(dead_mute_and_wrong_addresses_are_passed_over),
        RIG_TEST(a_root_is_gone_when_its_own_address_refuses),
        /* This one forks, so it comes before the others that start threads. */
        RIG_TEST(another_user_is_refused_by_munge_even_with_a_credential_for_all),
        RIG_TEST(a_foreign_realm_and_a_missing_munged_are_named),
        RIG_TEST(munge_admits_nodes_to_the_root_and_to_each_other),
        RIG_TEST(a_credential_for_another_connection_is_refused_even_if_munged_has_not_seen_it),
        RIG_TEST(a_credential_allows_clocks_to_differ_as_much_as_the_site_does),
        RIG_TEST(an_expired_credential_is_named),
        RIG_TEST(a_host_name_is_looked_up),
    };
    return cmocka_run_group_tests(tests, NULL, stop_daemons);
}
