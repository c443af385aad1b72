/* The same tests run over both kinds of link, since the layers above must not be able to tell them apart. */
#include "runtime/link/link.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/unit/unit.h"

#define HANG_SECONDS 60

struct end {
    struct link *link;
    int64_t received;
    int closings;
    bool destroy_on_receipt;
};

struct rig {
    struct event_base *base;
    struct end sender;
    struct end receiver;
    int sender_fd;
};

/* Every field follows from the serial number. Some tails are larger than a socket's buffer. */
static struct message numbered(int64_t serial)
{
    struct message message = {1, 2, -3, 4, 5, INT64_MAX, serial, INT64_MIN};
    uint64_t seed = (uint64_t)serial;
    for (int64_t length = serial % 50 == 7 ? 600000 : serial % 5 * 100; length > 0; length--)
        buffer_append(&message.tail, &(char){(char)random_below(&seed, 256)}, 1);
    return message;
}

static void assert_numbered(const struct message *message, int64_t serial)
{
    struct message expected = numbered(serial);
    assert_memory_equal(message, &expected, offsetof(struct message, tail));
    assert_int_equal(message->tail.length, expected.tail.length);
    assert_memory_equal(buffer_text(&message->tail), buffer_text(&expected.tail), expected.tail.length);
    buffer_clear(&expected.tail);
}

static void send_numbered(struct end *end, int64_t count)
{
    for (int64_t serial = 0; serial < count; serial++) {
        struct message message = numbered(serial);
        link_send(end->link, &message);
        assert_null(message.tail.data);
    }
}

static void hang_up(struct end *end)
{
    link_destroy(end->link);
    end->link = NULL;
}

static void on_receive(void *context, struct message *message)
{
    struct end *end = context;
    assert_int_equal(end->closings, 0);
    assert_numbered(message, end->received++);
    if (end->destroy_on_receipt)
        hang_up(end);
}

static void on_closed(void *context)
{
    ((struct end *)context)->closings++;
}

static struct rig *create_rig(bool over_socket)
{
    static const struct link_handler handler = {on_receive, on_closed};
    struct rig *rig = xcalloc(1, sizeof *rig);
    rig->base = must(event_base_new());
    if (over_socket) {
        int fds[2];
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
        rig->sender_fd = fds[0];
        rig->sender.link = link_open(rig->base, fds[0]);
        rig->receiver.link = link_open(rig->base, fds[1]);
    } else {
        link_pair(rig->base, &rig->sender.link, &rig->receiver.link);
    }
    link_listen(rig->sender.link, &handler, &rig->sender);
    link_listen(rig->receiver.link, &handler, &rig->receiver);
    return rig;
}

static int in_memory(void **state)
{
    *state = create_rig(false);
    return 0;
}

static int over_socket(void **state)
{
    *state = create_rig(true);
    return 0;
}

static int destroy_rig(void **state)
{
    struct rig *rig = *state;
    hang_up(&rig->sender);
    hang_up(&rig->receiver);
    event_base_free(rig->base);
    free(rig);
    return 0;
}

static void turn(struct rig *rig)
{
    event_base_loop(rig->base, EVLOOP_NONBLOCK);
}

TEST(messages_arrive_whole_and_in_order_both_ways)
{
    struct rig *rig = *state;
    send_numbered(&rig->sender, 200);
    send_numbered(&rig->receiver, 100);
    assert_int_equal(rig->receiver.received + rig->sender.received, 0);
    while (rig->receiver.received < 200 || rig->sender.received < 100)
        turn(rig);
    assert_true(link_is_flushed(rig->sender.link));
    assert_int_equal(rig->receiver.closings + rig->sender.closings, 0);
}

TEST(closing_is_reported_once_after_the_last_message)
{
    struct rig *rig = *state;
    send_numbered(&rig->sender, 5);
    hang_up(&rig->sender);
    while (!rig->receiver.closings)
        turn(rig);
    send_numbered(&rig->receiver, 5);
    turn(rig);
    link_poll(rig->receiver.link);
    assert_int_equal(rig->receiver.received, 5);
    assert_int_equal(rig->receiver.closings, 1);
    assert_true(link_is_flushed(rig->receiver.link));
}

TEST(a_held_link_that_closes_is_silent_until_it_is_heard)
{
    static const struct link_handler handler = {on_receive, on_closed};
    struct rig *rig = *state;
    link_hold(rig->receiver.link);
    send_numbered(&rig->sender, 3);
    hang_up(&rig->sender);
    /* This returns only when nothing is left to watch. */
    event_base_dispatch(rig->base);
    assert_int_equal(rig->receiver.received + rig->receiver.closings, 0);
    link_listen(rig->receiver.link, &handler, &rig->receiver);
    event_base_dispatch(rig->base);
    assert_int_equal(rig->receiver.received, 3);
    assert_int_equal(rig->receiver.closings, 1);
}

TEST(a_handler_may_destroy_its_link)
{
    struct rig *rig = *state;
    rig->receiver.destroy_on_receipt = true;
    send_numbered(&rig->sender, 5);
    while (!rig->sender.closings)
        turn(rig);
    assert_int_equal(rig->receiver.received, 1);
    assert_int_equal(rig->receiver.closings, 0);
}

TEST(polling_delivers_without_the_loop)
{
    struct rig *rig = *state;
    send_numbered(&rig->sender, 5);
    hang_up(&rig->sender);
    link_poll(rig->receiver.link);
    assert_int_equal(rig->receiver.received, 5);
    assert_int_equal(rig->receiver.closings, 1);
}

TEST(a_frame_may_arrive_a_byte_at_a_time)
{
    struct rig *rig = *state;
    struct message message = numbered(0);
    struct buffer frame = {0};
    frame_encode(&message, &frame);
    for (size_t i = 0; i < frame.length; i++) {
        assert_int_equal(rig->receiver.received, 0);
        assert_int_equal(write(rig->sender_fd, frame.data + i, 1), 1);
        link_poll(rig->receiver.link);
    }
    assert_int_equal(rig->receiver.received, 1);
    buffer_clear(&frame);
}

TEST(nonsense_closes_the_link)
{
    struct rig *rig = *state;
    assert_int_equal(write(rig->sender_fd, "not a frame", 11), 11);
    link_poll(rig->receiver.link);
    assert_int_equal(rig->receiver.received, 0);
    assert_int_equal(rig->receiver.closings, 1);
}

TEST(a_frame_too_short_for_its_numbers_is_malformed)
{
    struct message message;
    assert_int_equal(frame_decode("\0\0\0\2\0\0", 6, &message), -1);
}

#define OVER(kind, test)                               \
    {                                                  \
#test " " #kind, test, kind, destroy_rig, NULL \
    }
#define OVER_BOTH(test) OVER(in_memory, test), OVER(over_socket, test)

TEST(the_longest_head_fits_its_room)
{
    struct buffer head = {xcalloc(FRAME_HEAD_ROOM, 1), 0, FRAME_HEAD_ROOM};
    struct message longest;
    memset(&longest, 0x7f, sizeof longest);
    longest.tail = (struct buffer){0};
    frame_encode(&longest, &head);
    assert_int_equal(head.capacity, FRAME_HEAD_ROOM);
    buffer_clear(&head);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_longest_head_fits_its_room),
        OVER_BOTH(messages_arrive_whole_and_in_order_both_ways),
        OVER_BOTH(closing_is_reported_once_after_the_last_message),
        OVER_BOTH(a_held_link_that_closes_is_silent_until_it_is_heard),
        OVER_BOTH(a_handler_may_destroy_its_link),
        OVER_BOTH(polling_delivers_without_the_loop),
        OVER(over_socket, a_frame_may_arrive_a_byte_at_a_time),
        OVER(over_socket, nonsense_closes_the_link),
        cmocka_unit_test(a_frame_too_short_for_its_numbers_is_malformed),
    };
    alarm(HANG_SECONDS);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
