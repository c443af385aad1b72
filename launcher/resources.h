/* Which resources a command uses. */
#pragma once

#include "launcher/options.h"
#include "runtime/model/offer.h"

struct resource_options {
    struct offer offer;
    const char *topology; /* NULL for this machine's */
};

/* Both set a struct resource_options; the second is for commands that run nothing. */
extern const struct option_spec resource_option_table[];
extern const struct option_spec topology_option_table[];

/* The machine, in as much detail as the job needs. Says why if it returns NULL. */
struct machine *resources_machine(const struct resource_options *options, const struct job_spec *job);
