#include "launcher/bridge.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/link/queue.h"
#include "runtime/link/slice.h"

#define REDIAL_MS 200
#define PATIENCE_MS 30000
#define LAST_WORD_MS 2000

struct bridge {
    struct session *own;
    struct session meeting;
    struct slice slice;
    struct buffer plan;

    struct link *up; /* to the meeting, or NULL */
    bool is_met;     /* over that link */
    struct event *redial;
    int64_t lost_ms;
    struct link *const *down; /* to the launch's controller, while it is attached */
    bool is_running;
    struct queue early;    /* what came before it was */
    struct queue fences;   /* the last two parts that it gave */
    struct message ending; /* its own, once it has one */

    bool is_over;
    int status; /* the world's */
    struct strings verdict;
};

static void send_up(const struct bridge *bridge, struct message *message)
{
    if (bridge->up && bridge->is_met)
        link_send(bridge->up, message);
}

static void send_down(struct bridge *bridge, struct message *message)
{
    /* Its nodes have their orders by the time that they have all entered the first fence. */
    if (message->type == MESSAGE_PEER && !bridge->fences.first)
        queue_add(&bridge->early, message);
    else if (bridge->is_running && *bridge->down)
        link_send(*bridge->down, message);
}

/* SIGPIPE ends the tasks with SIGTERM, and adds no message of its own. */
static void end_world(struct bridge *bridge, int status)
{
    bridge->is_over = true;
    bridge->status = status;
    if (status)
        send_down(bridge, &(struct message){.type = MESSAGE_STOP, .code = SIGPIPE});
}

static void say_again(struct bridge *bridge)
{
    if (!bridge->up || !bridge->is_met)
        return;
    queue_send_copies(&bridge->fences, bridge->up);
    struct message ending = message_copy(&bridge->ending);
    if (ending.type)
        send_up(bridge, &ending);
    buffer_clear(&ending.tail);
    send_down(bridge, &(struct message){.type = MESSAGE_SAY_AGAIN});
}

static void on_plan(struct bridge *bridge, const struct buffer *plan)
{
    if (bridge->plan.length == 0)
        buffer_append(&bridge->plan, plan->data, plan->length);
    bridge->is_met = true;
    /* A slice that dies while the meeting is down never comes back to it. */
    bridge->slice.timeout_ms = PATIENCE_MS;
    bridge->lost_ms = 0;
    if (plan->length == bridge->plan.length && memcmp(plan->data, bridge->plan.data, plan->length) == 0) {
        say_again(bridge);
        return;
    }
    strings_printf(&bridge->verdict, "another launch has taken a place in the world \"%s\"",
                   bridge->slice.world);
    end_world(bridge, EXIT_MUSTER);
}

static void lose_meeting(struct bridge *bridge, const char *why)
{
    bridge->up = NULL;
    bridge->is_met = false;
    bool is_first = bridge->lost_ms == 0;
    bridge->lost_ms = is_first ? now_ms() : bridge->lost_ms;
    if (!why || (bridge->plan.length > 0 && now_ms() - bridge->lost_ms < PATIENCE_MS)) {
        timer_set(bridge->redial, is_first ? 0 : REDIAL_MS);
        return;
    }
    strings_printf(&bridge->verdict, "the slices of \"%s\" cannot meet: %s", bridge->slice.world, why);
    end_world(bridge, EXIT_MUSTER);
}

static void on_meeting_message(void *context, struct message *message)
{
    struct bridge *bridge = context;
    if (bridge->is_over)
        return;
    if (message->type == MESSAGE_MEET) {
        on_plan(bridge, &message->tail);
    } else if (message->type == MESSAGE_UNREACHED) {
        link_hold(bridge->up);
        lose_meeting(bridge, buffer_text(&message->tail));
    } else if (message->type == MESSAGE_REFUSED || message->type == MESSAGE_SLICE_ENDED) {
        message_strings(message, &bridge->verdict);
        end_world(bridge, message->type == MESSAGE_REFUSED ? EXIT_MUSTER : message->code);
    } else if (message->type == MESSAGE_SAY_AGAIN) {
        say_again(bridge);
    } else if (message->type == MESSAGE_FENCE || message->type == MESSAGE_PEER) {
        send_down(bridge, message);
    }
}

static void on_meeting_closed(void *context)
{
    struct bridge *bridge = context;
    if (!bridge->is_over)
        lose_meeting(bridge, NULL);
}

static void on_redial(evutil_socket_t fd, short what, void *context)
{
    static const struct link_handler handler = {on_meeting_message, on_meeting_closed};
    (void)fd;
    (void)what;
    struct bridge *bridge = context;
    struct error error;
    session_disconnect(&bridge->meeting);
    bridge->up = session_connect(&bridge->meeting, 0, &error);
    if (!bridge->up) {
        lose_meeting(bridge,
                     bridge->meeting.owner.state == OWNER_NONE
                         ? "they need a standing instance (\"muster start\") in the state folder, or --ticket"
                         : error.text);
        return;
    }
    link_listen(bridge->up, &handler, bridge);
    struct message request = {.type = MESSAGE_MEET, .code = bridge->plan.length > 0};
    struct wire wire = wire_writer(&request.tail);
    slice_transfer(&wire, &bridge->slice);
    link_send(bridge->up, &request);
}

static void on_own_fence(struct bridge *bridge, struct message *part)
{
    if (!bridge->fences.first || part->number > bridge->fences.first->prev->message.number) {
        queue_drop_through(&bridge->fences, part->number - 2);
        queue_add_copy(&bridge->fences, part);
    }
    send_up(bridge, part);
}

static void on_own_end(struct bridge *bridge, const struct message *finished)
{
    struct job_status status = {0};
    struct wire wire = message_reader(finished);
    job_status_transfer(&wire, &status);
    if (!bridge->is_over) {
        if (status.verdict.count > 0)
            strings_printf(&status.verdict, "that was the slice from rank %d on %s, so this one was stopped",
                           bridge->slice.rank_offset, bridge->slice.layout.nodes->host);
        bridge->ending = strings_message(MESSAGE_SLICE_ENDED, &status.verdict);
        bridge->ending.code = status.exit_code;
    }
    bridge->is_running = false;
    say_again(bridge);
    job_status_clear(&status);
}

/* The job is accepted again by each new controller, which has lost what was on its way. */
static void on_own_message(void *context, struct message *message, struct link *const *link)
{
    struct bridge *bridge = context;
    bridge->down = link;
    if (message->type == MESSAGE_ACCEPTED) {
        if (bridge->is_running)
            send_up(bridge, &(struct message){.type = MESSAGE_SAY_AGAIN});
        bridge->is_running = true;
        if (bridge->is_over)
            end_world(bridge, bridge->status);
    } else if (message->type == MESSAGE_FENCE) {
        queue_send(&bridge->early, *link);
        on_own_fence(bridge, message);
    } else if (message->type == MESSAGE_PEER) {
        send_up(bridge, message);
    } else if (message->type == MESSAGE_FINISHED) {
        on_own_end(bridge, message);
    }
}

struct companion bridge_companion(struct bridge *bridge)
{
    return (struct companion){on_own_message, bridge};
}

static void describe(struct slice *slice, const struct launch *launch, const struct roster *roster)
{
    const struct slicing *slicing = &launch->slicing;
    *slice = (struct slice){xstrdup(slicing->world), slicing->world_size, (int)slicing->rank_offset,
                            slicing->timeout_ms, .secret = xstrdup(token_create().text)};
    layout_copy(&slice->layout, &launch->job.steps->layout);
    const char *head_address = NULL;
    const char *address = NULL;
    for (const struct roster_entry *node = roster->nodes; node < roster->nodes + roster->node_count; node++) {
        head_address = node->facts.head_address ? node->facts.head_address : head_address;
        address = node->facts.id == slice->layout.nodes->id ? node->facts.address : address;
    }
    slice->address = address || head_address ? xstrdup(address ? address : head_address) : NULL;
}

static bool has_met(const void *bridge)
{
    return ((const struct bridge *)bridge)->plan.length > 0 || ((const struct bridge *)bridge)->is_over;
}

static bool is_over(const void *bridge)
{
    return ((const struct bridge *)bridge)->is_over;
}

/* Over a link on which it has met, the meeting has been sent its ending. */
static bool has_told(const void *context)
{
    const struct bridge *bridge = context;
    return bridge->is_over || bridge->is_met || !bridge->ending.type;
}

int bridge_finish(struct bridge *bridge, int status)
{
    bridge->is_running = false;
    bool is_own_failure = bridge->ending.code || (status && !bridge->is_over);
    session_wait(bridge->own, is_own_failure ? has_told : is_over, bridge);
    for (size_t i = 0; i < bridge->verdict.count && !is_own_failure; i++)
        say("%s", bridge->verdict.items[i]);
    status = is_own_failure || bridge->status == 0 ? status : bridge->status;
    if (bridge->up)
        link_flush(bridge->up, LAST_WORD_MS);
    session_close(&bridge->meeting);
    event_free(bridge->redial);
    slice_clear(&bridge->slice);
    buffer_clear(&bridge->plan);
    queue_clear(&bridge->early);
    queue_clear(&bridge->fences);
    buffer_clear(&bridge->ending.tail);
    strings_clear(&bridge->verdict);
    free(bridge);
    return status;
}

struct bridge *bridge_meet(struct session *own, struct launch *launch, const struct roster *roster)
{
    const struct slicing *slicing = &launch->slicing;
    struct step_spec *step = launch->job.steps;
    struct stat file;
    if (slicing->ticket && stat(slicing->ticket, &file) == 0 && !S_ISREG(file.st_mode)) {
        say("a slice reads --ticket again whenever it reconnects, so save %s as a file", slicing->ticket);
        return NULL;
    }
    struct bridge *bridge = xcalloc(1, sizeof *bridge);
    bridge->own = own;
    bridge->redial = must(evtimer_new(own->base, on_redial, bridge));
    describe(&bridge->slice, launch, roster);
    struct error error;
    if (session_open_beside(&bridge->meeting, own, launch->state, slicing->ticket, &error) < 0) {
        strings_add(&bridge->verdict, error.text);
        end_world(bridge, EXIT_MUSTER);
    } else {
        timer_set(bridge->redial, 0);
    }
    session_wait(own, has_met, bridge);
    if (bridge->plan.length == 0) {
        bridge_finish(bridge, EXIT_MUSTER);
        return NULL;
    }
    step->rank_offset = bridge->slice.rank_offset;
    buffer_append(&step->slice, bridge->plan.data, bridge->plan.length);
    return bridge;
}
