#include "runtime/store/tenant.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/base/system.h"
#include "runtime/store/folder.h"
#include "runtime/store/owner.h"

/* Each has three descriptors, and up to 2 MB of cache. */
#define MOST_OPEN 32

struct tenant *tenant_find(struct tenants *tenants, int64_t job)
{
    struct tenant *tenant;
    HASH_FIND(hh, tenants->by_job, &job, sizeof job, tenant);
    return tenant;
}

struct tenant *tenant_get(struct tenants *tenants, int64_t job)
{
    struct tenant *tenant = tenant_find(tenants, job);
    if (tenant)
        return tenant;
    tenant = xcalloc(1, sizeof *tenant);
    tenant->job = job;
    tenant->folder = state_job_folder(tenants->tenancy->state, job);
    HASH_ADD(hh, tenants->by_job, job, sizeof job, tenant);
    return tenant;
}

static void close_store(struct tenants *tenants, struct tenant *tenant)
{
    if (!tenant->store)
        return;
    store_close(tenant->store);
    tenant->store = NULL;
    DL_DELETE2(tenants->open, tenant, prev_open, next_open);
    tenants->open_count--;
}

static void drop_beginning(struct tenant *tenant)
{
    if (tenant->beginning)
        beginning_clear(tenant->beginning);
    free(tenant->beginning);
    tenant->beginning = NULL;
}

static void drop_records(struct tenants *tenants, struct tenant *tenant)
{
    for (size_t i = 0; i < tenant->record_count; i++)
        buffer_clear(&tenant->records[i].tail);
    free(tenant->records);
    tenant->records = NULL;
    tenant->record_count = 0;
    if (tenant->is_changed)
        DL_DELETE2(tenants->changed, tenant, prev_changed, next_changed);
    tenant->is_changed = false;
}

void tenant_stop(struct tenants *tenants, struct tenant *tenant)
{
    close_store(tenants, tenant);
    drop_beginning(tenant);
    drop_records(tenants, tenant);
    tenant->is_recording = false;
}

void tenant_fail(struct tenants *tenants, struct tenant *tenant, const char *why)
{
    struct message message = {.type = RECORD_FAILED, .job = tenant->job};
    buffer_append_text(&message.tail, why);
    link_send(tenants->link, &message);
    tenant_stop(tenants, tenant);
}

void tenant_forget(struct tenants *tenants, struct tenant *tenant)
{
    tenant_stop(tenants, tenant);
    HASH_DEL(tenants->by_job, tenant);
    free(tenant->folder);
    free(tenant);
}

void tenant_mark_changed(struct tenants *tenants, struct tenant *tenant)
{
    if (!tenant->is_changed)
        DL_APPEND2(tenants->changed, tenant, prev_changed, next_changed);
    tenant->is_changed = true;
}

void tenant_add(struct tenants *tenants, struct message *record)
{
    struct tenant *tenant = tenant_find(tenants, record->job);
    if (tenant && tenant->is_recording && !tenant->is_ending) {
        *ARRAY_PUSH(tenant->records, tenant->record_count) = *record;
        record->tail = (struct buffer){0};
        tenant_mark_changed(tenants, tenant);
    }
    buffer_clear(&record->tail);
}

struct store *tenant_open(struct tenants *tenants, struct tenant *tenant)
{
    if (tenant->store) {
        DL_DELETE2(tenants->open, tenant, prev_open, next_open);
    } else {
        if (tenants->open_count == MOST_OPEN)
            close_store(tenants, tenants->open);
        bool is_new = tenant->beginning && tenant->run == 1;
        tenant->store = store_connect(tenant->folder, is_new ? STORE_CREATE : STORE_WRITE);
        if (is_new && store_discard_remains(tenant->store)) {
            store_close(tenant->store);
            tenant->store = store_connect(tenant->folder, STORE_CREATE);
        }
        tenants->open_count++;
    }
    DL_APPEND2(tenants->open, tenant, prev_open, next_open);
    tenant->was_used = true;
    if (tenant->beginning && store_run(tenant->store) < tenant->run)
        store_begin_run(tenant->store, tenant->run, tenant->beginning);
    if (!store_failure(tenant->store))
        drop_beginning(tenant);
    return tenant->store;
}

int tenant_check(struct tenants *tenants, struct tenant *tenant, struct error *error)
{
    const char *failure = store_failure(tenant->store);
    if (!failure)
        return 0;
    error_format(error, "%s", failure);
    close_store(tenants, tenant);
    tenant->is_synced = false;
    return -1;
}

/* Its folder has been removed, or has another owner. */
static void lose(struct tenants *tenants, struct tenant *tenant, const char *why)
{
    tenant->generation = 0;
    if (tenant->is_recording && (tenant->run == 0 || store_ended_run(tenant->folder) != tenant->run))
        tenant_fail(tenants, tenant, why);
    else
        tenant_stop(tenants, tenant);
}

static bool keeps_journal(const struct tenants *tenants)
{
    return tenants->tenancy->generation > 0 && tenants->tenancy->journal_fds;
}

/* A direct launch has no result to keep. Until a new workflow has one, the journal's copy can make its store
 * again, and tenants_sync_all() comes before that forgets how. */
static bool needs_disk(const struct tenants *tenants, const struct tenant *tenant)
{
    if (tenant->is_synced || !tenant->can_be_remade || !(tenant->is_direct || keeps_journal(tenants)))
        return true;
    for (size_t i = 0; i < tenant->record_count; i++) {
        const struct message *record = &tenant->records[i];
        bool is_start =
            record->type == RECORD_NODE || (record->type == RECORD_ATTEMPT && record->rank == STATE_RUNNING);
        if (tenant->is_direct ? record->type == RECORD_OUTPUT : !is_start)
            return true;
    }
    return false;
}

int tenant_commit(struct tenants *tenants, struct tenant *tenant, struct error *error)
{
    struct error why;
    if (!tenant->is_changed)
        return 0;
    if (owner_check(tenant->folder, tenant->generation, &why) < 0) {
        lose(tenants, tenant, why.text);
        return 0;
    }
    struct store *store = tenant_open(tenants, tenant);
    if (!store_failure(store) && tenant->run > 0 && store_run(store) > tenant->run) {
        /* These are repeats from an earlier run, and the ownership is the later one's. */
        tenant->generation = 0;
        tenant_stop(tenants, tenant);
        return 0;
    }
    bool waits = needs_disk(tenants, tenant);
    if (waits && !tenant->is_synced)
        store_sync_files(store);
    store_commit(store, tenant->records, tenant->record_count, waits);
    bool is_lost = store_is_lost(store);
    if (tenant_check(tenants, tenant, &why) == 0) {
        tenant->is_synced = waits;
        drop_records(tenants, tenant);
    } else if (is_lost) {
        tenant_fail(tenants, tenant, why.text);
    } else {
        return error_set(error, "%s", why.text);
    }
    return 0;
}

/* A missing file is found, and told of, at the job's next commit. */
int tenants_sync_all(struct tenants *tenants, struct error *error)
{
    for (struct tenant *tenant = tenants->by_job; tenant && keeps_journal(tenants);
         tenant = tenant->hh.next) {
        if (!tenant->is_recording || tenant->is_synced)
            continue;
        tenant->is_synced = store_sync_folder(tenant->folder) == 0;
        if (!tenant->is_synced && errno != ENOENT)
            return state_write_error(tenant->folder, error);
    }
    return 0;
}

int tenants_sync_ids(struct tenants *tenants, struct error *error)
{
    const char *state = tenants->tenancy->state;
    if (tenants->has_new_id && keeps_journal(tenants) && state_sync(state, "jobs") < 0 && errno != ENOENT)
        return state_write_error(state, error);
    tenants->has_new_id = false;
    return 0;
}

int tenant_give_up(struct tenants *tenants, struct tenant *tenant, struct error *error)
{
    struct error ignored;
    tenant_stop(tenants, tenant);
    if (tenant->generation > 0 && owner_check(tenant->folder, tenant->generation, &ignored) == 0) {
        char *contact = path_join(tenant->folder, CONTACT_FILE);
        unlink(contact);
        free(contact);
        /* A private instance that cannot say so is soon found to have died instead. */
        if (owner_release(tenant->folder, tenant->generation) < 0 && tenants->tenancy->generation > 0)
            return state_write_error(tenant->folder, error);
    }
    tenant_forget(tenants, tenant);
    return 0;
}

void tenants_beat(struct tenants *tenants)
{
    struct tenant *tenant;
    struct tenant *next;
    struct error why;
    for (tenant = tenants->by_job; tenant && tenants->tenancy->generation == 0; tenant = tenant->hh.next)
        if (tenant->generation > 0 && owner_beat(tenant->folder, tenant->generation, &why) < 0)
            lose(tenants, tenant, why.text);
    DL_FOREACH_SAFE2 (tenants->open, tenant, next, next_open) {
        if (!tenant->was_used)
            close_store(tenants, tenant);
        tenant->was_used = false;
    }
}

void tenants_clear(struct tenants *tenants)
{
    struct tenant *tenant;
    struct tenant *next;
    HASH_ITER (hh, tenants->by_job, tenant, next)
        tenant_forget(tenants, tenant);
}
