/* Where the slices of a world meet. Each is a command that speaks for its own nodes. None of this is in the
 * journal: after a crash the slices meet again, and come to the same plan. */
#include "runtime/controller/meetings.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/units.h"
#include "runtime/controller/fences.h"
#include "runtime/controller/tickets.h"
#include "runtime/model/start.h"

struct attendee {
    struct meeting *meeting;
    struct client *client;
    struct slice slice;
    struct event *timeout;
    size_t position;
    int first_node;
    bool has_met; /* before a crash, or a lost link */
    bool is_done;
    int64_t fences; /* that it has entered */
    struct attendee *next;
};

struct meeting {
    struct attendee *attendees; /* by rank */
    size_t count;
    size_t ranks;
    bool is_complete;
    struct fences fences;
    struct meeting *prev, *next;
};

static int last_rank(const struct slice *slice)
{
    return slice->rank_offset + (int)slice->layout.size - 1;
}

/* "rank 3" or "ranks 3-5", to free. */
static char *name_ranks(const struct idset *ranks)
{
    char *list = idset_brief(ranks, 60);
    char *text = xasprintf("rank%s %s", idset_count(ranks) == 1 ? "" : "s", list);
    free(list);
    return text;
}

/* "the slice with ranks 3-5 on n4", to free. */
static char *name_slice(const struct slice *slice)
{
    struct idset ranks = {0};
    idset_add_range(&ranks, slice->rank_offset, last_rank(slice));
    char *named = name_ranks(&ranks);
    char *text = xasprintf("the slice with %s on %s", named, slice->layout.nodes->host);
    free(named);
    idset_clear(&ranks);
    return text;
}

static void remove_attendee(struct attendee *attendee)
{
    struct meeting *meeting = attendee->meeting;
    struct controller *controller = attendee->client->controller;
    LL_DELETE(meeting->attendees, attendee);
    meeting->count--;
    meeting->ranks -= attendee->slice.layout.size;
    attendee->client->attendee = NULL;
    event_free(attendee->timeout);
    slice_clear(&attendee->slice);
    free(attendee);
    if (meeting->attendees)
        return;
    DL_DELETE(controller->meetings, meeting);
    fences_clear(&meeting->fences);
    free(meeting);
}

/* Takes the tail. */
static void tell_all(const struct meeting *meeting, struct message *message)
{
    for (const struct attendee *attendee = meeting->attendees; attendee; attendee = attendee->next) {
        struct message copy = message_copy(message);
        link_send(attendee->client->link, &copy);
    }
    buffer_clear(&message->tail);
}

/* With a MESSAGE_SLICE_ENDED, whose tail it takes. */
static void adjourn(struct meeting *meeting, struct message *ending)
{
    tell_all(meeting, ending);
    struct attendee *attendee, *next;
    LL_FOREACH_SAFE (meeting->attendees, attendee, next)
        remove_attendee(attendee);
}

static void adjourn_for(const struct attendee *culprit, const char *what)
{
    struct strings lines = {0};
    char *name = name_slice(&culprit->slice);
    strings_printf(&lines, "%s %s", name, what);
    struct message ending = strings_message(MESSAGE_SLICE_ENDED, &lines);
    ending.code = 1;
    adjourn(culprit->meeting, &ending);
    free(name);
    strings_clear(&lines);
}

void meetings_leave(struct attendee *attendee)
{
    if (attendee->meeting->is_complete)
        adjourn_for(attendee, "has gone");
    else
        remove_attendee(attendee);
}

static void on_timeout(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct attendee *late = context;
    struct idset missing = {0};
    idset_add_range(&missing, 0, late->slice.world_size - 1);
    for (const struct attendee *attendee = late->meeting->attendees; attendee; attendee = attendee->next)
        idset_remove_range(&missing, attendee->slice.rank_offset, last_rank(&attendee->slice));
    char *named = name_ranks(&missing);
    send_refusal_text(late->client->link, "the world \"%s\" still lacks %s after %s (%s)", late->slice.world,
                      named, duration_format(late->slice.timeout_ms).text,
                      late->has_met ? "since the meeting was interrupted" : "--world-timeout");
    free(named);
    idset_clear(&missing);
    remove_attendee(late);
}

static void add_layout(struct layout *whole, const struct layout *own)
{
    struct layout copy = {0};
    layout_copy(&copy, own);
    for (size_t i = 0; i < copy.size; i++) {
        copy.tasks[i].node += whole->node_count;
        *ARRAY_PUSH(whole->tasks, whole->size) = copy.tasks[i];
    }
    size_t count = (size_t)whole->node_count;
    for (int i = 0; i < copy.node_count; i++)
        *ARRAY_PUSH(whole->nodes, count) = copy.nodes[i];
    whole->node_count = (int)count;
    whole->oversubscribed |= copy.oversubscribed;
    free(copy.tasks);
    free(copy.nodes);
}

/* Slices are placed without knowing of each other, so on one machine they may well be bound to the same
 * cores. */
static bool share_a_host(const struct meeting *meeting)
{
    for (const struct attendee *one = meeting->attendees; one; one = one->next)
        for (const struct attendee *other = one->next; other; other = other->next)
            if (strcmp(one->slice.layout.nodes->host, other->slice.layout.nodes->host) == 0)
                return true;
    return false;
}

static void complete(struct meeting *meeting)
{
    const struct slice *leader = &meeting->attendees->slice;
    struct slice_plan plan = {xstrdup(leader->secret)};
    size_t position = 0;
    for (struct attendee *attendee = meeting->attendees; attendee; attendee = attendee->next) {
        attendee->position = position++;
        attendee->first_node = plan.whole.node_count;
        add_layout(&plan.whole, &attendee->slice.layout);
        evtimer_del(attendee->timeout);
    }
    plan.whole.oversubscribed |= share_a_host(meeting);
    bool is_one_host = true;
    for (int i = 1; i < plan.whole.node_count; i++)
        is_one_host &= strcmp(plan.whole.nodes[i].host, plan.whole.nodes->host) == 0;
    plan.leader_address = xstrdup(leader->address ? leader->address
                                  : is_one_host   ? LOCAL_ADDRESS
                                                  : plan.whole.nodes->host);
    meeting->is_complete = true;
    for (const struct attendee *attendee = meeting->attendees; attendee; attendee = attendee->next) {
        plan.first_node = attendee->first_node;
        struct message answer = {.type = MESSAGE_MEET};
        struct wire wire = wire_writer(&answer.tail);
        slice_plan_transfer(&wire, &plan);
        link_send(attendee->client->link, &answer);
    }
    slice_plan_clear(&plan);
}

static bool refuses(const struct meeting *meeting, const struct slice *slice, struct link *link)
{
    for (const struct attendee *attendee = meeting->attendees; attendee; attendee = attendee->next) {
        const struct slice *other = &attendee->slice;
        bool overlaps = slice->rank_offset <= last_rank(other) && other->rank_offset <= last_rank(slice);
        if (!overlaps && other->world_size == slice->world_size)
            continue;
        char *name = name_slice(other);
        if (other->world_size != slice->world_size)
            send_refusal_text(link, "--world-size %d differs from the %d that %s gave for the world \"%s\"",
                              slice->world_size, other->world_size, name, slice->world);
        else
            send_refusal_text(link, "ranks %d-%d overlap %s in the world \"%s\": change --rank-offset or -n",
                              slice->rank_offset, last_rank(slice), name, slice->world);
        free(name);
        return true;
    }
    return false;
}

static int by_rank(const struct attendee *left, const struct attendee *right)
{
    return left->slice.rank_offset - right->slice.rank_offset;
}

/* Takes the slice's contents unless it is refused. A name is free again once its world is complete. */
static void attend(struct client *client, struct slice *slice, bool has_met)
{
    struct controller *controller = client->controller;
    struct meeting *meeting = controller->meetings;
    while (meeting && (meeting->is_complete || strcmp(meeting->attendees->slice.world, slice->world) != 0))
        meeting = meeting->next;
    if (meeting && refuses(meeting, slice, client->link))
        return;
    if (!meeting) {
        meeting = xcalloc(1, sizeof *meeting);
        DL_APPEND(controller->meetings, meeting);
    }
    struct attendee *attendee = client->attendee = xcalloc(1, sizeof *attendee);
    *attendee =
        (struct attendee){meeting, client, *slice, must(evtimer_new(controller->base, on_timeout, attendee))};
    *slice = (struct slice){0};
    attendee->has_met = has_met;
    timer_set(attendee->timeout, attendee->slice.timeout_ms);
    LL_INSERT_INORDER(meeting->attendees, attendee, by_rank);
    meeting->count++;
    meeting->ranks += attendee->slice.layout.size;
    if (meeting->ranks == (size_t)attendee->slice.world_size)
        complete(meeting);
}

/* That a slice has met before is only its own word, which excuses an expired ticket but not a revoked one. */
static int check_ticket(const struct client *client, bool has_met, struct error *error)
{
    const struct ticket *ticket = tickets_find(client->controller, client->ticket);
    return tickets_check(client->controller, client->ticket, has_met && ticket && !ticket->is_revoked, error);
}

static void on_meet(struct client *client, const struct message *request)
{
    struct slice slice = {0};
    struct error error;
    struct wire wire = message_reader(request);
    slice_transfer(&wire, &slice);
    if (!wire_finish(&wire))
        send_refusal_text(client->link, "the slice's description arrived damaged");
    else if (client->ticket && check_ticket(client, request->code, &error) < 0)
        send_refusal_text(client->link, "%s", error.text);
    else
        attend(client, &slice, request->code);
    slice_clear(&slice);
}

/* The world ends when all are done, or when one waits in a fence that a finished one never entered. */
static void review(struct meeting *meeting)
{
    const struct attendee *first_done = NULL;
    int64_t most_fences = 0;
    bool all_are_done = true;
    for (const struct attendee *attendee = meeting->attendees; attendee; attendee = attendee->next) {
        all_are_done &= attendee->is_done;
        most_fences = attendee->fences > most_fences ? attendee->fences : most_fences;
        if (attendee->is_done && (!first_done || attendee->fences < first_done->fences))
            first_done = attendee;
    }
    if (first_done && first_done->fences < most_fences)
        adjourn_for(first_done, "left its world early: it exited while the others waited for it");
    else if (all_are_done)
        adjourn(meeting, &(struct message){.type = MESSAGE_SLICE_ENDED});
}

static void pass_on(const struct meeting *meeting, struct message *message)
{
    for (const struct attendee *attendee = meeting->attendees; attendee; attendee = attendee->next)
        if (message->rank >= attendee->first_node &&
            message->rank - attendee->first_node < attendee->slice.layout.node_count)
            link_send(attendee->client->link, message);
}

void meetings_serve(struct client *client, struct message *message)
{
    struct attendee *attendee = client->attendee;
    if (!attendee && message->type == MESSAGE_MEET)
        on_meet(client, message);
    if (!attendee || !attendee->meeting->is_complete)
        return;
    struct meeting *meeting = attendee->meeting;
    if (message->type == MESSAGE_PEER) {
        pass_on(meeting, message);
    } else if (message->type == MESSAGE_SAY_AGAIN) {
        tell_all(meeting, message);
    } else if (message->type == MESSAGE_FENCE) {
        attendee->fences = message->number < attendee->fences ? attendee->fences : message->number + 1;
        if (fences_enter(&meeting->fences, message, attendee->position, meeting->count))
            tell_all(meeting, message);
        review(meeting);
    } else if (message->type == MESSAGE_SLICE_ENDED && message->code) {
        adjourn(meeting, message);
    } else if (message->type == MESSAGE_SLICE_ENDED) {
        attendee->is_done = true;
        review(meeting);
    }
}
