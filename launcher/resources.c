#include "launcher/resources.h"

#include <stddef.h>

#include "runtime/base/units.h"

static int set_node_cores(void *field, char *const *values, struct error *error)
{
    int64_t cores;
    if (number_parse(values[0], 1, MOST_CORES, &cores, error) < 0)
        return -1;
    *(int *)field = (int)cores;
    return 0;
}

static int set_node_memory(void *field, char *const *values, struct error *error)
{
    if (size_parse(values[0], field, error) < 0)
        return -1;
    return *(int64_t *)field > 0 ? 0 : error_set(error, "a node must offer more than nothing");
}

const struct option_spec resource_option_table[] = {
    {"--node-cores", "N", "Offer N cores; with more than exist, tasks are not bound", set_node_cores,
     offsetof(struct resource_options, offer.cores)},
    {"--node-memory", "SIZE", "Offer this much memory to steps that reserve it", set_node_memory,
     offsetof(struct resource_options, offer.memory_bytes)},
    {0},
};

const struct option_spec topology_option_table[] = {
    {"--topology", "FILE_OR_STRING", "Place on this hwloc XML file or synthetic description", option_text,
     offsetof(struct resource_options, topology)},
    {0},
};

struct machine *resources_machine(const struct resource_options *options, const struct job_spec *job)
{
    struct error error;
    struct machine *machine = offer_machine(&options->offer, options->topology, job, &error);
    if (!machine)
        say("%s", error.text);
    return machine;
}
