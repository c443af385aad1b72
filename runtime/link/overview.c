#include "runtime/link/overview.h"

#include <stdlib.h>
#include <sys/param.h>

void overview_request_transfer(struct wire *wire, struct overview_request *request)
{
    WIRE_BOUNDED(wire, request->most_rows, INT64_MAX);
    wire_text(wire, &request->step);
    wire_idset(wire, &request->indices);
}

void overview_request_clear(struct overview_request *request)
{
    free(request->step);
    idset_clear(&request->indices);
}

static void headway_transfer(struct wire *wire, struct headway *headway)
{
    wire_int64(wire, &headway->job);
    wire_text(wire, &headway->name);
    WIRE_BOUNDED(wire, headway->state, STATE_COUNT);
    progress_transfer(wire, &headway->progress);
    WIRE_BOUNDED(wire, headway->beat_ns, INT64_MAX);
    WIRE_BOUNDED(wire, headway->left_ms, INT64_MAX);
    wire_bool(wire, &headway->may_take_longer);
    wire_text(wire, &headway->why);
}

static void use_transfer(struct wire *wire, struct node_use *use)
{
    wire_int64(wire, &use->id);
    wire_text(wire, &use->host);
    WIRE_BOUNDED(wire, use->state, NODE_STATE_COUNT);
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        wire_int64(wire, &use->offered.of[resource]);
        wire_int64(wire, &use->held.of[resource]);
    }
}

void overview_transfer(struct wire *wire, struct overview *overview)
{
    headway_transfer(wire, &overview->job);
    wire_int(wire, &overview->exit_code);
    WIRE_ARRAY(wire, overview->rows, overview->row_count);
    for (size_t i = 0; i < overview->row_count; i++) {
        headway_transfer(wire, &overview->rows[i]);
        wire_check(wire, overview->rows[i].name);
    }
    for (int state = 0; state < STATE_COUNT; state++)
        WIRE_BOUNDED(wire, overview->rows_by_state[state], INT32_MAX);
    for (int state = 0; state < NODE_STATE_COUNT; state++)
        WIRE_BOUNDED(wire, overview->nodes_by_state[state], INT32_MAX);
    use_transfer(wire, &overview->all_nodes);
    WIRE_ARRAY(wire, overview->nodes, overview->node_count);
    for (size_t i = 0; i < overview->node_count; i++) {
        use_transfer(wire, &overview->nodes[i]);
        wire_check(wire, overview->nodes[i].host);
    }
    wire_strings(wire, &overview->failures);
    wire_strings(wire, &overview->notes);
}

static void headway_clear(struct headway *headway)
{
    free(headway->name);
    free(headway->why);
}

void overview_drop_nodes(struct overview *overview)
{
    for (size_t i = 0; i < overview->node_count; i++)
        free(overview->nodes[i].host);
    free(overview->nodes);
    overview->nodes = NULL;
    overview->node_count = 0;
}

void overview_clear(struct overview *overview)
{
    headway_clear(&overview->job);
    for (size_t i = 0; i < overview->row_count; i++)
        headway_clear(&overview->rows[i]);
    free(overview->rows);
    overview_drop_nodes(overview);
    free(overview->all_nodes.host);
    strings_clear(&overview->failures);
    strings_clear(&overview->notes);
    *overview = (struct overview){0};
}

/* Running work comes first, but does not hide that other work has failed, or why it waits. */
void overview_ration(const int64_t rows[STATE_COUNT], int64_t room, int64_t places[STATE_COUNT])
{
    static const enum state order[STATE_COUNT] = {STATE_RUNNING,     STATE_FAILED,    STATE_WAITING,
                                                  STATE_INTERRUPTED, STATE_CANCELLED, STATE_SKIPPED,
                                                  STATE_DONE};
    int64_t least = MAX(room / 5, 1);
    for (int i = 0; i < STATE_COUNT; i++) {
        bool is_urgent = order[i] == STATE_FAILED || !state_is_final(order[i]);
        places[order[i]] = is_urgent ? MIN(MIN(rows[order[i]], least), room) : 0;
        room -= places[order[i]];
    }
    for (int i = 0; i < STATE_COUNT; i++) {
        int64_t more = MIN(rows[order[i]] - places[order[i]], room);
        places[order[i]] += more;
        room -= more;
    }
}
