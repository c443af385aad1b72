/* musterd: chooses its role by its first argument. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"
#include "runtime/daemon/daemon.h"
#include "runtime/link/protocol.h"

#define READ_SIZE 65536

/* A detached job must not hold open a pipe that its submitter's caller waits on. */
static void close_inherited(void)
{
    struct idset fds = {0};
    list_numbered("/proc/self/fd", "", &fds);
    for (int64_t fd = STDERR_FILENO; (fd = idset_next(&fds, fd)) != IDSET_NONE;)
        close((int)fd);
    idset_clear(&fds);
}

static int take_stdin(void)
{
    int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(STDIN_FILENO);
    open("/dev/null", O_RDONLY);
    return fd;
}

static bool read_frame(int fd, struct buffer *bytes, struct message *message)
{
    ssize_t length;
    while ((length = frame_decode(buffer_text(bytes), bytes->length, message)) == 0) {
        ssize_t count = read(fd, buffer_reserve(bytes, READ_SIZE), READ_SIZE);
        if (count <= 0)
            return false;
        buffer_commit(bytes, (size_t)count);
    }
    if (length > 0)
        buffer_drop(bytes, (size_t)length);
    return length > 0;
}

/* Fills a zeroed message, or says why not. */
static bool read_setup(int fd, struct message *setup)
{
    struct buffer bytes = {0};
    struct message hello = {0};
    bool is_greeted = read_frame(fd, &bytes, &hello) && hello.type == MESSAGE_HELLO;
    bool is_read = is_greeted && hello.value == PROTOCOL_VERSION && read_frame(fd, &bytes, setup);
    if (is_greeted && hello.value != PROTOCOL_VERSION)
        say("the musterd on %s is another version (" PACKAGE_VERSION
            ", protocol %d, where the command has %d): "
            "install the same Muster everywhere",
            host_name(), PROTOCOL_VERSION, (int)hello.value);
    else if (!is_read)
        say("musterd on %s found no orders on its stdin: a remote shell must pass that on", host_name());
    buffer_clear(&hello.tail);
    buffer_clear(&bytes);
    return is_read;
}

static int run_instance(void)
{
    int lifeline = take_stdin();
    struct message message = {0};
    struct setup setup = {0};
    bool is_read = read_setup(lifeline, &message);
    struct wire wire = message_reader(&message);
    setup_transfer(&wire, &setup);
    is_read &= wire_finish(&wire);
    buffer_clear(&message.tail);
    int status = is_read ? instance_main(&setup, lifeline) : EXIT_MUSTER;
    setup_clear(&setup);
    return status;
}

static int run_node(const char *index_text)
{
    int fd = take_stdin();
    struct message message = {0};
    struct node_orders orders = {0};
    struct error error;
    bool is_read = read_setup(fd, &message);
    close(fd);
    struct wire wire = message_reader(&message);
    node_orders_transfer(&wire, &orders);
    int64_t index = index_text ? 0 : allocation_own_index();
    is_read &=
        wire_finish(&wire) && (!index_text || number_parse(index_text, 0, INT64_MAX, &index, &error) == 0);
    buffer_clear(&message.tail);
    int status = is_read ? node_main(&orders, index) : EXIT_MUSTER;
    node_orders_clear(&orders);
    return status;
}

static int run_errand(void)
{
    struct message message = {0};
    struct burst_order order = {0};
    int fd = take_stdin();
    bool is_read = read_setup(fd, &message);
    close(fd);
    struct wire wire = message_reader(&message);
    burst_order_transfer(&wire, &order);
    int status =
        is_read && wire_finish(&wire) ? errand_main((enum burst_verb)message.code, &order) : EXIT_MUSTER;
    buffer_clear(&message.tail);
    burst_order_clear(&order);
    return status;
}

static int serve(int (*role)(struct event_base *, struct link *, const char *), const char *folder)
{
    struct error error;
    struct event_base *base = loop_create(&error);
    if (!base) {
        say("%s", error.text);
        return EXIT_MUSTER;
    }
    int status = role(base, link_open(base, take_stdin()), folder);
    event_base_free(base);
    return status;
}

int main(int argc, char **argv)
{
    close_inherited();
    if (argc == 2 && strcmp(argv[1], "instance") == 0)
        return run_instance();
    if ((argc == 2 || argc == 3) && strcmp(argv[1], "node") == 0)
        return run_node(argv[2]);
    if (argc == 3 && strcmp(argv[1], "read") == 0)
        return serve(reader_main, argv[2]);
    if (argc == 3 && strcmp(argv[1], "relay") == 0)
        return serve(relay_main, argv[2]);
    if (argc == 3 && strcmp(argv[1], "relay-by-ticket") == 0)
        return serve(relay_by_ticket_main, argv[2]);
    if (argc == 2 && strcmp(argv[1], "errand") == 0)
        return run_errand();
    fputs("musterd " PACKAGE_VERSION " is started by the muster command: see \"muster --help\"\n", stderr);
    return EXIT_MUSTER;
}
