#include "runtime/tree/channel.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/link/frame.h"

#define READ_SIZE ((size_t)4 * TLS_RECORD_SIZE)
#define BLOCK_SIZE ((size_t)128 * 1024)
#define PACKET_LIMIT ((size_t)FRAME_LIMIT + (16 << 20))
#define MOST_STALLED_BEATS 1000

/* On the wire, a four-byte length comes before each packet, or each piece of a large one. An empty piece
 * ends such a packet. */
#define PIECE_FLAG UINT32_C(0x80000000)

struct bulk {
    size_t references;
    struct buffer bytes;
};

struct block {
    struct buffer bytes;
    struct bulk *bulk; /* instead of those: it is cut into pieces as they are due */
    size_t taken;
    struct block *prev, *next;
};

struct channel {
    int fd;
    struct tls *tls;
    const struct channel_handler *handler;
    void *context;
    bool delivering; /* so channel_destroy() leaves the freeing to on_readable() */
    bool destroyed;
    bool ended;

    struct event *readable;
    struct buffer partial; /* the start of a packet or piece */
    struct buffer pieces;

    struct event *writable;
    bool will_write;
    struct buffer out; /* the block being written, which urgent packets join */
    size_t written;
    struct block *backlog;
    struct buffer head; /* kept to spare an allocation for each packet */
    int stalled_beats;  /* queued since the peer last took anything */
};

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static void deliver(struct channel *channel, const char *data, size_t length)
{
    struct packet packet = {0};
    struct wire wire = wire_reader(data, length);
    WIRE_BOUNDED(&wire, packet.kind, PACKET_KIND_COUNT);
    packet_transfer_numbers(&wire, &packet);
    packet.body = (struct bytes){wire.next, (size_t)(wire.end - wire.next)};
    if (wire.failed)
        channel->ended = true;
    else
        channel->handler->receive(channel->context, &packet);
}

/* Returns how many of the bytes it has dealt with. */
static size_t unpack(struct channel *channel, const char *data, size_t length)
{
    size_t used = 0;
    uint32_t prefix;
    while (!channel->destroyed && !channel->ended && length - used >= sizeof prefix) {
        memcpy(&prefix, data + used, sizeof prefix);
        bool is_piece = ntohl(prefix) & PIECE_FLAG;
        size_t size = ntohl(prefix) & ~PIECE_FLAG;
        channel->ended = size + (is_piece ? channel->pieces.length : 0) > PACKET_LIMIT;
        if (channel->ended || length - used - sizeof prefix < size)
            break;
        const char *start = data + used + sizeof prefix;
        used += sizeof prefix + size;
        if (!is_piece) {
            deliver(channel, start, size);
        } else if (size > 0) {
            buffer_append(&channel->pieces, start, size);
        } else {
            deliver(channel, channel->pieces.data, channel->pieces.length);
            buffer_clear(&channel->pieces);
        }
    }
    return used;
}

/* Reads up to READ_SIZE. An end that follows some bytes is found again by the next call. */
static size_t fill(struct channel *channel, char *room)
{
    size_t filled = 0;
    ssize_t count;
    do {
        count = channel->tls ? tls_read(channel->tls, room + filled, READ_SIZE - filled)
                             : recv(channel->fd, room, READ_SIZE, MSG_DONTWAIT);
        filled += (size_t)MAX(count, 0);
    } while (channel->tls && count == TLS_RECORD_SIZE && filled < READ_SIZE);
    if (count == 0 || (count < 0 && !would_block())) {
        channel->ended = filled == 0;
        shutdown(channel->fd, SHUT_RD);
    }
    return filled;
}

static void release(struct channel *channel)
{
    buffer_clear(&channel->partial);
    buffer_clear(&channel->pieces);
    buffer_clear(&channel->head);
    free(channel);
}

/* An idle channel holds no buffer: whole packets are delivered from the stack. */
static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct channel *channel = context;
    struct buffer *partial = &channel->partial;
    channel->delivering = true;
    if (partial->length == 0) {
        char room[READ_SIZE];
        size_t length = fill(channel, room);
        size_t used = unpack(channel, room, length);
        buffer_append(partial, room + used, length - used);
    } else {
        buffer_commit(partial, fill(channel, buffer_reserve(partial, READ_SIZE)));
        buffer_drop(partial, unpack(channel, partial->data, partial->length));
        if (partial->length == 0)
            buffer_clear(partial);
    }
    if (channel->ended && !channel->destroyed)
        channel->handler->closed(channel->context);
    channel->delivering = false;
    if (channel->destroyed)
        release(channel);
}

struct bulk *bulk_create(struct bytes bytes)
{
    if (bytes.length <= BLOCK_SIZE)
        return NULL;
    struct bulk *bulk = xcalloc(1, sizeof *bulk);
    bulk->references = 1;
    buffer_append(&bulk->bytes, bytes.data, bytes.length);
    return bulk;
}

void bulk_release(struct bulk *bulk)
{
    if (!bulk || --bulk->references > 0)
        return;
    buffer_clear(&bulk->bytes);
    free(bulk);
}

static void append_prefix(struct buffer *block, size_t size, uint32_t flag)
{
    uint32_t prefix = htonl((uint32_t)size | flag);
    buffer_reserve(block, MAX(sizeof prefix + size, 512));
    buffer_append(block, &prefix, sizeof prefix);
}

static void next_block(struct channel *channel)
{
    buffer_clear(&channel->out);
    channel->written = 0;
    struct block *block = channel->backlog;
    if (!block)
        return;
    channel->out = block->bytes;
    if (block->bulk) {
        const struct buffer *whole = &block->bulk->bytes;
        size_t size = MIN(whole->length - block->taken, BLOCK_SIZE);
        append_prefix(&channel->out, size, PIECE_FLAG);
        buffer_append(&channel->out, whole->data + block->taken, size);
        block->taken += size;
        if (block->taken < whole->length)
            return;
    }
    DL_DELETE(channel->backlog, block);
    bulk_release(block->bulk);
    free(block);
}

/* Returns whether it has all gone. Reading reports a lost connection. */
static bool transmit(struct channel *channel)
{
    while (channel->out.length > 0) {
        const char *data = channel->out.data + channel->written;
        size_t length = channel->out.length - channel->written;
        ssize_t count = channel->tls ? tls_write(channel->tls, data, length)
                                     : send(channel->fd, data, length, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count < 0 && would_block())
            return false;
        if (count < 0)
            shutdown(channel->fd, SHUT_RDWR);
        channel->stalled_beats = 0;
        channel->written += count < 0 ? length : (size_t)count;
        if (channel->written == channel->out.length)
            next_block(channel);
    }
    return true;
}

static void on_writable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct channel *channel = context;
    channel->will_write = !transmit(channel);
    if (channel->will_write)
        event_add(channel->writable, NULL);
}

static struct block *add_block(struct channel *channel)
{
    struct block *block = xcalloc(1, sizeof *block);
    DL_APPEND(channel->backlog, block);
    return block;
}

/* Returns the block in which the announced bytes are to follow. */
static struct buffer *announce(struct channel *channel, bool is_urgent, size_t size, uint32_t flag)
{
    bool is_behind = channel->backlog && !is_urgent;
    struct buffer *last = is_behind ? &channel->backlog->prev->bytes : &channel->out;
    if ((!is_urgent && last->length >= BLOCK_SIZE) || (is_behind && channel->backlog->prev->bulk))
        last = &add_block(channel)->bytes;
    append_prefix(last, size, flag);
    return last;
}

/* `bulk`, unless it is NULL, stands for the last part. */
static void queue_in_pieces(struct channel *channel, const struct bytes *parts, size_t count,
                            struct bulk *bulk)
{
    for (size_t i = 0; i < count - (bulk != NULL); i++)
        for (size_t done = 0; done < parts[i].length; done += BLOCK_SIZE) {
            size_t size = MIN(parts[i].length - done, BLOCK_SIZE);
            buffer_append(announce(channel, false, size, PIECE_FLAG), parts[i].data + done, size);
        }
    if (bulk) {
        bulk->references++;
        add_block(channel)->bulk = bulk;
    }
    announce(channel, false, 0, PIECE_FLAG);
}

void channel_send(struct channel *channel, const struct packet *packet)
{
    if (!channel || (packet->kind == PACKET_BEAT && channel->stalled_beats >= MOST_STALLED_BEATS))
        return;
    channel->stalled_beats += packet->kind == PACKET_BEAT;
    struct packet numbers = *packet;
    channel->head.length = 0;
    struct wire wire = wire_writer(&channel->head);
    WIRE_BOUNDED(&wire, numbers.kind, PACKET_KIND_COUNT);
    packet_transfer_numbers(&wire, &numbers);

    struct bytes parts[] = {bytes_of(&channel->head), packet->body, packet->more};
    size_t size = parts[0].length + parts[1].length + parts[2].length;
    bool is_urgent = packet->kind >= FIRST_URGENT_PACKET;
    if (size > BLOCK_SIZE && !is_urgent) {
        queue_in_pieces(channel, parts, COUNT_OF(parts), packet->bulk);
    } else {
        struct buffer *block = announce(channel, is_urgent, size, 0);
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            buffer_append(block, parts[i].data, parts[i].length);
    }
    if (!channel->will_write)
        event_active(channel->writable, EV_WRITE, 0);
    channel->will_write = true;
}

bool channel_flush(struct channel *channel)
{
    if (!channel)
        return true;
    int unsent = 0;
    return transmit(channel) &&
           (!channel->tls || ioctl(channel->fd, SIOCOUTQNSD, &unsent) < 0 || unsent == 0);
}

static void watch(struct channel *channel, struct event_base *base)
{
    channel->readable = must(event_new(base, channel->fd, EV_READ | EV_PERSIST, on_readable, channel));
    channel->writable = must(event_new(base, channel->fd, EV_WRITE, on_writable, channel));
    event_add(channel->readable, NULL);
    if (channel->will_write)
        event_add(channel->writable, NULL);
}

static void unwatch(struct channel *channel)
{
    event_free(channel->readable);
    event_free(channel->writable);
}

struct channel *channel_create(struct event_base *base, int fd, struct tls *tls)
{
    struct channel *channel = xcalloc(1, sizeof *channel);
    channel->fd = fd;
    channel->tls = tls;
    /* Nothing can pass what the kernel has queued, so that is kept short. */
    if (tls)
        setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){BLOCK_SIZE}, sizeof(int));
    watch(channel, base);
    return channel;
}

void channel_listen(struct channel *channel, const struct channel_handler *handler, void *context)
{
    channel->handler = handler;
    channel->context = context;
}

void channel_move(struct channel *channel, struct event_base *base)
{
    if (!channel)
        return;
    unwatch(channel);
    watch(channel, base);
}

bool channel_is_local(const struct channel *channel)
{
    return !channel->tls;
}

int channel_fd(const struct channel *channel)
{
    return channel->fd;
}

void channel_destroy(struct channel *channel)
{
    if (!channel)
        return;
    transmit(channel);
    while (channel->out.length > 0)
        next_block(channel);
    unwatch(channel);
    tls_destroy(channel->tls);
    close(channel->fd);
    channel->destroyed = true;
    if (!channel->delivering)
        release(channel);
}
