/* The ways of measuring what tasks use. */
#pragma once

/* After the first, from worst to best. */
enum gatherer {
    GATHERER_AUTO,
    GATHERER_RUSAGE,
    GATHERER_PROC,
    GATHERER_CGROUP,
    GATHERER_COUNT
};

#define DEFAULT_SAMPLE_INTERVAL_MS 1000

/* As users write them, and then NULL. */
extern const char *const gatherer_names[GATHERER_COUNT + 1];
