#include "runtime/topology/request.h"

#include <stdlib.h>

static bool needs_objects(enum level level)
{
    return level != LEVEL_NODE && level < LEVEL_CORE;
}

enum detail request_detail(const struct place_request *request)
{
    if (request->gpus_per_task)
        return DETAIL_DEVICES;
    bool numbers_cpus = request->cpu_list || request->rank_file;
    return numbers_cpus || needs_objects(request->map_level) || needs_objects(request->bind_level)
               ? DETAIL_OBJECTS
               : DETAIL_CORES;
}

void request_transfer(struct wire *wire, struct place_request *request)
{
    WIRE_BOUNDED(wire, request->mapping, MAP_COUNT);
    WIRE_BOUNDED(wire, request->map_level, LEVEL_COUNT);
    WIRE_BOUNDED(wire, request->per_object, MOST_TASKS + 1);
    wire_check(wire, request->mapping != MAP_PPR || request->per_object > 0);
    wire_bool(wire, &request->spans);
    wire_bool(wire, &request->balances);
    WIRE_BOUNDED(wire, request->overflow, OVERFLOW_COUNT);
    WIRE_BOUNDED(wire, request->ranking, RANK_COUNT);
    WIRE_BOUNDED(wire, request->binding, BIND_COUNT);
    WIRE_BOUNDED(wire, request->bind_level, LEVEL_COUNT);
    WIRE_BOUNDED(wire, request->cpus_per_task, MOST_CORES + 1);
    wire_bool(wire, &request->hwthreads);
    wire_bool(wire, &request->oversubscribes);
    wire_bool(wire, &request->overloads);
    wire_text(wire, &request->cpu_list);
    wire_bool(wire, &request->ordered);
    wire_text(wire, &request->rank_file);
    WIRE_ARRAY(wire, request->pins, request->pin_count);
    for (size_t i = 0; i < request->pin_count; i++) {
        WIRE_BOUNDED(wire, request->pins[i].host, MOST_TASKS);
        wire_text(wire, &request->pins[i].slots);
        wire_check(wire, request->pins[i].slots);
    }
    WIRE_BOUNDED(wire, request->gpus_per_task, MOST_CORES + 1);
}

void request_clear(struct place_request *request)
{
    for (size_t i = 0; i < request->pin_count; i++)
        free(request->pins[i].slots);
    free(request->pins);
    free(request->rank_file);
    free(request->cpu_list);
    *request = (struct place_request){0};
}
