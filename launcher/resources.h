/* Which resources a command uses. */
#pragma once

#include "launcher/hosts.h"
#include "launcher/options.h"
#include "runtime/model/offer.h"
#include "runtime/providers/allocation.h"

/* Each is 0 or NULL unless it was given. */
struct resource_options {
    struct offer offer;
    const char *topology;
    const char *hosts;
    const char *host_file;
    const char *remote_shell;
    const char *listen;
    int local_nodes;
};

/* Each sets a struct resource_options. */
extern const struct option_spec resource_option_table[]; /* the node options, --remote-shell and --listen */
extern const struct option_spec host_option_table[];     /* a direct launch has its own spellings of these */
extern const struct option_spec node_option_table[];     /* --node-cores, --node-memory and --local-nodes */
extern const struct option_spec topology_option_table[]; /* for commands that run nothing */

bool resources_are_given(const struct resource_options *options);

/* Fills a zeroed allocation, which the caller clears even on failure: with the hosts that the options name,
 * else local nodes, else the enclosing allocation, else this machine. */
int resources_allocation(const struct resource_options *options, struct allocation *allocation,
                         struct error *error);

/* Likewise, with the first `count` of `hosts`, in their order, and no slots. */
int resources_reach(const struct resource_options *options, const struct hosts *hosts, size_t count,
                    struct allocation *allocation, struct error *error);
/* Refuses options that cannot go together. `names_hosts` says that hosts are named, in whatever way. */
int resources_refuse_conflicts(const struct resource_options *options, bool names_hosts, struct error *error);

/* The machine, in as much detail as the job needs. Says why if it returns NULL. */
struct machine *resources_machine(const struct resource_options *options, const struct job_spec *job);
/* The same for the node at `position`, which differs from the first only with --local-nodes. */
struct machine *resources_node_machine(const struct resource_options *options, const struct job_spec *job,
                                       int position);
