/* The machines that an instance starts with, and how agents get there. */
#pragma once

#include "runtime/base/wire.h"

enum provider {
    PROVIDER_HERE,  /* this machine, as one node */
    PROVIDER_LOCAL, /* several nodes on this machine */
    PROVIDER_SHELL, /* a remote shell for each host: --hosts, PBS and LSF */
    PROVIDER_SLURM,
    PROVIDER_FLUX,
    PROVIDER_STEP, /* the nodes of the Muster batch step that this runs in */
    PROVIDER_COUNT
};

struct allotted_host {
    char *name;
    char *user;    /* for the remote shell, or NULL */
    bool is_local; /* with PROVIDER_SHELL: its agent is started directly */
    int slots;     /* how many tasks a direct launch puts there, or 0 for one on each core */
    int cores;     /* the most that it may offer, where nothing confines its agent; or 0 */
    int part;      /* its broker's rank in Flux, or its component of a heterogeneous Slurm job */
};

#define DEFAULT_REMOTE_SHELL "ssh"

/* Each host becomes the node whose id is its position. */
struct allocation {
    enum provider provider;
    struct allotted_host *hosts;
    size_t host_count;
    struct strings shell; /* with PROVIDER_SHELL, the words before the host's name */
};

/* In a batch step of several nodes, their host names, separated by commas; and in any task, its agent's
 * socket. */
#define HOSTS_VARIABLE "MUSTER_HOSTS"
#define AGENT_VARIABLE "MUSTER_AGENT"

/* Fills a zeroed allocation with the enclosing one, else with this machine. */
int allocation_find(struct allocation *allocation, struct error *error);

/* Whether that would find PROVIDER_STEP. */
bool allocation_is_step(void);

/* This process's index among the nodes of whatever started it, or 0. */
int64_t allocation_own_index(void);

/* Adds a host with only a name. Earlier ones may move. */
struct allotted_host *allocation_add(struct allocation *allocation, const char *name);
/* Drops all but the first `count` hosts. If that leaves only this machine, the provider is PROVIDER_HERE. */
void allocation_keep(struct allocation *allocation, size_t count);

void allocation_transfer(struct wire *wire, struct allocation *allocation);
void allocation_clear(struct allocation *allocation);

/* How long the allocation that this process runs in has left, or 0 if that is unknown or unlimited.
 * With `may_ask` it may block for half a minute, to ask a scheduler that has not said. */
int64_t allocation_time_left_ms(bool may_ask);
