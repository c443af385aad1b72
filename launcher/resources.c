#include "launcher/resources.h"

#include <stddef.h>

#include "runtime/base/units.h"
#include "runtime/model/spec.h"

static int set_node_cores(void *field, char *const *values, struct error *error)
{
    int64_t cores;
    if (number_parse(values[0], 1, MOST_CORES, &cores, error) < 0)
        return -1;
    *(int *)field = (int)cores;
    return 0;
}

const struct option_spec resource_option_table[] = {
    {"--node-cores", "N", "Offer N cores; with more than exist, tasks are not bound", set_node_cores,
     offsetof(struct resource_options, node_cores)},
    {0},
};

const struct option_spec topology_option_table[] = {
    {"--topology", "FILE_OR_STRING", "Place on this hwloc XML file or synthetic description", option_text,
     offsetof(struct resource_options, topology)},
    {0},
};

struct machine *resources_machine(const struct resource_options *options, struct error *error)
{
    struct machine *machine =
        options->topology ? machine_describe(options->topology, error) : machine_discover(error);
    if (machine && options->node_cores)
        machine_offer(machine, options->node_cores);
    return machine;
}
