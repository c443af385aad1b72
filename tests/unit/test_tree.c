/* Sessions, the shape of the tree, and what happens when parts of it fail. */
#include <linux/tcp.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/tree/listen.h"
#include "tests/unit/tree_rig.h"

/* Long enough that a busy machine does not pass for a frozen node. */
#define SHORT_TIMEOUT_MS 2000

static void grow(struct node *(*add)(const char *), int fan_out, int count)
{
    rig.timing.fan_out = fan_out;
    rig_start_root();
    for (int i = 0; i < count; i++)
        add(HOME_GROUP);
    for (int i = 0; i < count; i++)
        RUN_UNTIL(rig.nodes[i].at_root.link);
    RUN_UNTIL(rig_children(NULL) <= fan_out);
}

static void ping_all_but(const struct node *absent)
{
    for (int i = 0; i < rig.node_count; i++)
        if (&rig.nodes[i] != absent) {
            rig_ping(&rig.nodes[i]);
            assert_int_equal(rig.nodes[i].at_root.openings, 1);
        }
}

static void check_a_session_from_start_to_end(void)
{
    rig_start_root();
    struct node *node = rig_join(NULL);
    for (int i = 0; i < 200; i++)
        end_send(&node->here, i == 7 ? 3000000 : i, true);
    RUN_UNTIL(node->here.received == 200);

    end_send(&node->here, 500000, false);
    end_hang_up(&node->here);
    RUN_UNTIL(node->at_root.closings == 1);
    assert_int_equal(node->at_root.received_at_close, 201);

    RUN_UNTIL(node->at_root.openings == 2);
    end_send(&node->at_root, 500000, false);
    end_hang_up(&node->at_root);
    RUN_UNTIL(node->here.closings == 1);
    assert_int_equal(node->here.received_at_close, 1);
}

TEST(a_local_session_carries_messages_and_closes_after_the_last)
{
    rig_aim(rig.local_address, NULL);
    check_a_session_from_start_to_end();
    assert_string_equal(branch_own_address(rig.nodes[0].branch), "");
}

TEST(so_does_one_over_tcp)
{
    check_a_session_from_start_to_end();
    assert_string_equal(branch_own_address(rig.nodes[0].branch), LISTEN_LOOPBACK);
    assert_string_equal(branch_root_address(rig.nodes[0].branch), LISTEN_LOOPBACK);
}

TEST(a_session_that_is_not_enlisted_ends_with_its_connection)
{
    rig_start_root();
    struct node *node = rig_fork(NULL);
    kill(node->pid, SIGKILL);
    RUN_UNTIL(node->at_root.closings == 1);
    assert_int_equal(rig_wait(node), SIGKILL);
}

TEST(the_tree_fills_breadth_first)
{
    grow(rig_add, 3, 3 + 9 + 20);
    int at_depth[RIG_NODES + 2] = {0};
    for (int i = 0; i < rig.node_count; i++) {
        assert_in_range(rig_children(&rig.nodes[i]), 0, 3);
        at_depth[rig_depth(&rig.nodes[i])]++;
    }
    assert_int_equal(at_depth[1], 3);
    assert_int_equal(at_depth[2], 9);
    assert_int_equal(at_depth[3], 20);
    ping_all_but(NULL);
}

TEST(another_group_gathers_behind_one_member)
{
    rig_start_root();
    rig.takes_children = false;
    struct node *leaf = rig_join("cloud");
    rig.takes_children = true;
    rig.timing.node_timeout_ms = 5000;
    root_set_timing(rig.root, &rig.timing);
    struct node *home[] = {rig_join(HOME_GROUP), rig_join(HOME_GROUP)};
    struct node *head = rig_join("cloud");
    for (int i = 0; i < 4; i++)
        rig_join("cloud");
    RUN_UNTIL(rig_children(NULL) == 3);
    assert_null(rig_parent(head));
    assert_non_null(rig_parent(leaf));
    assert_int_equal(rig_children(home[0]) + rig_children(home[1]), 0);
}

static int64_t bytes_received_by_all(void)
{
    int fds[4 * RIG_NODES];
    int64_t total = 0;
    for (size_t count = rig_connections(fds, COUNT_OF(fds)); count > 0; count--) {
        struct tcp_info info = {0};
        getsockopt(fds[count - 1], IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
        total += (int64_t)info.tcpi_bytes_received;
    }
    return total;
}

TEST(a_message_to_all_crosses_each_connection_once)
{
    enum {
        SIZE = 300000,
        NODES = 14
    };
    grow(rig_add, 2, NODES);
    ping_all_but(NULL);
    int64_t before = bytes_received_by_all();
    rig_send_to_all(RIG_TO_ALL, SIZE);
    for (int i = 0; i < NODES; i++)
        RUN_UNTIL(rig.nodes[i].here.received_by_all == 1);
    if (before == 0)
        skip(); /* this kernel does not count */
    assert_in_range(bytes_received_by_all() - before, NODES * SIZE, (NODES + 1) * SIZE);
}

TEST(messages_keep_their_order_while_connections_are_cut)
{
    grow(rig_add, 2, 12);
    uint64_t seed = 1;
    int sent_to_all = 0;
    for (int round = 0; round < 1500; round++) {
        struct node *node = &rig.nodes[random_below(&seed, rig.node_count)];
        int64_t length = random_below(&seed, 100) == 0 ? 200000 : random_below(&seed, 300);
        end_send(random_below(&seed, 2) ? &node->here : &node->at_root, length, false);
        if (random_below(&seed, 20) == 0) {
            rig_send_to_all(RIG_TO_ALL, length);
            sent_to_all++;
        }
        int fds[4 * RIG_NODES];
        size_t count = random_below(&seed, 15) == 0 ? rig_connections(fds, COUNT_OF(fds)) : 0;
        if (count > 0)
            shutdown(fds[random_below(&seed, (int64_t)count)], SHUT_RDWR);
        event_base_loop(rig.base, EVLOOP_ONCE | EVLOOP_NONBLOCK);
    }
    for (int i = 0; i < rig.node_count; i++) {
        struct node *node = &rig.nodes[i];
        RUN_UNTIL(node->here.received == node->at_root.sent && node->at_root.received == node->here.sent);
        rig_ping(node);
        assert_int_equal(node->here.received_by_all, sent_to_all);
        assert_int_equal(node->here.openings, 1);
    }
}

/* Returns it, in a chain of four where it is the second. */
static struct node *signal_an_inner_node(int signal)
{
    rig.timing.node_timeout_ms = SHORT_TIMEOUT_MS;
    grow(rig_fork, 1, 4);
    struct node *inner = &rig.nodes[1];
    RUN_UNTIL(rig_depth(&rig.nodes[3]) == 4);
    kill(inner->pid, signal);
    ping_all_but(inner);
    RUN_UNTIL(inner->at_root.closings == 1);
    ping_all_but(inner);
    RUN_UNTIL(rig_children(NULL) == 1);
    return inner;
}

TEST(a_dead_inner_node_is_lost_alone)
{
    signal_an_inner_node(SIGKILL);
}

TEST(a_frozen_inner_node_is_lost_alone_and_learns_so_when_it_thaws)
{
    struct node *inner = signal_an_inner_node(SIGSTOP);
    kill(inner->pid, SIGCONT);
    RUN_UNTIL(inner->at_root.openings == 2);
    rig_ping(inner);
}

/* Two branches share the loop, and are silent for as long as the root. The others go on, and miss it. */
TEST(time_in_which_the_root_did_not_run_is_nobodys_silence)
{
    rig.timing.node_timeout_ms = SHORT_TIMEOUT_MS;
    grow(rig_fork, 1, 3);
    rig_join("one");
    rig_join("another");
    usleep((SHORT_TIMEOUT_MS + 100) * 1000);
    ping_all_but(NULL);
}

TEST(a_new_root_gives_every_node_a_new_session_in_the_same_place)
{
    grow(rig_join, 2, 7);
    struct node *parents[RIG_NODES];
    for (int i = 0; i < rig.node_count; i++)
        parents[i] = rig_parent(&rig.nodes[i]);
    rig_crash_root();
    rig_start_root();
    for (int i = 0; i < rig.node_count; i++)
        RUN_UNTIL(rig.nodes[i].at_root.openings == 2);
    for (int i = 0; i < rig.node_count; i++) {
        rig_ping(&rig.nodes[i]);
        assert_int_equal(rig.nodes[i].here.closings, 1);
        assert_ptr_equal(rig_parent(&rig.nodes[i]), parents[i]);
    }
}

TEST(the_last_order_of_a_root_reaches_deep_nodes)
{
    grow(rig_fork, 2, 10);
    for (int i = 0; i < rig.node_count; i++)
        link_send(rig.nodes[i].at_root.link, &(struct message){.type = RIG_LEAVE});
    rig_stop_root();
    for (int i = 0; i < rig.node_count; i++)
        assert_int_equal(rig_wait(&rig.nodes[i]), 0);
}

TEST(the_last_words_of_nodes_that_leave_together_reach_the_root)
{
    grow(rig_fork, 2, 10);
    rig_send_to_all(RIG_LEAVE, 0);
    for (int i = 0; i < rig.node_count; i++) {
        RUN_UNTIL(rig.nodes[i].at_root.closings == 1);
        assert_int_equal(rig.nodes[i].at_root.received, 1);
        assert_int_equal(rig_wait(&rig.nodes[i]), 0);
    }
}

TEST(a_node_that_leaves_hands_its_children_on)
{
    grow(rig_fork, 1, 3);
    link_send(rig.nodes[0].at_root.link, &(struct message){.type = RIG_LEAVE});
    assert_int_equal(rig_wait(&rig.nodes[0]), 0);
    ping_all_but(&rig.nodes[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_local_session_carries_messages_and_closes_after_the_last),
        RIG_TEST(so_does_one_over_tcp),
        RIG_TEST(a_session_that_is_not_enlisted_ends_with_its_connection),
        RIG_TEST(the_tree_fills_breadth_first),
        RIG_TEST(another_group_gathers_behind_one_member),
        RIG_TEST(a_message_to_all_crosses_each_connection_once),
        RIG_TEST(messages_keep_their_order_while_connections_are_cut),
        RIG_TEST(a_dead_inner_node_is_lost_alone),
        RIG_TEST(a_frozen_inner_node_is_lost_alone_and_learns_so_when_it_thaws),
        RIG_TEST(time_in_which_the_root_did_not_run_is_nobodys_silence),
        RIG_TEST(a_new_root_gives_every_node_a_new_session_in_the_same_place),
        RIG_TEST(the_last_order_of_a_root_reaches_deep_nodes),
        RIG_TEST(the_last_words_of_nodes_that_leave_together_reach_the_root),
        RIG_TEST(a_node_that_leaves_hands_its_children_on),
    };
    branch_prepare();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
