/* Parts of the tree on their own: the choice of parents, channels, and listeners. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/base/loop.h"
#include "runtime/tree/channel.h"
#include "runtime/tree/listen.h"
#include "runtime/tree/shape.h"
#include "tests/unit/unit.h"

#define MOST_NODES 10000

/* A node's id is its position. */
static struct member {
    struct place *place;
    int parent;
    int offered;
    int offers;
    int island;
    bool is_walled_in; /* it can reach others, and they cannot reach it */
} members[MOST_NODES + 1];
static int member_count;
static struct timing timing;
static struct tree_shape shape;

static void offer(void *owner, int64_t parent, const struct strings *addresses)
{
    struct member *member = owner;
    assert_int_equal(addresses->count, 1);
    member->offered = (int)parent;
    member->offers++;
}

static bool is_awake(const void *owner)
{
    return owner != NULL;
}

static void start_shape(int fan_out)
{
    static const struct shape_handler handler = {offer, is_awake};
    memset(members, 0, sizeof members);
    member_count = 0;
    timing = DEFAULT_TIMING;
    timing.fan_out = fan_out;
    shape = (struct tree_shape){&handler, &timing};
}

static void end_shape(void)
{
    for (int id = 1; id <= member_count; id++)
        shape_leave(&shape, members[id].place);
    assert_null(shape.places);
    assert_int_equal(shape.top_count, 0);
    shape_clear(&shape);
}

static struct member *enter(const char *group)
{
    struct member *member = &members[++member_count];
    struct attachment attachment = {.node = member_count};
    strings_add(&attachment.addresses, "somewhere");
    member->place = shape_enter(&shape, NULL, &attachment, member);
    shape_attached(&shape, member->place, THE_ROOT, 0);
    shape_enlist(&shape, member->place, group, 0);
    return member;
}

static int depth_of(int id)
{
    int depth = 0;
    for (; id != THE_ROOT; id = members[id].parent)
        assert_true(++depth <= member_count);
    return depth;
}

static bool can_move(int id, int parent)
{
    for (int above = parent; above != THE_ROOT; above = members[above].parent)
        if (above == id)
            return false;
    return members[id].island == members[parent].island && !members[parent].is_walled_in;
}

/* Returns whether it had an offer. */
static bool answer(int id)
{
    struct member *member = &members[id];
    int parent = member->offered;
    member->offered = THE_ROOT;
    if (parent != THE_ROOT && can_move(id, parent)) {
        member->parent = parent;
        shape_attached(&shape, member->place, parent, 0);
    } else {
        shape_declined(&shape, member->place, parent, 0);
    }
    return parent != THE_ROOT;
}

static void answer_until_quiet(void)
{
    for (bool is_busy = true; is_busy;) {
        is_busy = false;
        for (int id = 1; id <= member_count; id++)
            shape_review(&shape, members[id].place, 0);
        for (int id = 1; id <= member_count; id++)
            is_busy |= answer(id);
    }
}

static int children_of(int parent)
{
    int count = 0;
    for (int id = 1; id <= member_count; id++)
        count += members[id].parent == parent;
    return count;
}

TEST(a_crowd_gets_one_offer_each_and_a_shallow_tree)
{
    start_shape(32);
    while (member_count < MOST_NODES)
        enter(HOME_GROUP);
    answer_until_quiet();
    static int children[MOST_NODES + 1];
    int at_depth[4] = {0};
    for (int id = 1; id <= member_count; id++) {
        assert_in_range(members[id].offers, 0, 1);
        assert_in_range(++children[members[id].parent], 1, 32);
        assert_in_range(depth_of(id), 1, 3);
        at_depth[depth_of(id)]++;
    }
    assert_int_equal(at_depth[2], 32 * 32);
    end_shape();
}

TEST(each_island_of_a_group_ends_behind_one_node_in_any_order)
{
    for (uint64_t round = 1; round <= 300; round++) {
        uint64_t seed = round;
        int islands = 1 + (int)random_below(&seed, 3);
        start_shape(2 + (int)random_below(&seed, 6));
        int walled_in = (int)random_below(&seed, 40) + 1;
        bool is_settled[3] = {false};
        while (member_count < 40) {
            struct member *member = enter("cloud");
            member->island = (int)random_below(&seed, islands);
            member->is_walled_in = member_count == walled_in;
            is_settled[member->island] = true;
            for (int64_t answers = random_below(&seed, 6); answers > 0; answers--)
                answer(1 + (int)random_below(&seed, member_count));
        }
        answer_until_quiet();
        if (children_of(THE_ROOT) != is_settled[0] + is_settled[1] + is_settled[2])
            fail_msg("seed %d leaves %d heads for %d islands", (int)round, children_of(THE_ROOT), islands);
        for (int id = 1; id <= member_count; id++)
            assert_in_range(children_of(id), 0, timing.fan_out);
        end_shape();
    }
}

TEST(nodes_that_reach_nobody_are_left_in_peace)
{
    start_shape(4);
    for (int island = 0; island < 100; island++)
        enter(HOME_GROUP)->island = island;
    answer_until_quiet();
    assert_int_equal(children_of(THE_ROOT), 100);
    for (int id = 1; id <= member_count; id++)
        assert_in_range(members[id].offers, 0, 16);
    end_shape();
}

struct arrivals {
    struct channel *channel;
    int count;
    enum packet_kind kinds[3];
    size_t longest;
};

static void on_packet(void *context, const struct packet *packet)
{
    struct arrivals *arrivals = context;
    arrivals->kinds[arrivals->count++ % 3] = packet->kind;
    arrivals->longest = packet->body.length > arrivals->longest ? packet->body.length : arrivals->longest;
}

static void on_closed(void *context)
{
    struct arrivals *arrivals = context;
    channel_destroy(arrivals->channel);
    arrivals->channel = NULL;
}

/* Returns the other end. */
static int open_channel(struct event_base *base, struct arrivals *arrivals)
{
    static const struct channel_handler handler = {on_packet, on_closed};
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    *arrivals = (struct arrivals){channel_create(base, ends[0], NULL)};
    channel_listen(arrivals->channel, &handler, arrivals);
    return ends[1];
}

TEST(a_heartbeat_passes_a_large_message_that_is_under_way)
{
    enum {
        SIZE = 8 << 20
    };
    struct error error;
    struct event_base *base = must(loop_create(&error));
    struct arrivals arrivals;
    struct channel *sender = channel_create(base, open_channel(base, &arrivals), NULL);
    char *bulk = xcalloc(1, SIZE);
    channel_send(sender, &(struct packet){PACKET_DATA, .body = {bulk, 10}, .more = {bulk, SIZE - 10}});
    channel_send(sender, &(struct packet){PACKET_ENDED});
    assert_false(channel_flush(sender));
    channel_send(sender, &(struct packet){PACKET_ACK});
    while (arrivals.count < 3)
        event_base_loop(base, EVLOOP_ONCE);
    assert_memory_equal(arrivals.kinds, ((enum packet_kind[]){PACKET_ACK, PACKET_DATA, PACKET_ENDED}),
                        sizeof arrivals.kinds);
    assert_int_equal(arrivals.longest, SIZE);
    free(bulk);
    channel_destroy(sender);
    channel_destroy(arrivals.channel);
    event_base_free(base);
}

static void on_shared_packet(void *context, const struct packet *packet)
{
    for (size_t i = 0; i < packet->body.length; i++)
        if (packet->body.data[i] != (char)(i % 251))
            fail_msg("byte %zu has changed", i);
    on_packet(context, packet);
}

TEST(channels_that_share_a_large_message_each_deliver_it_whole_and_in_order)
{
    enum {
        SIZE = 3000001
    };
    static const struct channel_handler handler = {on_shared_packet, on_closed};
    struct error error;
    struct event_base *base = must(loop_create(&error));
    char *bytes = xcalloc(SIZE, 1);
    for (size_t i = 0; i < SIZE; i++)
        bytes[i] = (char)(i % 251);
    struct packet packet = {PACKET_DATA, .body = {bytes, 10}, .more = {bytes + 10, SIZE - 10}};
    packet.bulk = must(bulk_create(packet.more));
    struct arrivals arrivals[3];
    struct channel *senders[3];
    for (int i = 0; i < 3; i++) {
        senders[i] = channel_create(base, open_channel(base, &arrivals[i]), NULL);
        channel_listen(arrivals[i].channel, &handler, &arrivals[i]);
        channel_send(senders[i], &packet);
        channel_send(senders[i], &(struct packet){PACKET_ENDED});
    }
    bulk_release(packet.bulk);
    free(bytes);
    channel_destroy(senders[2]);
    for (int i = 0; i < 2; i++) {
        assert_false(channel_flush(senders[i]));
        channel_send(senders[i], &(struct packet){PACKET_ACK});
    }
    while (arrivals[0].count < 3 || arrivals[1].count < 3 || arrivals[2].channel)
        event_base_loop(base, EVLOOP_ONCE);
    assert_int_equal(arrivals[2].count, 0);
    for (int i = 0; i < 2; i++) {
        assert_memory_equal(arrivals[i].kinds, ((enum packet_kind[]){PACKET_ACK, PACKET_DATA, PACKET_ENDED}),
                            sizeof arrivals[i].kinds);
        assert_int_equal(arrivals[i].longest, SIZE);
        channel_destroy(senders[i]);
        channel_destroy(arrivals[i].channel);
    }
    event_base_free(base);
}

TEST(a_channel_delivers_no_more_than_it_was_sent_whatever_the_bytes)
{
    struct error error;
    struct event_base *base = must(loop_create(&error));
    int delivered = 0;
    for (uint64_t round = 0; round < 500; round++) {
        uint64_t seed = round;
        struct arrivals arrivals;
        int fd = open_channel(base, &arrivals);
        struct buffer bytes = {0};
        for (int packets = 0; packets < 8; packets++) {
            unsigned char length = (unsigned char)random_below(&seed, 12);
            unsigned char prefix[] = {random_below(&seed, 3) ? 0 : 0x80, 0, 0, length};
            prefix[random_below(&seed, 4)] ^= random_below(&seed, 20) ? 0 : random_below(&seed, 256);
            buffer_append(&bytes, prefix, sizeof prefix);
            while (length-- > 0)
                buffer_append(&bytes, &(char){(char)(2 * random_below(&seed, 13))}, 1);
        }
        assert_int_equal(write(fd, bytes.data, bytes.length), bytes.length);
        close(fd);
        while (arrivals.channel)
            event_base_loop(base, EVLOOP_ONCE);
        assert_true(arrivals.longest < bytes.length);
        delivered += arrivals.count;
        buffer_clear(&bytes);
    }
    assert_true(delivered > 0);
    event_base_free(base);
}

TEST(a_listener_names_its_addresses_with_loopback_last)
{
    static const char *const forms[] = {LISTEN_LOOPBACK, "127.0.0.1:0", LISTEN_EVERYWHERE, ":0"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct error error;
        int listener = tcp_listen(forms[i], &error);
        assert_true(listener >= 0);
        struct strings addresses = {0};
        tcp_addresses(listener, &addresses);
        char *loopback = xasprintf("127.0.0.1:%d", tcp_port(listener));
        assert_string_equal(addresses.items[addresses.count - 1], loopback);
        assert_int_equal(tcp_listen(loopback, &error), -1);
        assert_contains(error.text, "in use");
        free(loopback);
        strings_clear(&addresses);
        close(listener);
    }
}

TEST(a_bad_port_is_named)
{
    struct error error;
    assert_int_equal(tcp_listen("127.0.0.1:70000", &error), -1);
    assert_contains(error.text, "cannot listen on 127.0.0.1:70000: the port must be");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crowd_gets_one_offer_each_and_a_shallow_tree),
        cmocka_unit_test(each_island_of_a_group_ends_behind_one_node_in_any_order),
        cmocka_unit_test(nodes_that_reach_nobody_are_left_in_peace),
        cmocka_unit_test(a_heartbeat_passes_a_large_message_that_is_under_way),
        cmocka_unit_test(channels_that_share_a_large_message_each_deliver_it_whole_and_in_order),
        cmocka_unit_test(a_channel_delivers_no_more_than_it_was_sent_whatever_the_bytes),
        cmocka_unit_test(a_listener_names_its_addresses_with_loopback_last),
        cmocka_unit_test(a_bad_port_is_named),
    };
    alarm(120);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
