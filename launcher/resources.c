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

/* The job's parameters, such as those from -x, count as inherited. */
static void offer_gpus(struct machine *machine, const struct job_spec *job)
{
    struct strings env = {0};
    strings_extend(&env, job->params.items);
    strings_extend(&env, job->env.items);
    machine_offer_gpus(machine, &env);
    strings_clear(&env);
}

struct machine *resources_machine(const struct resource_options *options, const struct job_spec *job)
{
    struct error error;
    enum detail detail = job_spec_detail(job);
    struct machine *machine =
        options->topology ? machine_describe(options->topology, &error) : machine_discover(detail, &error);
    if (!machine) {
        say("%s", error.text);
        return NULL;
    }
    if (options->node_cores)
        machine_offer(machine, options->node_cores);
    if (detail == DETAIL_DEVICES)
        offer_gpus(machine, job);
    return machine;
}
