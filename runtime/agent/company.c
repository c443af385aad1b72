/* An attempt's dealings with its other nodes.
 *
 * Its first fence is the agents' own: the first node tells the others the world's port, and which output
 * files it has made afresh. They start their tasks only then. */
#include <stdlib.h>

#include "runtime/agent/internal.h"

static int find_position(const struct layout *layout, int first, int64_t id)
{
    for (int position = first; layout->nodes && position < layout->node_count; position++)
        if (layout->nodes[position].id == id)
            return position;
    return layout->node_count == 1 ? 0 : -1;
}

void company_keep_own_task(struct layout *layout, int position)
{
    struct layout own = {.node_count = 1, .oversubscribed = layout->oversubscribed};
    for (size_t rank = 0; rank < layout->size && own.size == 0; rank++) {
        struct placed_task *task = &layout->tasks[rank];
        if (task->node != position)
            continue;
        *ARRAY_PUSH(own.tasks, own.size) = *task;
        own.tasks->node = 0;
        *task = (struct placed_task){0};
    }
    layout_clear(layout);
    *layout = own;
}

int company_find_place(struct local_attempt *attempt, struct error *error)
{
    struct start_order *order = &attempt->facts.order;
    attempt->node_count = order->layout.node_count;
    attempt->position = order->node = find_position(&order->layout, order->node, attempt->agent->node_id);
    if (order->node < 0)
        return error_set(error, "its order was for other nodes");
    attempt->awaits_opening = attempt->position > 0;
    if (attempt->node_count == 1 || !attempt->facts.step->is_batch)
        return 0;
    struct buffer hosts = {0};
    for (int i = 0; i < attempt->node_count; i++)
        buffer_printf(&hosts, "%s%s", i ? "," : "", order->layout.nodes[i].host);
    attempt->facts.hosts = buffer_take(&hosts);
    company_keep_own_task(&order->layout, attempt->position);
    attempt->stands_by = attempt->position > 0;
    order->node = 0;
    return 0;
}

static void enter_fence(const struct local_attempt *attempt, struct buffer *data)
{
    link_send(attempt->agent->link,
              &(struct message){.type = MESSAGE_FENCE, .serial = attempt->serial, .tail = *data});
}

void company_open(struct local_attempt *attempt)
{
    if (attempt->node_count == 1 || attempt->has_opened)
        return;
    attempt->has_opened = true;
    struct buffer data = {0};
    if (attempt->position == 0) {
        struct wire wire = wire_writer(&data);
        wire_int(&wire, &attempt->facts.order.port);
        wire_strings(&wire, &attempt->files.paths);
    }
    enter_fence(attempt, &data);
}

void company_fence(void *context, const char *data, size_t length)
{
    struct local_attempt *attempt = context;
    if (attempt->facts.order.layout.node_count == 1) {
        world_fence_done(attempt->facts.world, data, length);
        return;
    }
    company_open(attempt);
    struct buffer copy = {0};
    buffer_append(&copy, data, length);
    enter_fence(attempt, &copy);
}

static void on_opened(struct local_attempt *attempt, const struct message *message)
{
    if (!attempt->awaits_opening)
        return;
    struct wire wire = message_reader(message);
    wire_int(&wire, &attempt->facts.order.port);
    wire_strings(&wire, &attempt->files.made_elsewhere);
    attempt->awaits_opening = false;
    attempt_go_on(attempt);
}

void company_send(const struct local_attempt *attempt, int position, enum topic topic, const char *data,
                  size_t length)
{
    struct message message = {.type = MESSAGE_PEER,
                              .serial = attempt->serial,
                              .step = attempt->position,
                              .rank = position,
                              .code = topic};
    buffer_append(&message.tail, data, length);
    link_send(attempt->agent->link, &message);
}

void company_hear(struct local_attempt *attempt, const struct message *message)
{
    struct world *world = attempt->facts.world;
    const char *data = buffer_text(&message->tail);
    if (!world)
        return;
    if (message->type == MESSAGE_FENCE && message->number == 0)
        on_opened(attempt, message);
    else if (message->type == MESSAGE_FENCE)
        world_fence_done(world, data, message->tail.length);
    else if (message->code == TOPIC_GUESTS)
        task_start_guest(attempt, &message->tail);
    else
        world_receive(world, message->step, data, message->tail.length);
}
