#include "runtime/model/offer.h"

#include <stdlib.h>
#include <unistd.h>

#include "runtime/base/units.h"
#include "runtime/model/expand.h"
#include "runtime/topology/quota.h"

/* The job's parameters, such as those from -x, count as inherited. */
void offer_suit(struct offer *offer, const struct job_spec *job)
{
    offer->detail = job ? job_spec_detail(job) : DETAIL_DEVICES;
    offer->counts_memory = !job || !job->direct;
    strings_clear(&offer->env);
    if (job && offer->detail == DETAIL_DEVICES)
        strings_extend(&offer->env, job->params.items);
}

void offer_transfer(struct wire *wire, struct offer *offer)
{
    WIRE_BOUNDED(wire, offer->cores, MOST_CORES + 1);
    WIRE_BOUNDED(wire, offer->memory_bytes, INT64_MAX);
    WIRE_BOUNDED(wire, offer->detail, DETAIL_DEVICES + 1);
    wire_bool(wire, &offer->counts_memory);
    wire_strings(wire, &offer->env);
    WIRE_BOUNDED(wire, offer->local_count, MOST_TASKS + 1);
    WIRE_BOUNDED(wire, offer->local_index, offer->local_count ? offer->local_count : 1);
}

void offer_clear(struct offer *offer)
{
    strings_clear(&offer->env);
    *offer = (struct offer){0};
}

static void offer_gpus(const struct offer *offer, struct machine *machine)
{
    struct strings env = {0};
    strings_extend(&env, offer->env.items);
    strings_extend(&env, environ);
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

static int64_t memory_to_offer(const struct offer *offer, bool is_described)
{
    if (offer->memory_bytes || !offer->counts_memory)
        return offer->memory_bytes;
    /* A description is for seeing the placement, and its memory is often left at a default. */
    if (is_described)
        return INT64_MAX / 2;
    int64_t reserved = enclosing(MEMORY_VARIABLE, INT64_MAX);
    return (reserved ? reserved : quota_memory_bytes()) / (offer->local_count ? offer->local_count : 1);
}

static void offer_cores(const struct offer *offer, struct machine *machine, bool is_described)
{
    int all = is_described ? 0 : (int)enclosing(task_variable_name(VARIABLE_CORES), MOST_CORES);
    all = all ? all : machine_core_count(machine);
    int cores = offer->cores                                   ? offer->cores
                : offer->most_cores && offer->most_cores < all ? offer->most_cores
                                                               : all;
    if (offer->local_count > 1 && (int64_t)offer->local_count * cores > all)
        machine_offer_unbound(machine, cores);
    else if (offer->local_count > 1 || cores != machine_core_count(machine))
        machine_offer_part(machine, offer->local_index * cores, cores);
}

struct machine *offer_machine(const struct offer *offer, const char *topology, struct error *error)
{
    bool has_gpus = offer->detail == DETAIL_DEVICES && offer->local_index == 0;
    enum detail detail = offer->detail == DETAIL_DEVICES && !has_gpus ? DETAIL_OBJECTS : offer->detail;
    struct machine *machine = topology ? machine_describe(topology, error) : machine_discover(detail, error);
    if (!machine)
        return NULL;
    offer_cores(offer, machine, topology);
    machine_offer_memory(machine, memory_to_offer(offer, topology));
    if (has_gpus)
        offer_gpus(offer, machine);
    return machine;
}
