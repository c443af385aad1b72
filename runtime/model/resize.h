/* A request to change what running work holds, or what a node offers. */
#pragma once

#include "runtime/model/spec.h"

enum resize_target {
    RESIZE_ATTEMPT, /* serial */
    RESIZE_STEPS,   /* job, step (NO_STEP for all), indices (empty for all, and for later attempts too) */
    RESIZE_NODE,    /* node */
    RESIZE_TARGET_COUNT
};

/* A zeroed one changes nothing. */
struct wish {
    bool is_set;
    int64_t value;
};

struct resize {
    int64_t token; /* the caller's name for it, unlike that of any other that is still to be answered */
    enum resize_target target;
    int64_t serial;
    int64_t job;
    int step;
    struct idset indices;
    int64_t node;

    /* Absolute, and for each task unless the target is a node. But for cores, 0 is none. */
    struct wish cores;
    struct wish memory_bytes;
    struct wish memory_limit_bytes;
    struct wish timeout_ms;
    struct wish max_running;
    struct licenses *licenses; /* for each index; those that it does not name stay as they are */
    size_t license_count;

    bool waits;
    bool forces;
};

enum resize_result {
    RESIZE_GRANTED,
    RESIZE_QUEUED,
    RESIZE_REFUSED
};

int64_t wish_or(struct wish wish, int64_t otherwise);
struct holding resize_holding(const struct resize *resize, struct holding holding);
/* Whether it concerns steps themselves, and not only attempts that run now. */
bool resize_is_lasting(const struct resize *resize);
/* Refuses values that are out of range, or that its kind of target does not have. */
int resize_check(const struct resize *resize, struct error *error);

/* `resize` is zeroed. */
void resize_copy(struct resize *resize, const struct resize *source);
void resize_transfer(struct wire *wire, struct resize *resize);
void resize_clear(struct resize *resize);
