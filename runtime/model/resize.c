#include "runtime/model/resize.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/base/units.h"

#define MOST_NAMED_POOLS 1000

int64_t wish_or(struct wish wish, int64_t otherwise)
{
    return wish.is_set ? wish.value : otherwise;
}

struct holding resize_holding(const struct resize *resize, struct holding holding)
{
    return (struct holding){(int)wish_or(resize->cores, holding.cores),
                            wish_or(resize->memory_bytes, holding.memory_bytes),
                            wish_or(resize->memory_limit_bytes, holding.memory_limit_bytes),
                            wish_or(resize->timeout_ms, holding.timeout_ms)};
}

bool resize_is_lasting(const struct resize *resize)
{
    return resize->target == RESIZE_STEPS && idset_is_empty(&resize->indices);
}

static bool is_outside(struct wish wish, int64_t least, int64_t most)
{
    return wish.is_set && (wish.value < least || wish.value > most);
}

static int check_licenses(const struct resize *resize, struct error *error)
{
    if (resize->license_count > MOST_NAMED_POOLS)
        return error_set(error, "name at most %d licences at once", MOST_NAMED_POOLS);
    const struct licenses *all = resize->licenses;
    for (size_t i = 0; i < resize->license_count; i++) {
        if (all[i].count < 0 || all[i].count > INT32_MAX)
            return error_set(error, "give from 0 to %d of the licence %s", INT32_MAX, all[i].name);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(all[earlier].name, all[i].name) == 0)
                return error_set(error, "the licence %s is named twice; give one count", all[i].name);
    }
    return 0;
}

int resize_check(const struct resize *resize, struct error *error)
{
    bool is_node = resize->target == RESIZE_NODE;
    bool concerns_work = resize->memory_limit_bytes.is_set || resize->timeout_ms.is_set ||
                         resize->max_running.is_set || resize->license_count > 0;
    int64_t most_memory = is_node ? MOST_MEMORY : MOST_TASK_MEMORY;
    if (!concerns_work && !resize->cores.is_set && !resize->memory_bytes.is_set)
        return error_set(error, "there is nothing to change; give a value, such as --memory or --cores");
    if (is_node && concerns_work)
        return error_set(error, "a node has only --cores and --memory to change");
    if (is_node && (wish_or(resize->cores, 1) == 0 || wish_or(resize->memory_bytes, 1) == 0))
        return error_set(error, "a node cannot offer nothing; `muster drain` takes it out of use");
    if (resize->max_running.is_set && !resize_is_lasting(resize))
        return error_set(error, "--max-running belongs to a whole step; name one, as JOB/STEP");
    if (resize->target == RESIZE_STEPS && resize->step == NO_STEP && !resize_is_lasting(resize))
        return error_set(error, "indices belong to a step; name one, as JOB/STEP/INDICES");
    if (is_outside(resize->cores, 1, MOST_CORES))
        return error_set(error, "give --cores from 1 to %d", MOST_CORES);
    if (is_outside(resize->memory_bytes, 0, most_memory))
        return error_set(error, "give --memory up to %s", size_format(most_memory).text);
    if (wish_or(resize->memory_limit_bytes, 0) < 0 || wish_or(resize->timeout_ms, 0) < 0 ||
        wish_or(resize->max_running, 0) < 0)
        return error_set(error, "a limit cannot be negative; give 0 for none");
    return check_licenses(resize, error);
}

void resize_copy(struct resize *resize, const struct resize *source)
{
    *resize = *source;
    resize->indices = (struct idset){0};
    idset_copy(&resize->indices, &source->indices);
    resize->licenses = NULL;
    resize->license_count = 0;
    for (size_t i = 0; i < source->license_count; i++)
        *ARRAY_PUSH(resize->licenses, resize->license_count) =
            (struct licenses){xstrdup(source->licenses[i].name), source->licenses[i].count};
}

void resize_transfer(struct wire *wire, struct resize *resize)
{
    wire_int64(wire, &resize->token);
    WIRE_BOUNDED(wire, resize->target, RESIZE_TARGET_COUNT);
    wire_int64(wire, &resize->serial);
    wire_int64(wire, &resize->job);
    wire_int(wire, &resize->step);
    wire_idset(wire, &resize->indices);
    wire_int64(wire, &resize->node);
    struct wish *const wishes[] = {&resize->cores, &resize->memory_bytes, &resize->memory_limit_bytes,
                                   &resize->timeout_ms, &resize->max_running};
    for (size_t i = 0; i < COUNT_OF(wishes); i++) {
        wire_bool(wire, &wishes[i]->is_set);
        wire_int64(wire, &wishes[i]->value);
    }
    licenses_transfer(wire, &resize->licenses, &resize->license_count);
    wire_bool(wire, &resize->waits);
    wire_bool(wire, &resize->forces);
}

void resize_clear(struct resize *resize)
{
    idset_clear(&resize->indices);
    licenses_clear(resize->licenses, resize->license_count);
    *resize = (struct resize){0};
}
