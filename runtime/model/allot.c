#include "runtime/model/allot.h"

#include <stdlib.h>

/* A step on one node, as a problem for placement. */
struct setting {
    struct place_request request;
    struct place_host host;
    struct cohort *cohorts;
    struct problem problem;
};

/* `members` has a set for each resource, or is NULL for all that the node offers. */
static void setting_init(struct setting *setting, const struct step *step, const struct node *node,
                         const struct idset *members)
{
    const struct step_spec *spec = step->spec;
    setting->request = spec->placement;
    setting->request.cpus_per_task = spec->cores;
    setting->host =
        (struct place_host){node->host, node->machine, spec->slots, members ? &members[RESOURCE_CORES] : NULL,
                            members ? &members[RESOURCE_GPUS] : NULL};
    setting->cohorts = xcalloc(spec->program_count, sizeof *setting->cohorts);
    for (size_t i = 0; i < spec->program_count; i++)
        setting->cohorts[i].tasks = spec->programs[i].tasks;
    setting->problem =
        (struct problem){&setting->request, &setting->host, 1, setting->cohorts, spec->program_count};
}

static int place_on(const struct step *step, const struct node *node, const struct idset *members,
                    struct layout *layout, struct error *error)
{
    struct setting setting;
    setting_init(&setting, step, node, members);
    int result = place(&setting.problem, layout, NULL, error);
    free(setting.cohorts);
    return result;
}

static int choose(const struct step *step, const struct node *node, const struct idset *members,
                  struct idset chosen[RESOURCE_COUNT], struct error *error)
{
    struct setting setting;
    setting_init(&setting, step, node, members);
    int result = place_choose(&setting.problem, &chosen[RESOURCE_CORES], &chosen[RESOURCE_GPUS], error);
    free(setting.cohorts);
    return result;
}

static bool can_choose(const struct step *step, const struct node *node, const struct idset *members,
                       struct error *error)
{
    struct idset chosen[RESOURCE_COUNT] = {0};
    int result = choose(step, node, members, chosen, error);
    members_clear(chosen);
    return result == 0;
}

/* A direct launch holds its whole node, so it has no choice to make. */
bool allot_is_particular(const struct step *step)
{
    return !step->job->spec.direct && step->spec->placement.map_level != LEVEL_NODE;
}

int allot_try_idle(const struct step *step, const struct node *node, struct error *error)
{
    const struct place_request *request = &step->spec->placement;
    bool reserves = !step->job->spec.direct;
    if (reserves && request->mapping == MAP_DEFAULT && request->binding == BIND_DEFAULT)
        return step_spec_tasks(step->spec);
    if (reserves && !can_choose(step, node, NULL, error))
        return -1;
    struct layout layout = {0};
    int tasks = place_on(step, node, NULL, &layout, error) < 0 ? -1 : (int)layout.size;
    layout_clear(&layout);
    return tasks;
}

bool allot_fits(const struct step *step, const struct node *node)
{
    struct error ignored;
    return amounts_cover(&node->free, &step->wanted) &&
           (!allot_is_particular(step) || can_choose(step, node, node->free_members, &ignored));
}

void allot_refine(const struct step *step, struct grant *grant)
{
    if (step->job->spec.direct || !(allot_is_particular(step) || step->spec->placement.gpus_per_task))
        return;
    struct error ignored;
    grant_return_members(grant);
    choose(step, grant->node, grant->node->free_members, grant->members, &ignored);
    grant_claim_members(grant);
}

/* Admission and the choice of the grant have shown that this succeeds. */
void step_place(const struct step *step, const struct grant *grant, struct layout *layout)
{
    struct error ignored;
    place_on(step, grant->node, grant->members, layout, &ignored);
}
