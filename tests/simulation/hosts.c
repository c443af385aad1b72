/* Each host runs an uplink and a worker, as membership.c would, and is started again whenever it has gone. */
#include <stdio.h>

#include "tests/simulation/simulation.h"

struct host {
    struct place place;
    struct node_facts facts;
    int cores;
    struct event_base *process; /* NULL while it is down */
    struct uplink *uplink;
    struct worker *worker;
    struct life *life;
    struct link *link; /* the uplink's */
    struct event *watch;
    bool is_terminated;
};

static struct host hosts[MOST_HOSTS];
static int64_t last_process;

static void boot(void *context);

/* Describing one is slow, so they last for all seeds. */
static struct machine *machine_with(int cores)
{
    static struct machine *machines[8];
    struct error error;
    if (!machines[cores]) {
        char description[32];
        snprintf(description, sizeof description, "core:%d pu:1", cores);
        machines[cores] = must(machine_describe(description, &error));
        machine_offer(machines[cores], cores);
        machine_offer_memory(machines[cores], NODE_MEMORY);
    }
    return machines[cores];
}

static void stop_agent(struct host *host)
{
    host->link = NULL;
    worker_destroy(host->worker);
    uplink_destroy(host->uplink);
}

static void go_down(struct host *host)
{
    stop_agent(host);
    event_free(host->watch);
    process_destroy(host->process);
    host->process = NULL;
}

static void on_exit_due(void *context)
{
    struct host *host = context;
    go_down(host);
    process_later(sim.world, draw(2 * NODE_TIMEOUT_MS), boot, host);
}

static void dial(void *context)
{
    struct host *host = context;
    if (sim.has_ended)
        return;
    struct link *link = network_dial(host->process, &host->place);
    host->link = NULL;
    uplink_connect(host->uplink, link);
    host->link = link;
}

void hosts_notice_closed(const struct link *link)
{
    for (struct host *host = hosts; host < hosts + sim.host_count; host++) {
        if (host->link == link) {
            host->link = NULL;
            timer_set(host->watch, draw_delay(sim.latency_ms * 4));
        }
    }
}

static void on_welcomed(void *context, int64_t id, const struct timing *timing)
{
    (void)timing;
    struct host *host = context;
    REQUIRE(id == host - hosts, "%s is welcomed as node %" PRId64, host->place.name, id);
    host->is_terminated = false;
}

static void start_agent(struct host *host, bool succeeds);

static void on_rejoin_due(void *context)
{
    struct host *host = context;
    stop_agent(host);
    host->facts.incarnation++;
    start_agent(host, false);
}

static void on_parted(void *context, enum parting parting, const struct strings *reasons)
{
    (void)reasons;
    struct host *host = context;
    trace("%s parts, in way %d", host->place.name, parting);
    process_later(host->process, 0, parting == PARTING_GIVEN_UP ? on_rejoin_due : on_exit_due, host);
}

static void start_agent(struct host *host, bool succeeds)
{
    static const struct uplink_handler handler = {on_welcomed, on_parted};
    struct link *link;
    host->life = life_create(host->facts.incarnation, host->cores);
    host->uplink = uplink_create(host->process, &host->facts, -1, succeeds, &link, &handler, host);
    host->worker = worker_create(host->process, link, host->life, &host->facts);
    timer_set(host->watch, draw_delay(sim.latency_ms));
}

static void boot(void *context)
{
    struct host *host = context;
    if (sim.has_ended)
        return;
    trace("%s boots", host->place.name);
    host->process = process_create();
    host->watch = process_timer(host->process, dial, host);
    host->facts.incarnation = ++last_process << REJOIN_BITS;
    host->is_terminated = false;
    start_agent(host, one_in(2));
}

void hosts_start(void)
{
    last_process = 0;
    for (int id = 0; id < sim.host_count; id++) {
        struct host *host = &hosts[id];
        *host = (struct host){.cores = one_in(3) ? 6 : 4};
        snprintf(host->place.name, sizeof host->place.name, "n%d", id);
        host->facts = (struct node_facts){
            .id = id, .host = host->place.name, .group = HOME_GROUP, .machine = machine_with(host->cores)};
        process_later(sim.world, sim.may_grow && one_in(4) ? draw(1000) : 0, boot, host);
    }
}

/* NULL if the one that is drawn is down. */
static struct host *victim(const char *fate)
{
    struct host *host = &hosts[draw(sim.host_count)];
    if (host->process)
        trace("%s %s", host->place.name, fate);
    return host->process ? host : NULL;
}

static void on_obituary_heard(void *context)
{
    link_destroy(context);
}

static void on_obituary_answer(void *context, struct message *message)
{
    (void)context;
    violated("a farewell is answered with type %d", message->type);
}

/* Its keeper may live to say so, or the whole machine may fall silent. */
void host_die(void)
{
    static const struct link_handler handler = {on_obituary_answer, on_obituary_heard};
    struct host *host = victim("dies");
    if (!host)
        return;
    on_exit_due(host);
    network_cut(&host->place);
    if (one_in(2)) {
        network_silence(&host->place, NODE_TIMEOUT_MS + 1);
        return;
    }
    struct link *link = network_dial(sim.world, &host->place);
    link_listen(link, &handler, link);
    link_send(link, &(struct message){.type = MESSAGE_FAREWELL,
                                      .node = host->facts.incarnation | ((1 << REJOIN_BITS) - 1)});
}

void host_freeze(void)
{
    struct host *host = victim("freezes");
    int64_t ms = draw(2 * NODE_TIMEOUT_MS);
    if (host) {
        process_freeze(host->process, ms);
        network_silence(&host->place, ms);
    }
}

void host_partition(void)
{
    struct host *host = victim("is cut off");
    if (host)
        network_silence(&host->place, draw(2 * NODE_TIMEOUT_MS));
}

void host_cut(void)
{
    struct host *host = victim("loses its session");
    if (host)
        network_cut(&host->place);
}

static void on_termination_unanswered(void *context)
{
    struct host *host = context;
    if (host->is_terminated)
        uplink_leave(host->uplink, SIGTERM);
}

void host_terminate(void)
{
    struct host *host = victim("gets SIGTERM");
    if (host && uplink_terminate(host->uplink)) {
        host->is_terminated = true;
        process_later(host->process, 2000, on_termination_unanswered, host);
    }
}

bool hosts_time_out(void)
{
    for (struct host *host = hosts; host < hosts + sim.host_count; host++)
        if (host->process && worker_time_out(host->worker))
            return true;
    return false;
}

static void on_kept(void *context, struct message *message)
{
    const struct host *host = context;
    REQUIRE(message->type == MESSAGE_JOIN || message->type == MESSAGE_CAUGHT_UP,
            "%s still keeps a message of type %d", host->place.name, message->type);
    if (message->type != MESSAGE_JOIN)
        return;
    struct application application = {0};
    struct wire wire = message_reader(message);
    application_transfer(&wire, &application);
    REQUIRE(idset_is_empty(&application.serials) && application.run_count == 0,
            "%s still keeps an attempt or a job", host->place.name);
    application_clear(&application);
}

/* An uplink says all that it keeps to any new controller. */
void hosts_check_drained(void)
{
    static const struct link_handler handler = {on_kept};
    for (struct host *host = hosts; host < hosts + sim.host_count; host++) {
        REQUIRE(host->process && host->link, "%s is not back", host->place.name);
        REQUIRE(worker_is_idle(host->worker), "%s still has an attempt or a job", host->place.name);
        struct link *ours, *theirs;
        link_pair(sim.world, &ours, &theirs);
        link_listen(ours, &handler, host);
        uplink_connect(host->uplink, theirs);
        link_poll(ours);
        link_destroy(ours);
    }
}

void hosts_destroy(void)
{
    for (struct host *host = hosts; host < hosts + sim.host_count; host++)
        if (host->process)
            go_down(host);
}
