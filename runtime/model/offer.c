#include "runtime/model/offer.h"

#include <stdlib.h>

#include "runtime/base/units.h"
#include "runtime/model/expand.h"
#include "runtime/topology/quota.h"

/* The job's parameters, such as those from -x, count as inherited. */
static void offer_gpus(struct machine *machine, const struct job_spec *job)
{
    struct strings env = {0};
    strings_extend(&env, job->params.items);
    strings_extend(&env, job->env.items);
    machine_offer_gpus(machine, &env);
    strings_clear(&env);
}

/* What the Muster task that this runs in has reserved, or 0. */
static int64_t enclosing(const char *variable, int64_t most)
{
    const char *text = getenv(variable);
    int64_t amount = 0;
    struct error ignored;
    if (text)
        number_parse(text, 1, most, &amount, &ignored);
    return amount;
}

static int64_t memory_to_offer(const struct offer *offer, bool is_described, const struct job_spec *job)
{
    bool matters = false;
    for (size_t i = 0; i < job->step_count; i++)
        matters |= job->steps[i].memory_bytes > 0;
    if (offer->memory_bytes || !matters)
        return offer->memory_bytes;
    /* A description is for seeing the placement, and its memory is often left at a default. */
    if (is_described)
        return INT64_MAX / 2;
    int64_t reserved = enclosing(MEMORY_VARIABLE, INT64_MAX);
    return reserved ? reserved : quota_memory_bytes();
}

struct machine *offer_machine(const struct offer *offer, const char *topology, const struct job_spec *job,
                              struct error *error)
{
    enum detail detail = job_spec_detail(job);
    struct machine *machine = topology ? machine_describe(topology, error) : machine_discover(detail, error);
    if (!machine)
        return NULL;
    int cores = offer->cores || topology ? offer->cores
                                         : (int)enclosing(task_variable_name(VARIABLE_CORES), MOST_CORES);
    if (cores && cores != machine_core_count(machine))
        machine_offer(machine, cores);
    machine_offer_memory(machine, memory_to_offer(offer, topology, job));
    if (detail == DETAIL_DEVICES)
        offer_gpus(machine, job);
    return machine;
}
