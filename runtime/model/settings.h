/* An instance's settings, checked. workflows/config.h reads and changes them. */
#pragma once

#include "runtime/model/spec.h"

enum auth {
    AUTH_ANY,
    AUTH_MUNGE,
    AUTH_KEY,
    AUTH_COUNT
};

/* What every node is told. */
struct timing {
    int64_t node_timeout_ms;
    int64_t controller_timeout_ms;
    int fan_out;
};

struct settings {
    struct strings layers; /* what they were read from, for the workflow reader; nothing else looks inside */
    enum auth auth;
    char *munge_socket; /* NULL for the system's */
    struct timing timing;
    struct licenses *pools;
    size_t pool_count;
};

#define DEFAULT_TIMING \
    ((struct timing){.node_timeout_ms = 30000, .controller_timeout_ms = 600000, .fan_out = 32})

void timing_transfer(struct wire *wire, struct timing *timing);
void settings_transfer(struct wire *wire, struct settings *settings);
void settings_clear(struct settings *settings);
