/* Sessions that keep their own order, as the tree's do, and are delayed at random against each other. */
#include "tests/simulation/simulation.h"

/* Not a message, but the news that no more will come. */
#define HANG_UP 0

struct parcel {
    struct message message;
    int64_t due_ms;
    int64_t turn; /* in which it was sent */
    struct parcel *prev, *next;
};

struct end {
    struct session *session;
    struct end *other;
    struct link *link; /* NULL until it is accepted, and once it is destroyed */
    bool is_deaf;      /* a hang-up is on its way to it */
    struct parcel *coming;
    struct event *arrival;
};

struct session {
    struct end near; /* the controller's */
    struct end far;
    struct place *place;
    bool is_accepted;
    bool is_cut;
    struct session *next;
};

static struct session *sessions;
static struct place store_place = {"store"};

static void await_arrival(struct end *end)
{
    if (!end->coming)
        return;
    bool is_timeout = end->coming->message.type == HANG_UP && end->coming->message.code;
    int64_t due_ms = MAX(end->coming->due_ms, is_timeout ? 0 : end->session->place->silent_until_ms);
    timer_set(end->arrival, MAX(due_ms - sim.now_ms, 0));
}

static void post(struct end *to, struct message *message)
{
    if (to->is_deaf || (to->session->is_cut && message->type != HANG_UP))
        return;
    to->is_deaf = message->type == HANG_UP;
    struct parcel *parcel = xcalloc(1, sizeof *parcel);
    *parcel = (struct parcel){*message, sim.now_ms + draw_delay(sim.latency_ms), sim.turn};
    message->tail = (struct buffer){0};
    DL_APPEND(to->coming, parcel);
    if (to->coming == parcel)
        await_arrival(to);
}

static void drop_parcel(struct end *end, struct parcel *parcel)
{
    DL_DELETE(end->coming, parcel);
    buffer_clear(&parcel->message.tail);
    free(parcel);
}

static void hang_up_now(struct end *end, bool is_timeout)
{
    while (end->coming)
        drop_parcel(end, end->coming);
    end->is_deaf = false;
    post(end, &(struct message){.type = HANG_UP, .code = is_timeout});
}

static void hide_attempts(struct message *join)
{
    struct application application = {0};
    struct wire wire = message_reader(join);
    application_transfer(&wire, &application);
    idset_clear(&application.serials);
    buffer_clear(&join->tail);
    wire = wire_writer(&join->tail);
    application_transfer(&wire, &application);
    application_clear(&application);
}

static void on_send(void *context, void *const *ends, size_t count, struct message *message)
{
    (void)context;
    if (message->type == MESSAGE_JOIN && sim.hides_attempts)
        hide_attempts(message);
    /* For disk_last_serial(). */
    if (message->type == RECORD_COMMIT && sim.controller)
        message->index = sim.controller->model->last_serial;
    struct deed *retired = message->type == MESSAGE_RETIRE ? deed_find(message->serial) : NULL;
    if (retired)
        retired->is_condemned = true;
    if (message->type == MESSAGE_REFIT)
        truth_note_refit(message);
    for (size_t i = 0; i + 1 < count; i++) {
        struct message copy = message_copy(message);
        post(((struct end *)ends[i])->other, &copy);
        buffer_clear(&copy.tail);
    }
    post(((struct end *)ends[count - 1])->other, message);
    buffer_clear(&message->tail);
}

static void on_destroyed(void *context, void *destroyed)
{
    (void)context;
    struct end *end = destroyed;
    hosts_notice_closed(end->link);
    end->link = NULL;
    post(end->other, &(struct message){.type = HANG_UP});
}

static const struct link_carrier carrier = {on_send, on_destroyed};

/* Returns false while it has to wait for a controller. */
static bool accept_session(struct session *session)
{
    if (!sim.controller && !sim.has_ended)
        return false;
    session->is_accepted = true;
    if (sim.has_ended) {
        hang_up_now(&session->far, false);
        return true;
    }
    session->near.link = link_carried(sim.controller->base, &carrier, &session->near);
    controller_accept(sim.controller, session->near.link, NULL);
    return true;
}

static void deliver(struct end *end, struct message *message)
{
    trace("%s %s: type %d, job %" PRId64 ", step %d, index %" PRId64 ", serial %" PRId64 ", number %" PRId64
          ", value %" PRId64 ", code %d",
          end == &end->session->near ? "from" : "to", end->session->place->name, message->type, message->job,
          message->step, message->index, message->serial, message->number, message->value, message->code);
    if (message->type == HANG_UP)
        link_sever(end->link);
    else
        link_inject(end->link, message);
}

static void on_arrival(void *context)
{
    struct end *end = context;
    struct session *session = end->session;
    if (end == &session->near && !session->is_accepted && !accept_session(session)) {
        timer_set(end->arrival, 1 + draw(200));
        return;
    }
    while (end->coming) {
        if (end->link)
            deliver(end, &end->coming->message);
        drop_parcel(end, end->coming);
        if (!end->coming || end->coming->due_ms > sim.now_ms || one_in(4))
            break;
    }
    await_arrival(end);
}

static struct session *session_create(struct event_base *process, struct place *place)
{
    struct session *session = xcalloc(1, sizeof *session);
    *session = (struct session){{session, &session->far}, {session, &session->near}, place};
    session->near.arrival = process_timer(sim.world, on_arrival, &session->near);
    session->far.arrival = process_timer(sim.world, on_arrival, &session->far);
    session->far.link = link_carried(process, &carrier, &session->far);
    LL_PREPEND(sessions, session);
    return session;
}

struct link *network_dial(struct event_base *process, struct place *place)
{
    return session_create(process, place)->far.link;
}

void network_pair(struct event_base *head, struct link **controller_end, struct event_base *thread,
                  struct link **store_end)
{
    struct session *session = session_create(thread, &store_place);
    session->is_accepted = true;
    *store_end = session->far.link;
    *controller_end = session->near.link = link_carried(head, &carrier, &session->near);
}

static void cut(const struct place *place, bool is_timeout)
{
    for (struct session *session = sessions; session; session = session->next) {
        if (session->place != place || !(session->near.link || session->far.link))
            continue;
        session->is_cut = true;
        hang_up_now(&session->near, is_timeout);
        while (session->far.coming && session->far.coming->message.type != HANG_UP)
            drop_parcel(&session->far, session->far.coming);
    }
}

void network_cut(const struct place *place)
{
    cut(place, false);
}

static void on_timeout(void *context)
{
    cut(context, true);
}

void network_silence(struct place *place, int64_t ms)
{
    place->silent_until_ms = MAX(place->silent_until_ms, sim.now_ms + ms);
    if (ms > NODE_TIMEOUT_MS)
        process_later(sim.world, NODE_TIMEOUT_MS, on_timeout, place);
    for (struct session *session = sessions; session; session = session->next) {
        if (session->place == place) {
            await_arrival(&session->near);
            await_arrival(&session->far);
        }
    }
}

void network_lose_controller(void)
{
    for (struct session *session = sessions; session; session = session->next) {
        struct end *far = &session->far;
        if (!session->is_accepted || !far->link)
            continue;
        bool loses_all = one_in(3);
        while (far->coming && (loses_all || (sim.is_falling && far->coming->prev->turn == sim.turn) ||
                               far->coming->prev->message.type == HANG_UP || !one_in(3)))
            drop_parcel(far, far->coming->prev);
        far->is_deaf = false;
        post(far, &(struct message){.type = HANG_UP});
    }
}

static void end_clear(struct end *end)
{
    while (end->coming)
        drop_parcel(end, end->coming);
    event_free(end->arrival);
}

void network_destroy(void)
{
    for (struct session *session; (session = sessions); free(session)) {
        sessions = session->next;
        end_clear(&session->near);
        end_clear(&session->far);
    }
}
