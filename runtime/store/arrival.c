#include "runtime/store/arrival.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "runtime/link/history_wire.h"
#include "runtime/store/folder.h"
#include "runtime/store/owner.h"

/* Leaves the tenant with the generation if it is held, and else with none. */
static enum owner_tie find_tie(const struct tenants *tenants, struct tenant *tenant, int64_t *generation)
{
    enum owner_tie tie = owner_find_tie(tenant->folder, tenants->tenancy->address, generation);
    tenant->generation = tie == TIE_HELD ? *generation : 0;
    return tie;
}

static int take(const struct tenants *tenants, struct tenant *tenant, int64_t previous, struct error *error)
{
    const struct tenancy *tenancy = tenants->tenancy;
    if (tenant->generation == 0) {
        int64_t generation =
            tenancy->generation > 0
                ? owner_take_for_instance(tenant->folder, previous, tenancy->address, error)
                : owner_take(tenant->folder, previous, tenancy->address, tenancy->keeper, error);
        if (generation < 0)
            return -1;
        tenant->generation = generation;
    }
    return tenancy->contact ? state_write_secret(tenant->folder, CONTACT_FILE, tenancy->contact, error) : 0;
}

static int refuse(struct tenants *tenants, struct tenant *tenant)
{
    struct error ignored;
    if (tenant_give_up(tenants, tenant, &ignored) < 0)
        tenant_forget(tenants, tenant);
    return -1;
}

static int read_past(struct tenants *tenants, struct tenant *tenant, struct message *answer,
                     struct error *error)
{
    struct store *store = tenant_open(tenants, tenant);
    struct history history = {0};
    struct job_status status = {.id = tenant->job};
    store_read_history(store, &history, &status);
    answer->number = store_run(store) + 1;
    struct wire wire = wire_writer(&answer->tail);
    history_transfer(&wire, &history);
    job_status_transfer(&wire, &status);
    history_clear(&history);
    job_status_clear(&status);
    return tenant_check(tenants, tenant, error);
}

static int check_resumable(const char *state, int64_t job, struct error *error)
{
    if (!state_has_job(state, job, NULL))
        return error_set(error, "there is no job %" PRId64 " in %s: muster status lists the jobs", job,
                         state);
    char *folder = state_job_folder(state, job);
    int result = state_refuse_direct(folder, error);
    free(folder);
    return result;
}

int arrival_claim(struct tenants *tenants, const struct message *request, struct message *answer,
                  struct error *error)
{
    const char *state = tenants->tenancy->state;
    if (state_check(state, request->job == 0, error) < 0)
        return -1;
    if (request->job == 0) {
        answer->job = state_claim_job(state, error);
        answer->number = 1;
        return answer->job < 0 ? -1 : 0;
    }
    if (check_resumable(state, request->job, error) < 0)
        return -1;
    struct tenant *tenant = tenant_get(tenants, request->job);
    if (tenant_commit(tenants, tenant, error) < 0)
        return -1;
    int64_t generation;
    if (find_tie(tenants, tenant, &generation) != TIE_HELD)
        tenant_stop(tenants, tenant);
    if (take(tenants, tenant, request->value, error) < 0 || read_past(tenants, tenant, answer, error) < 0)
        return tenant->is_recording ? -1 : refuse(tenants, tenant);
    tenant->is_claimed = true;
    return 0;
}

static int write_beginning(struct tenants *tenants, struct tenant *tenant, struct error *error)
{
    tenant_open(tenants, tenant);
    return tenant_check(tenants, tenant, error);
}

/* The key comes last, so a job that has one has everything else, but for a direct launch's store. */
static int begin_first(struct tenants *tenants, struct tenant *tenant, const char *stall, struct error *error)
{
    const char *state = tenants->tenancy->state;
    const struct beginning *beginning = tenant->beginning;
    bool is_direct = beginning->is_direct;
    bool is_sole = beginning->is_sole;
    char *key = is_direct ? state_direct_key(beginning->status.name) : xstrdup(beginning->key);
    bool is_repeat = state_has_job(state, tenant->job, key);
    tenant->is_direct = is_direct;
    tenants->has_new_id |= !is_direct;
    /* Not even the folder of a direct launch need have reached the disk. */
    if (is_direct && !is_repeat && tenant->generation == 0)
        mkdir(tenant->folder, 0700);
    bool failed = false;
    if (!is_repeat)
        failed = (stall ? error_set(error, "%s", stall) : take(tenants, tenant, 0, error)) < 0 ||
                 (!is_direct && write_beginning(tenants, tenant, error) < 0) ||
                 state_publish_job(state, tenant->job, key, error) < 0;
    else if (tenant->generation == 0)
        failed = take(tenants, tenant, 0, error) < 0;
    failed = failed || (is_sole && state_elect_job(state, tenant->job, key, error) < 0);
    free(key);
    if (failed && !is_repeat && tenant->generation > 0) {
        tenant_stop(tenants, tenant);
        state_withdraw_job(tenant->folder);
    }
    return failed ? -1 : 0;
}

/* Returns 1 if a run has begun in a store that is not the instance's now, 0 if it has not, or -1. */
static int has_begun(const struct tenant *tenant, struct error *error)
{
    if (tenant->run == 1)
        return 1;
    struct store *store = store_open(tenant->folder, STORE_READ, error);
    int result = store ? store_run(store) >= tenant->run : -1;
    store_close(store);
    return result;
}

/* Returns 1 if the run is over, so that this and what follows it are repeats. */
static int begin(struct tenants *tenants, struct tenant *tenant, const char *stall, struct error *error)
{
    int64_t generation;
    enum owner_tie tie = find_tie(tenants, tenant, &generation);
    if (tie == TIE_RELEASED) {
        /* The repeated end of one run gives up the claim that was made for the next. */
        int begun = has_begun(tenant, error);
        if (begun != 0)
            return begun;
        if (take(tenants, tenant, generation, error) < 0)
            return -1;
    } else if (tie == TIE_LOST && store_ended_run(tenant->folder) == tenant->run) {
        return 1;
    } else if (tie == TIE_LOST || (tie == TIE_NONE && tenant->run > 1)) {
        owner_explain_loss(tenant->folder, error);
        tenant_fail(tenants, tenant, error->text);
        return -1;
    }
    if (tenant->run == 1)
        return begin_first(tenants, tenant, stall, error);
    /* Under an earlier controller it may have begun, and then no passing trouble must refuse it. */
    if (!tenant->is_claimed)
        return 0;
    return stall ? error_set(error, "%s", stall) : write_beginning(tenants, tenant, error);
}

int arrival_begin(struct tenants *tenants, const struct message *request, const char *stall,
                  struct error *error)
{
    struct tenant *tenant = tenant_get(tenants, request->job);
    if (tenant->is_ending)
        return error_set(error, "%s", stall ? stall : "the job is ending");
    if (tenant->is_recording && tenant->run == request->number)
        return 0;
    if (tenant->is_recording && tenant->run > 0)
        tenant_stop(tenants, tenant);
    tenant->run = request->number;
    tenant->can_be_remade = tenant->run == 1;
    struct beginning *beginning = tenant->beginning = xcalloc(1, sizeof *beginning);
    struct wire wire = message_reader(request);
    beginning_transfer(&wire, beginning);
    bool is_whole = wire_finish(&wire) && beginning->status.name && tenant->run > 0 &&
                    (tenant->run > 1 || beginning->key || beginning->is_direct);
    int result = is_whole ? begin(tenants, tenant, stall, error)
                          : error_set(error, "the store cannot read the job's description");
    tenant->is_claimed = false;
    if (result < 0)
        return refuse(tenants, tenant);
    if (result > 0) {
        tenant_stop(tenants, tenant);
    } else {
        tenant->is_recording = true;
        tenant_mark_changed(tenants, tenant);
    }
    return 0;
}

void arrival_adopt(struct tenants *tenants, int64_t job, int64_t run)
{
    if (tenant_find(tenants, job))
        return;
    struct tenant *tenant = tenant_get(tenants, job);
    int64_t generation;
    enum owner_tie tie = find_tie(tenants, tenant, &generation);
    tenant->run = run;
    tenant->is_recording = tie == TIE_HELD;
    if (tie == TIE_HELD || tie == TIE_RELEASED || (run > 0 && store_ended_run(tenant->folder) == run))
        return;
    struct error why;
    owner_explain_loss(tenant->folder, &why);
    tenant_fail(tenants, tenant, why.text);
}

struct tenant *arrival_find_ending(struct tenants *tenants, int64_t job)
{
    struct tenant *tenant = tenant_find(tenants, job);
    if (!tenant) {
        int64_t generation;
        tenant = tenant_get(tenants, job);
        find_tie(tenants, tenant, &generation);
    }
    tenant->is_ending = true;
    return tenant;
}
