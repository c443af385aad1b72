#include "tests/unit/tree_rig.h"

#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/loop.h"
#include "runtime/link/local_socket.h"
#include "runtime/tree/address.h"
#include "runtime/tree/listen.h"

#define HANG_MS 60000
#define MOST_FDS 512

struct rig rig;
static int64_t deadline_ms;
static struct event *pulse;
static bool was_told_to_leave;

/* A session at the root that has not yet said which node it is. */
struct newcomer {
    struct link *link;
    bool has_ticket;
};
static struct newcomer newcomers[4 * RIG_NODES];

static char filler(int64_t serial, int64_t position)
{
    return (char)(serial * 31 + position % 251);
}

static struct message filled(int type, int64_t serial, int64_t length)
{
    struct message message = {.type = type, .serial = serial, .value = length, .number = -serial};
    char *tail = buffer_reserve(&message.tail, (size_t)length);
    for (int64_t i = 0; i < length; i++)
        tail[i] = filler(serial, i);
    buffer_commit(&message.tail, (size_t)length);
    return message;
}

void end_send(struct end *end, int64_t length, bool wants_echo)
{
    struct message message = filled(RIG_NUMBERED, end->sent++, length);
    message.code = wants_echo;
    link_send(end->link, &message);
}

void end_hang_up(struct end *end)
{
    link_destroy(end->link);
    end->link = NULL;
}

static void on_message(void *context, struct message *message)
{
    struct end *end = context;
    struct message expected = filled(message->type, message->serial, message->value);
    bool is_intact = message->number == expected.number && message->tail.length == expected.tail.length &&
                     memcmp(buffer_text(&message->tail), expected.tail.data, expected.tail.length) == 0;
    buffer_clear(&expected.tail);
    assert_true(is_intact);
    was_told_to_leave |= message->type == RIG_LEAVE;
    end->received_by_all += message->type == RIG_TO_ALL;
    if (message->type != RIG_NUMBERED)
        return;
    assert_int_equal(message->serial, end->received++);
    if (message->code)
        end_send(end, message->value, false);
}

static void on_closed(void *context)
{
    struct end *end = context;
    end->closings++;
    end->received_at_close = end->received;
    end_hang_up(end);
}

static void open_end(struct end *end, struct link *link)
{
    static const struct link_handler handler = {on_message, on_closed};
    end_hang_up(end);
    end->link = link;
    end->openings++;
    end->sent = end->received = 0;
    link_listen(link, &handler, end);
}

static void on_hello(void *context, struct message *message)
{
    struct newcomer *newcomer = context;
    assert_int_equal(message->type, RIG_HELLO);
    struct node *node = &rig.nodes[message->rank];
    node->has_ticket = newcomer->has_ticket;
    open_end(&node->at_root, newcomer->link);
    if (node->group)
        root_enlist(rig.root, newcomer->link, node->group);
    newcomer->link = NULL;
}

static void dismiss_newcomer(void *context)
{
    struct newcomer *newcomer = context;
    link_destroy(newcomer->link);
    newcomer->link = NULL;
}

static void on_root_opened(void *context, struct link *link, const char *ticket)
{
    (void)context;
    static const struct link_handler handler = {on_hello, dismiss_newcomer};
    struct newcomer *newcomer = newcomers;
    while (newcomer->link)
        newcomer++;
    if (ticket)
        assert_string_equal(ticket, RIG_TICKET);
    *newcomer = (struct newcomer){link, ticket != NULL};
    link_listen(link, &handler, newcomer);
}

static const char *ticket_key(void *context, const char *ticket)
{
    (void)context;
    return strcmp(ticket, RIG_TICKET) == 0 && !rig.is_ticket_revoked ? RIG_TICKET_KEY : NULL;
}

void rig_start_root(void)
{
    static const struct root_handler handler = {on_root_opened, ticket_key};
    rig.root =
        root_create(rig.base, rig.local_listener, rig.tcp_listener, &rig.own, &rig.timing, &handler, NULL);
}

static void hang_up_at_root(void)
{
    for (int i = 0; i < rig.node_count; i++)
        end_hang_up(&rig.nodes[i].at_root);
    for (size_t i = 0; i < COUNT_OF(newcomers); i++)
        dismiss_newcomer(&newcomers[i]);
}

void rig_stop_root(void)
{
    hang_up_at_root();
    root_destroy(rig.root);
    rig.root = NULL;
}

void rig_crash_root(void)
{
    int port = tcp_port(rig.tcp_listener);
    int fds[MOST_FDS];
    for (size_t count = rig_connections(fds, COUNT_OF(fds)); count > 0; count--)
        if (tcp_port(fds[count - 1]) == port)
            shutdown(fds[count - 1], SHUT_RDWR);
    /* With no patience it takes every node for absent, and waits for none. */
    root_set_timing(rig.root, &(struct timing){.fan_out = 1});
    rig_stop_root();
}

static void on_branch_opened(void *context, struct link *link)
{
    struct node *node = context;
    open_end(&node->here, link);
    link_send(link, &(struct message){.type = RIG_HELLO, .rank = (int)(node - rig.nodes)});
}

static void on_setback(void *context, enum setback setback, const char *why)
{
    struct node *node = context;
    node->setbacks++;
    node->setback = setback;
    error_format(&node->why, "%s", why);
}

static void start_branch(struct node *node, struct event_base *base)
{
    static const struct branch_handler handler = {on_branch_opened, on_setback};
    node->branch = branch_create(base, &rig.contact, rig.takes_children, &handler, node);
}

static struct node *next_node(const char *group)
{
    assert_true(rig.node_count < RIG_NODES);
    rig.nodes[rig.node_count].group = group;
    return &rig.nodes[rig.node_count++];
}

struct node *rig_add(const char *group)
{
    struct node *node = next_node(group);
    start_branch(node, rig.base);
    return node;
}

struct node *rig_join(const char *group)
{
    struct node *node = rig_add(group);
    RUN_UNTIL(node->at_root.link);
    return node;
}

static void run_in_own_process(struct node *node)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    for (int fd = 3; fd < MOST_FDS; fd++)
        close(fd);
    struct error error;
    struct event_base *base = must(loop_create(&error));
    was_told_to_leave = false;
    start_branch(node, base);
    while (!was_told_to_leave)
        event_base_loop(base, EVLOOP_ONCE);
    if (node->here.link)
        end_send(&node->here, 300000, false);
    end_hang_up(&node->here);
    branch_destroy(node->branch);
    _exit(0);
}

struct node *rig_fork(const char *group)
{
    struct node *node = next_node(group);
    node->pid = fork();
    assert_true(node->pid >= 0);
    if (node->pid == 0)
        run_in_own_process(node);
    RUN_UNTIL(node->at_root.link);
    return node;
}

int rig_wait(struct node *node)
{
    int status;
    RUN_UNTIL(waitpid(node->pid, &status, WNOHANG) == node->pid);
    node->pid = 0;
    return status;
}

void rig_expect_setback(enum setback setback, const char *words)
{
    struct node *node = rig_add(NULL);
    RUN_UNTIL(node->setbacks > 0);
    assert_contains(node->why.text, words);
    assert_int_equal(node->setback, setback);
    assert_int_equal(node->here.openings, 0);
    branch_destroy(node->branch);
    node->branch = NULL;
}

struct node *rig_parent(const struct node *node)
{
    struct link *link = node->at_root.link ? root_parent(rig.root, node->at_root.link) : NULL;
    for (int i = 0; link && i < rig.node_count; i++)
        if (rig.nodes[i].at_root.link == link)
            return &rig.nodes[i];
    return NULL;
}

int rig_depth(const struct node *node)
{
    int depth = 0;
    for (; node && depth <= RIG_NODES; node = rig_parent(node))
        depth++;
    return depth;
}

int rig_children(const struct node *parent)
{
    int count = 0;
    for (int i = 0; i < rig.node_count; i++)
        count += rig.nodes[i].at_root.link && rig_parent(&rig.nodes[i]) == parent;
    return count;
}

void rig_send_to_all(int type, int64_t length)
{
    struct link *links[RIG_NODES];
    size_t count = 0;
    for (int i = 0; i < rig.node_count; i++)
        if (rig.nodes[i].at_root.link)
            links[count++] = rig.nodes[i].at_root.link;
    struct message message = filled(type, 0, length);
    link_send_all(links, count, &message);
}

void rig_ping(struct node *node)
{
    int64_t received = node->at_root.received;
    int closings = node->at_root.closings;
    assert_non_null(node->at_root.link);
    end_send(&node->at_root, 10, true);
    RUN_UNTIL(node->at_root.received > received || node->at_root.closings > closings);
    assert_int_equal(node->at_root.closings, closings);
}

static bool has_ip_address(int fd, __typeof__(getsockname) *get)
{
    struct sockaddr_storage address = {0};
    return get(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0 &&
           address.ss_family == AF_INET;
}

size_t rig_connections(int *fds, size_t most)
{
    size_t count = 0;
    for (int fd = 3; fd < MOST_FDS && count < most; fd++)
        if (has_ip_address(fd, getpeername))
            fds[count++] = fd;
    return count;
}

void rig_set_text(char **text, const char *value)
{
    free(*text);
    *text = value ? xstrdup(value) : NULL;
}

void rig_aim(const char *first, const char *second)
{
    strings_clear(&rig.contact.addresses);
    strings_add(&rig.contact.addresses, first);
    if (second)
        strings_add(&rig.contact.addresses, second);
}

int rig_listen(char **address)
{
    struct error error;
    int listener = tcp_listen(LISTEN_LOOPBACK, &error);
    assert_true(listener >= 0);
    *address = address_join(LISTEN_LOOPBACK, tcp_port(listener));
    return listener;
}

int rig_connect(const char *address)
{
    struct error error;
    struct addrinfo *found = must(address_resolve(address, AI_NUMERICHOST, &error));
    int fd = socket(found->ai_family, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, found->ai_addr, found->ai_addrlen), 0);
    freeaddrinfo(found);
    return fd;
}

static void on_pulse(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    (void)context;
}

void rig_turn(void)
{
    if (now_ms() > deadline_ms)
        fail_msg("what the test waits for has not happened");
    timer_set(pulse, 2);
    event_base_loop(rig.base, EVLOOP_ONCE);
}

int rig_set_up(void **state)
{
    (void)state;
    struct error error;
    /* The tests shut every socket that they find, so none may be inherited. */
    for (int fd = 3; fd < MOST_FDS && !pulse; fd++)
        close(fd);
    rig = (struct rig){must(loop_create(&error)), .timing = DEFAULT_TIMING, .takes_children = true};
    deadline_ms = now_ms() + HANG_MS;
    pulse = evtimer_new(rig.base, on_pulse, NULL);
    rig.local_address = xasprintf("%cmuster-test-%s", LOCAL_PREFIX, token_create().text);
    rig.local_listener = local_listen(rig.local_address + 1, &error);
    rig.tcp_listener = rig_listen(&rig.tcp_address);
    rig.own.key = xstrdup(RIG_KEY);
    rig.own.munge_socket = xstrdup("/nonexistent/munge");
    rig.contact = contact_copy(&rig.own);
    rig_aim(rig.tcp_address, NULL);
    return 0;
}

/* Peers on one loop cannot answer each other's goodbyes, so their sockets are shut first. */
int rig_tear_down(void **state)
{
    (void)state;
    deadline_ms = now_ms() + HANG_MS;
    for (int i = 0; i < rig.node_count; i++)
        if (rig.nodes[i].pid && kill(rig.nodes[i].pid, SIGKILL) == 0)
            waitpid(rig.nodes[i].pid, NULL, 0);
    if (rig.root)
        rig_crash_root();
    close(rig.local_listener);
    close(rig.tcp_listener);
    for (int fd = 3; fd < MOST_FDS; fd++)
        if (has_ip_address(fd, getsockname))
            shutdown(fd, SHUT_RDWR);
    for (int i = 0; i < rig.node_count; i++) {
        end_hang_up(&rig.nodes[i].here);
        branch_destroy(rig.nodes[i].branch);
    }
    event_free(pulse);
    event_base_free(rig.base);
    contact_clear(&rig.own);
    contact_clear(&rig.contact);
    free(rig.local_address);
    free(rig.tcp_address);
    return 0;
}
