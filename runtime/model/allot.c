#include "runtime/model/allot.h"

#include <stdlib.h>
#include <sys/param.h>

/* A step's share of one node, as a problem for placement. */
struct setting {
    struct place_request request;
    struct place_host host;
    struct cohort cohort;
    struct problem problem;
};

bool allot_is_given(const struct step *step)
{
    return step->spec->layout.size > 0;
}

bool allot_is_particular(const struct step *step)
{
    return !allot_is_given(step) && step->spec->placement.map_level != LEVEL_NODE;
}

struct amounts allot_amounts(const struct step *step, struct share share)
{
    if (allot_is_given(step))
        return share.node->offered;
    struct amounts amounts = {{0}};
    amounts_add(&amounts, &step->per_task, share.tasks);
    return amounts;
}

int allot_room(const struct step *step, const struct amounts *amounts)
{
    int64_t room = step->width;
    for (int i = 0; i < RESOURCE_COUNT; i++)
        if (step->per_task.of[i] > 0)
            room = MIN(room, amounts->of[i] / step->per_task.of[i]);
    return (int)MAX(room, 0);
}

/* `members` has a set for each resource. */
static struct place_host host_of(const struct node *node, const struct idset *members)
{
    return (struct place_host){.name = node->facts.host,
                               .machine = node->facts.machine,
                               .cores = &members[RESOURCE_CORES],
                               .gpus = &members[RESOURCE_GPUS]};
}

static struct place_host first_host_of(const struct part *part)
{
    struct place_host host = host_of(part->grant.node, part->grant.members);
    host.cores = part->seats ? &part->first_cores : host.cores;
    return host;
}

/* For one task that has as much as `times` of the step's. */
static struct place_request request_of(const struct step *step, int cores, int times)
{
    struct place_request request = step->spec->placement;
    request.cpus_per_task = cores * times;
    request.gpus_per_task *= times;
    return request;
}

static void setting_init(struct setting *setting, const struct step *step, int cores, int tasks,
                         struct place_host host)
{
    bool is_batch = step->spec->is_batch;
    setting->request = request_of(step, cores, is_batch ? tasks : 1);
    setting->host = host;
    setting->cohort = (struct cohort){.tasks = is_batch ? 1 : tasks};
    setting->problem = (struct problem){&setting->request, &setting->host, 1, &setting->cohort, 1};
}

static int place_share(const struct step *step, int cores, int tasks, struct place_host host,
                       struct layout *layout, struct error *error)
{
    struct setting setting;
    setting_init(&setting, step, cores, tasks, host);
    return place(&setting.problem, layout, NULL, error);
}

static int choose(const struct step *step, struct share share, const struct idset *members,
                  struct idset chosen[RESOURCE_COUNT], struct error *error)
{
    struct setting setting;
    setting_init(&setting, step, step->upcoming.cores, share.tasks, host_of(share.node, members));
    return place_choose(&setting.problem, &chosen[RESOURCE_CORES], &chosen[RESOURCE_GPUS], error);
}

static bool can_choose(const struct step *step, struct share share, const struct idset *members,
                       struct error *error)
{
    struct idset chosen[RESOURCE_COUNT] = {0};
    int result = choose(step, share, members, chosen, error);
    members_clear(chosen);
    return result == 0;
}

int allot_try_idle(struct step *step, struct share share, struct error *error)
{
    const struct place_request *request = &step->spec->placement;
    if (request->cpu_list || request->rank_file || request->pins)
        return error_set(error, "a list of CPUs or a rank file needs whole nodes, and these are shared: "
                                "leave it out");
    if ((request->mapping == MAP_DEFAULT && request->binding == BIND_DEFAULT) ||
        (step->suited_build == share.node->build && step->suited_tasks == share.tasks))
        return 0;
    struct layout layout = {0};
    const struct idset *all = share.node->offered_members;
    if (!can_choose(step, share, all, error) ||
        place_share(step, step->upcoming.cores, share.tasks, host_of(share.node, all), &layout, error) < 0)
        return -1;
    layout_clear(&layout);
    step->suited_build = share.node->build;
    step->suited_tasks = share.tasks;
    return 0;
}

bool allot_fits(const struct step *step, struct share share)
{
    struct error ignored;
    return !allot_is_particular(step) || can_choose(step, share, share.node->free_members, &ignored);
}

void allot_propose(const struct step *step, struct share share, struct grant *grant)
{
    grant->node = share.node;
    grant->amounts = allot_amounts(step, share);
    grant->serves = step->spec->service;
    struct error ignored;
    if ((allot_is_particular(step) || step->per_task.of[RESOURCE_GPUS]) &&
        choose(step, share, share.node->free_members, grant->members, &ignored) < 0)
        members_clear(grant->members);
}

static void place_batch(const struct step *step, int cores, const struct part *parts, size_t count,
                        struct layout *layout)
{
    for (size_t i = 0; i < count; i++) {
        struct error ignored;
        struct layout own = {0};
        if (place_share(step, cores, parts[i].tasks, first_host_of(&parts[i]), &own, &ignored) < 0)
            continue;
        own.tasks->node = (int)i;
        *ARRAY_PUSH(layout->tasks, layout->size) = *own.tasks;
        layout->oversubscribed |= own.oversubscribed;
        free(own.tasks);
    }
    layout->node_count = (int)count;
}

static void place_world(const struct step *step, int cores, const struct part *parts, size_t count,
                        struct layout *layout)
{
    const struct step_spec *spec = step->spec;
    struct place_host *hosts = xcalloc(count, sizeof *hosts);
    for (size_t i = 0; i < count; i++) {
        hosts[i] = first_host_of(&parts[i]);
        hosts[i].slots = (struct slots){parts[i].tasks, .exact = true};
    }
    struct cohort *cohorts = xcalloc(spec->program_count, sizeof *cohorts);
    for (size_t i = 0; i < spec->program_count; i++)
        cohorts[i].tasks = spec->programs[i].tasks;
    struct place_request request = request_of(step, cores, 1);
    struct error ignored;
    place(&(struct problem){&request, hosts, count, cohorts, spec->program_count}, layout, NULL, &ignored);
    free(cohorts);
    free(hosts);
}

/* The choice of the nodes and of the grants has shown that placement succeeds. */
void allot_place(const struct step *step, int cores, const struct part *parts, size_t count,
                 struct layout *layout)
{
    if (allot_is_given(step)) {
        layout_copy(layout, &step->spec->layout);
        return;
    }
    (step->spec->is_batch ? place_batch : place_world)(step, cores, parts, count, layout);
    if (count > 1)
        allot_name_nodes(parts, count, layout);
}

void allot_name_nodes(const struct part *parts, size_t count, struct layout *layout)
{
    layout->nodes = xcalloc(count, sizeof *layout->nodes);
    for (size_t i = 0; i < count; i++)
        layout->nodes[i] =
            (struct placed_node){parts[i].grant.node->id, xstrdup(parts[i].grant.node->facts.host)};
}
