/* An overview as one line of JSON. */
#include "launcher/table.h"
#include "launcher/watch.h"

static json_t *headway_json(const struct headway *headway)
{
    json_t *counts = json_object();
    for (enum state state = 0; state < STATE_COUNT; state++) {
        uint64_t count = headway->progress.indices[state];
        if (count > 0)
            json_object_set_new(counts, state_name(state),
                                count > INT64_MAX ? json_real((double)count)
                                                  : json_integer((json_int_t)count));
    }
    json_t *object =
        json_pack("{so ss so so so}", "name", json_text(headway->name), "state", state_name(headway->state),
                  "counts", counts, "indices_per_second",
                  headway->beat_ns ? json_real(1e9 / (double)headway->beat_ns) : json_null(), "seconds_left",
                  headway->left_ms ? json_real((double)headway->left_ms / 1000) : json_null());
    if (headway->why)
        json_object_set_new(object, "why", json_text(headway->why));
    return object;
}

static json_t *job_json(const struct headway *headway)
{
    json_t *job = json_pack("{sI}", "id", (json_int_t)headway->job);
    json_t *rest = headway_json(headway);
    json_object_update(job, rest);
    json_decref(rest);
    return job;
}

static json_t *jobs_json(const struct overview *overview)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < overview->row_count; i++)
        json_array_append_new(rows, (overview->job.job ? headway_json : job_json)(&overview->rows[i]));
    if (!overview->job.job)
        return rows;
    json_t *job = job_json(&overview->job);
    json_object_set_new(job, "exit_code",
                        state_is_final(overview->job.state) ? json_integer(overview->exit_code)
                                                            : json_null());
    json_object_set_new(job, "steps", rows);
    return json_pack("[o]", job);
}

static json_t *nodes_json(const struct overview *overview)
{
    static const char *const names[RESOURCE_COUNT][2] = {
        {"cores", "held_cores"}, {"gpus", "held_gpus"}, {"memory_bytes", "held_memory_bytes"}};
    json_t *nodes = json_object();
    for (enum node_state state = 0; state < NODE_STATE_COUNT; state++)
        json_object_set_new(nodes, node_state_name(state), json_integer(overview->nodes_by_state[state]));
    for (int resource = 0; resource < RESOURCE_COUNT; resource++) {
        json_object_set_new(nodes, names[resource][0],
                            json_integer(overview->all_nodes.offered.of[resource]));
        json_object_set_new(nodes, names[resource][1], json_integer(overview->all_nodes.held.of[resource]));
    }
    return nodes;
}

void overview_print_json(const struct overview *overview)
{
    json_print(json_pack("{so so so so}", "jobs", jobs_json(overview), "nodes", nodes_json(overview),
                         "failures", json_texts(&overview->failures), "messages",
                         json_texts(&overview->notes)));
}
