#include "tests/bench/fleet.h"

#include <err.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "runtime/base/loop.h"
#include "runtime/link/application.h"
#include "runtime/link/usage.h"
#include "runtime/model/fault.h"
#include "runtime/tree/dial.h"
#include "runtime/tree/fan.h"
#include "runtime/tree/stream.h"

/* Real ids are random, and so take nine bytes each. */
#define FIRST_SESSION (INT64_C(1) << 61)

struct trunk {
    struct terms terms;
    struct dial *dial;
    struct channel *channel;
};

struct puppet {
    struct trunk *trunk;
    struct stream stream;
    int64_t last_report;
};

static struct fleet {
    const struct fleet_plan *plan;
    int fan_out;
    struct machine *machine;
    struct trunk *trunks;
    struct puppet *nodes; /* breadth first */
    int reached;
    struct link *cues;
} fleet;

struct puppet *fleet_node(int id)
{
    return &fleet.nodes[id];
}

static int64_t session_of(const struct puppet *node)
{
    return FIRST_SESSION + (node - fleet.nodes);
}

void puppet_send(struct puppet *node, struct message *message)
{
    struct cargo *cargo = cargo_create(message);
    struct packet packet = stream_send(&node->stream, session_of(node), cargo);
    channel_send(node->trunk->channel, &packet);
    cargo_release(cargo);
}

void puppet_end_attempt(struct puppet *node, int64_t serial, int tasks)
{
    struct message report = {.type = MESSAGE_TASK_ENDED, .serial = serial, .value = CAUSE_EXIT};
    for (report.rank = 0; report.rank < tasks; report.rank++) {
        report.number = ++node->last_report;
        puppet_send(node, &report);
    }
    report = (struct message){.type = MESSAGE_ATTEMPT_ENDED, .serial = serial, .number = ++node->last_report};
    struct usage usage = {1500, 1400000, 50 << 20, 50 << 20, .read_bytes = 1 << 20, .written_bytes = 1 << 20};
    usage_note_gatherer(&usage, GATHERER_RUSAGE);
    struct wire wire = wire_writer(&report.tail);
    usage_transfer(&wire, &usage);
    puppet_send(node, &report);
}

/* -1 for a child of the root. */
static int parent_of(int id)
{
    return id / fleet.fan_out - 1;
}

static void join(int id)
{
    struct puppet *node = &fleet.nodes[id];
    int parent = parent_of(id);
    node->trunk = parent < 0 ? &fleet.trunks[id] : fleet.nodes[parent].trunk;
    struct attachment attachment = {session_of(node), parent < 0 ? THE_ROOT : FIRST_SESSION + parent,
                                    .is_new = true, .has_key = true};
    struct buffer body = {0};
    struct wire wire = wire_writer(&body);
    attachment_transfer(&wire, &attachment);
    channel_send(node->trunk->channel,
                 &(struct packet){PACKET_ATTACH, session_of(node), 1, .body = bytes_of(&body)});
    buffer_clear(&body);

    char *host = xasprintf("node%05d", id);
    struct application application = {
        {id, FIRST_SESSION + ((int64_t)id << REJOIN_BITS), host, HOME_GROUP, .machine = fleet.machine}, -1};
    struct message message = {.type = MESSAGE_JOIN};
    wire = wire_writer(&message.tail);
    application_transfer(&wire, &application);
    puppet_send(node, &message);
    puppet_send(node, &(struct message){.type = MESSAGE_CAUGHT_UP});
    free(host);
}

static void receive(const struct packet *packet)
{
    struct puppet *node = &fleet.nodes[packet->session - FIRST_SESSION];
    struct message message;
    if (!stream_receive(&node->stream, packet, node->trunk->channel, NULL))
        _exit(0);
    ssize_t used = frame_decode(packet->body.data, packet->body.length, &message);
    fleet.plan->hear(node, &message, packet->body.length - (size_t)used);
}

static void receive_many(const struct packet *packet)
{
    struct wire wire = packet_reader(packet);
    struct packet addressee;
    while (fan_next_addressee(&wire, &addressee))
        continue;
    struct bytes message = {wire.next, (size_t)(wire.end - wire.next)};
    for (wire = packet_reader(packet); fan_next_addressee(&wire, &addressee);) {
        addressee.body = message;
        receive(&addressee);
    }
}

static void beat(const struct trunk *trunk)
{
    for (struct puppet *node = fleet.nodes; node < fleet.nodes + fleet.plan->nodes; node++) {
        if (node->trunk != trunk)
            continue;
        struct packet heartbeat = stream_confirm(&node->stream, session_of(node), PACKET_ACK);
        channel_send(trunk->channel, &heartbeat);
    }
}

static void on_packet(void *context, const struct packet *packet)
{
    if (packet->kind == PACKET_DATA)
        receive(packet);
    else if (packet->kind == PACKET_MANY)
        receive_many(packet);
    else if (packet->kind == PACKET_BEAT)
        beat(context);
    else if (packet->kind == PACKET_ACK)
        stream_settle(&fleet.nodes[packet->session - FIRST_SESSION].stream, packet->ack);
}

static void on_closed(void *context)
{
    (void)context;
    _exit(0);
}

static void on_reached(void *context, struct channel *channel, struct path *path, char *address)
{
    static const struct channel_handler handler = {on_packet, on_closed};
    struct trunk *trunk = context;
    trunk->channel = channel;
    channel_listen(channel, &handler, trunk);
    dial_destroy(trunk->dial);
    path_clear(path);
    free(address);
    if (++fleet.reached == MIN(fleet.plan->nodes, fleet.fan_out))
        for (int id = 0; id < fleet.plan->nodes; id++)
            join(id);
}

static void on_unreached(void *context, enum setback setback, const char *why)
{
    (void)context;
    (void)setback;
    errx(1, "the nodes cannot reach the root: %s", why);
}

void fleet_cue(void)
{
    link_send(fleet.cues, &(struct message){.type = MESSAGE_PING});
}

static void on_cue_answered(void *context, struct message *message)
{
    (void)context;
    (void)message;
    fleet.plan->resume();
}

void fleet_main(const struct fleet_plan *plan, const struct contact *contact, int cues)
{
    static const struct dial_handler dialling = {on_reached, on_unreached};
    static const struct link_handler cueing = {on_cue_answered, on_closed};
    struct error error;
    struct timing timing = DEFAULT_TIMING;
    struct event_base *base = loop_create(&error);
    char *description = xasprintf("core:%d pu:1", plan->cores);
    fleet = (struct fleet){plan, timing.fan_out, base ? machine_describe(description, &error) : NULL};
    free(description);
    if (!fleet.machine)
        errx(1, "%s", error.text);
    machine_offer(fleet.machine, plan->cores);
    fleet.trunks = xcalloc((size_t)fleet.fan_out, sizeof *fleet.trunks);
    fleet.nodes = xcalloc((size_t)plan->nodes, sizeof *fleet.nodes);
    fleet.cues = link_open(base, cues);
    link_listen(fleet.cues, &cueing, NULL);
    for (int id = 0; id < MIN(plan->nodes, fleet.fan_out); id++) {
        struct trunk *trunk = &fleet.trunks[id];
        trunk->terms = (struct terms){contact, .context = trunk};
        trunk->dial = dial_create(base, &trunk->terms, &timing, FIRST_SESSION + id, &dialling);
        dial_add(trunk->dial, contact->addresses.items[0], THE_ROOT, false);
    }
    event_base_dispatch(base);
    _exit(1);
}
