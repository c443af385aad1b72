/* The names that an attempt's tasks have published, and the lookups that wait for one. */
#pragma once

#include <event2/event.h>

#include "runtime/base/wire.h"

#define NAMES_WAIT_FOR_EVER (-1)

struct names;

struct name_request {
    struct strings keys;
    struct strings values; /* to publish: one for each key */
    bool read_once;        /* to publish: a lookup removes them, and others of the same key queue behind */
    int64_t wait_ms;       /* to look up: 0 to answer at once, or NAMES_WAIT_FOR_EVER */
};

void name_request_transfer(struct wire *wire, struct name_request *request);
void name_request_clear(struct name_request *request);

enum name_result {
    NAME_OK,
    NAME_MISSING,
    NAME_TAKEN,
    NAME_TIMED_OUT,
    NAME_OVER_LIMIT,
    NAME_RESULT_COUNT
};

/* Who hears a lookup's result. `values` has one for each key that was found. */
struct name_asker {
    void (*answer)(const struct name_asker *asker, enum name_result result, struct strings *values);
    void *context;
    int64_t ticket;
    int node;
};

struct names *names_create(struct event_base *base);
/* Lookups that still wait get no answer. Takes NULL. */
void names_destroy(struct names *names);

/* Publishes all or none. */
enum name_result names_publish(struct names *names, const struct name_request *request);
enum name_result names_unpublish(struct names *names, const struct name_request *request);
/* Answers once, perhaps before it returns. One that waits does so until every key is there. */
void names_look_up(struct names *names, const struct name_request *request, struct name_asker asker);
