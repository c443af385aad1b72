/* fence NODES RANKS BYTES
 *
 * What a world of NODES nodes, with RANKS ranks on each, costs the root. See stage.h. Prints one line of JSON
 * for each phase: "launch"; "barrier", a fence that collects nothing; "collect", a fence that gives every
 * node BYTES bytes from every rank; and "end".
 *
 *   {"phase": "collect", "messages_in": 1000, "packets_out": 32, "bytes_in": 12830000, "bytes_out":
 * 410000000, "cpu_ms": 312.5, "seconds": 0.41, "peak_kb": 56789}
 *
 * Bytes are those that TLS carries, heartbeats among them. The memory is the head's peak so far.
 * Exits with 0 only if every node got as many bytes as all had given. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tree/stream.h"
#include "tests/bench/stage.h"

enum phase {
    PHASE_LAUNCH,
    PHASE_BARRIER,
    PHASE_COLLECT,
    PHASE_END
};

/* The head and the fleet each follow it in their own process. */
static enum phase phase;
static int nodes, ranks, rank_bytes;

static struct traffic {
    long long messages_in, packets_out, bytes_in, bytes_out;
} traffic;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(stream_receive) __wrap_stream_receive, __real_stream_receive;
__typeof__(channel_send) __wrap_channel_send, __real_channel_send;
__typeof__(tls_read) __wrap_tls_read, __real_tls_read;
__typeof__(tls_write) __wrap_tls_write, __real_tls_write;

bool __wrap_stream_receive(struct stream *stream, const struct packet *packet, struct channel *channel,
                           struct link *link)
{
    traffic.messages_in++;
    return __real_stream_receive(stream, packet, channel, link);
}

void __wrap_channel_send(struct channel *channel, const struct packet *packet)
{
    traffic.packets_out++;
    __real_channel_send(channel, packet);
}

ssize_t __wrap_tls_read(struct tls *tls, void *data, size_t length)
{
    ssize_t count = __real_tls_read(tls, data, length);
    traffic.bytes_in += count > 0 ? count : 0;
    return count;
}

ssize_t __wrap_tls_write(struct tls *tls, const void *data, size_t length)
{
    ssize_t count = __real_tls_write(tls, data, length);
    traffic.bytes_out += count > 0 ? count : 0;
    return count;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* The fleet's: */
static int64_t serial;
static int heard;

static size_t part_length(void)
{
    return phase == PHASE_COLLECT ? (size_t)ranks * (size_t)rank_bytes : 0;
}

static void hear(struct puppet *node, const struct message *message, size_t tail_length)
{
    (void)node;
    if (message->type == MESSAGE_FENCE && tail_length != (size_t)nodes * part_length())
        errx(1, "a fence has brought %zu bytes instead of %zu", tail_length, (size_t)nodes * part_length());
    if (message->type != MESSAGE_FENCE && message->type != MESSAGE_START)
        return;
    serial = message->serial;
    if (++heard % nodes == 0)
        fleet_cue();
}

static void enter_fence(struct puppet *node)
{
    struct message part = {.type = MESSAGE_FENCE, .serial = serial, .number = phase - PHASE_BARRIER};
    memset(buffer_reserve(&part.tail, part_length()), 'x', part_length());
    buffer_commit(&part.tail, part_length());
    puppet_send(node, &part);
}

static void resume(void)
{
    phase++;
    for (int id = 0; id < nodes; id++) {
        if (phase == PHASE_END)
            puppet_end_attempt(fleet_node(id), serial, ranks);
        else
            enter_fence(fleet_node(id));
    }
}

/* The head's: */
static struct spent before;

static void begin_phase(void)
{
    traffic = (struct traffic){0};
    before = stage_spent();
}

static void end_phase(void)
{
    static const char *const names[] = {"launch", "barrier", "collect", "end"};
    struct spent after = stage_spent();
    printf("{\"phase\": \"%s\", \"messages_in\": %lld, \"packets_out\": %lld, \"bytes_in\": %lld, "
           "\"bytes_out\": %lld, \"cpu_ms\": %.2f, \"seconds\": %.4f, \"peak_kb\": %ld}\n",
           names[phase++], traffic.messages_in, traffic.packets_out, traffic.bytes_in, traffic.bytes_out,
           (after.cpu_seconds - before.cpu_seconds) * 1e3, after.wall_seconds - before.wall_seconds,
           after.peak_kb);
    begin_phase();
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: fence NODES RANKS BYTES");
    nodes = stage_count(argv[1]);
    ranks = stage_count(argv[2]);
    rank_bytes = stage_count(argv[3]);
    char *workflow =
        xasprintf("steps: {a: {nodes: %d, tasks: %lld, run: /bin/true}}", nodes, (long long)nodes * ranks);
    stage_open(&(struct fleet_plan){nodes, ranks, hear, resume});
    begin_phase();
    free(stage_run(workflow, end_phase));
    end_phase();
    stage_close();
    free(workflow);
    return 0;
}
