#include "runtime/wireup/size_request.h"

void size_request_transfer(struct wire *wire, struct size_request *request)
{
    WIRE_BOUNDED(wire, request->sense, SIZE_SENSE_COUNT);
    resize_transfer(wire, &request->resize);
}

int size_request_resolve(struct size_request *request, struct holding held, struct error *error)
{
    struct resize *resize = &request->resize;
    const struct {
        const char *name;
        struct wish *wish;
        int64_t held;
        int64_t least;
    } amounts[] = {{"cores", &resize->cores, held.cores, 1},
                   {"memory", &resize->memory_bytes, held.memory_bytes, 0},
                   {"memory limit", &resize->memory_limit_bytes, held.memory_limit_bytes, 1},
                   {"time", &resize->timeout_ms, held.timeout_ms, 1}};
    for (size_t i = 0; request->sense != SIZE_EXACTLY && i < COUNT_OF(amounts); i++) {
        int64_t *value = &amounts[i].wish->value, now = amounts[i].held;
        if (!amounts[i].wish->is_set)
            continue;
        if (*value < 0 || *value > INT64_MAX - now)
            return error_set(error, "the change of its %s is out of range; ask for less", amounts[i].name);
        if (request->sense == SIZE_LESS && now - *value < amounts[i].least)
            return error_set(error, "it cannot give up that much of its %s; release less", amounts[i].name);
        if (now < amounts[i].least)
            *value = 0;
        else
            *value = request->sense == SIZE_MORE ? now + *value : now - *value;
    }
    request->sense = SIZE_EXACTLY;
    return resize_check(resize, error);
}
