#include "runtime/model/services.h"

#include "runtime/model/allot.h"
#include "runtime/model/liens.h"
#include "runtime/model/search.h"

/* Supposes, or with `times` -1 stops supposing, that a service holds these amounts. */
static void suppose(struct node *node, const struct amounts *amounts, int times)
{
    amounts_add(&node->serving, amounts, times);
    catalog_file(node);
}

static void suppose_choice(const struct step *service, const struct choice *choice, int times)
{
    for (size_t i = 0; i < choice->count; i++) {
        struct amounts amounts = allot_amounts(service, choice->shares[i]);
        suppose(choice->shares[i].node, &amounts, times);
    }
}

static bool is_shut_out(struct step *user)
{
    if (user->ended || user->spec->service)
        return false;
    search_assess(user);
    return user->is_possible && !shape_may_fit(user, VIEW_LASTING);
}

/* `choice` is supposed. Another job's user that is shut out anyway does not count against it. */
static bool spares_users(const struct step *service, const struct choice *choice, const struct step *used)
{
    for (size_t i = 0; i < used->dependant_count; i++) {
        struct step *user = used->dependants[i].step;
        if (!is_shut_out(user))
            continue;
        suppose_choice(service, choice, -1);
        bool is_to_blame = user->job == service->job || !is_shut_out(user);
        suppose_choice(service, choice, 1);
        if (is_to_blame)
            return false;
    }
    return true;
}

bool services_leave_room(const struct step *service, const struct choice *choice)
{
    suppose_choice(service, choice, 1);
    bool leaves_room = spares_users(service, choice, service);
    for (const struct attempt *other = service->job->model->services; other && leaves_room;
         other = other->service_next)
        leaves_room = spares_users(service, choice, other->step);
    suppose_choice(service, choice, -1);
    return leaves_room;
}

bool services_admit(const struct model *model, const struct step *service)
{
    if (!model->serving || service->job->running_services > 0 || service->was_ready)
        return true;
    struct amounts offered = {{0}};
    catalog_count(&model->catalog, &offered);
    struct amounts widest = service->job->widest;
    amounts_add(&offered, &service->job->all_services, -1);
    for (const struct job *job = model->serving; job && amounts_cover(&offered, &widest);
         job = job->serving_next) {
        amounts_add(&offered, &job->all_services, -1);
        amounts_raise(&widest, &job->widest);
    }
    return amounts_cover(&offered, &widest);
}

struct node *services_home(const struct model *model, const struct step *service)
{
    struct node *home = service->port ? model_node(model, service->home_id) : NULL;
    for (size_t i = 0; home && home->state == NODE_UP && i < service->dependant_count; i++)
        if (service->dependants[i].step->running > 0)
            return home;
    return NULL;
}

bool services_are_at_rest(const struct model *model)
{
    if (HASH_COUNT(model->attempts) > model->service_count || model->delayed || model->waiters ||
        model->unreachable > 0)
        return false;
    for (const struct attempt *attempt = model->services; attempt; attempt = attempt->service_next)
        if (!attempt->step->is_ready || attempt->kill_signal || attempt->live_tasks == 0)
            return false;
    return true;
}

/* Supposes that other jobs' services have gone, or with `times` -1 that they are back. */
static void suppose_alone(const struct job *job, int times)
{
    for (const struct attempt *attempt = job->model->services; attempt; attempt = attempt->service_next) {
        const struct step *step = attempt->step;
        if (step->job == job)
            continue;
        claims_take(attempt->claims, attempt->claim_count, false, -times);
        for (const struct part *part = attempt->parts; part < attempt->parts + attempt->part_count; part++)
            if (!part->ended)
                suppose(part->grant.node, &part->grant.amounts, -times);
    }
}

static bool awaits_lien(const struct job *job)
{
    for (const struct step *step = job->queue; step; step = step->next)
        if (liens_delay(step))
            return true;
    return false;
}

/* Whether it would be just as stuck with the instance to itself. */
static bool blocks_itself(const struct job *job)
{
    if (job->all_services.of[RESOURCE_CORES] == 0 || awaits_lien(job))
        return false;
    suppose_alone(job, 1);
    bool is_stuck = true;
    for (struct step *step = job->queue; step && is_stuck; step = step->next) {
        struct search search = {step, VIEW_OFFERED, &job->model->scratch->trial, .is_thorough = true,
                                .accepts = services_leave_room};
        is_stuck = !claims_are_free(step->claims, step->claim_count) || !shape_may_fit(step, VIEW_LASTING) ||
                   (step->spec->service && !search_nodes(&search));
    }
    suppose_alone(job, -1);
    return is_stuck;
}

struct step *services_find_victim(const struct model *model)
{
    for (const struct job *job = model->queue; job; job = job->queue_next)
        if (blocks_itself(job))
            return job->queue;
    /* Otherwise the jobs that hold services block each other, unless one of them waits for something else. */
    const struct job *youngest = NULL;
    for (const struct job *job = model->serving; job; job = job->serving_next) {
        if (!job->queue || awaits_lien(job))
            return NULL;
        youngest = youngest && youngest->turn > job->turn ? youngest : job;
    }
    return youngest ? youngest->queue : NULL;
}
