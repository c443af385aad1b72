/* An instance's settings, checked. workflows/config.h reads and changes them. */
#pragma once

#include "runtime/model/gatherer.h"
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
    enum gatherer gatherer;
    int64_t sample_interval_ms;
};

enum burst_provider {
    BURST_SLURM,
    BURST_FLUX,
    BURST_SSH,
    BURST_KUBERNETES,
    BURST_COMMAND,
    BURST_PROVIDER_COUNT
};

/* A Kubernetes pod that is one node. Each list holds NAME=VALUE. */
struct pod_settings {
    char *image;
    char *namespace;       /* NULL for kubectl's */
    char *service_account; /* NULL for the namespace's */
    struct strings resources;
    struct strings node_selector;
    struct strings volumes; /* a claim, and where it is mounted */
};

/* A source of more nodes. What belongs to another provider is empty. */
struct burst_settings {
    char *name; /* also its nodes' group */
    enum burst_provider provider;
    int nodes;      /* of each request */
    int64_t offset; /* or -1 */
    int max_nodes;  /* 0 if not set: automatic requests stop at `nodes`, and others have no limit */
    bool is_auto;
    int64_t idle_ms; /* 0 for never */

    char *program;               /* `muster` as the nodes know it; NULL for the provider's default */
    struct strings args;         /* for sbatch, flux submit or kubectl */
    struct strings join_args;    /* for `muster join` */
    struct strings hosts;        /* ssh: one for each node */
    struct strings remote_shell; /* ssh: empty for the default */
    struct pod_settings pod;
    struct strings start, stop, check; /* command; `check` may be empty */
};

struct settings {
    struct strings layers; /* what they were read from, for the workflow reader; nothing else looks inside */
    enum auth auth;
    char *munge_socket; /* NULL for the system's */
    struct timing timing;
    struct licenses *pools;
    size_t pool_count;
    struct burst_settings *bursts;
    size_t burst_count;
};

#define DEFAULT_TIMING                                \
    ((struct timing){.node_timeout_ms = 30000,        \
                     .controller_timeout_ms = 600000, \
                     .fan_out = 32,                   \
                     .sample_interval_ms = DEFAULT_SAMPLE_INTERVAL_MS})

void timing_transfer(struct wire *wire, struct timing *timing);
void settings_transfer(struct wire *wire, struct settings *settings);
void settings_clear(struct settings *settings);
/* NULL if there is none of that name. */
const struct burst_settings *settings_find_burst(const struct settings *settings, const char *name);

const char *burst_provider_name(enum burst_provider provider);
void burst_settings_transfer(struct wire *wire, struct burst_settings *burst);
/* `copy` must be empty. */
void burst_settings_copy(struct burst_settings *copy, const struct burst_settings *burst);
void burst_settings_clear(struct burst_settings *burst);
