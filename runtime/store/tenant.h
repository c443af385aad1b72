/* Inside the recorder: the jobs whose stores it serves. Records wait in memory until they are committed, so
 * no transaction outlasts a call, and a store can be closed at any time and opened again when it is needed.
 */
#pragma once

#include <uthash.h>

#include "runtime/store/recorder.h"
#include "runtime/store/store.h"

struct tenant {
    int64_t job;
    char *folder;
    int64_t generation; /* of the ownership that is to be given up with it, or 0 */
    int64_t run;        /* 0 if only its store knows */
    bool is_claimed;    /* for a run that has yet to begin */
    bool is_recording;  /* otherwise its records are dropped */
    bool is_direct;
    bool can_be_remade; /* it is in its first run, whose beginning the journal held */
    bool is_ending;     /* it waits to be given up */

    struct beginning *beginning; /* until the store is known to have it */
    struct message *records;
    size_t record_count;
    bool is_changed;
    bool is_synced; /* its files and their names are known to be on disk */
    struct store *store;
    bool was_used; /* since the last heartbeat */

    UT_hash_handle hh;
    struct tenant *prev_changed, *next_changed;
    struct tenant *prev_open, *next_open;
};

struct tenants {
    const struct tenancy *tenancy;
    struct link *link;
    struct tenant *by_job;
    struct tenant *changed;
    struct tenant *open; /* the longest unused first */
    int open_count;
    bool has_new_id; /* a workflow has begun whose folder may not be on disk */
};

struct tenant *tenant_find(struct tenants *tenants, int64_t job);
/* Finds it, or adds one that owns nothing. */
struct tenant *tenant_get(struct tenants *tenants, int64_t job);
/* Gives up nothing. */
void tenant_forget(struct tenants *tenants, struct tenant *tenant);

/* Drops what it has not committed, and takes no more records. */
void tenant_stop(struct tenants *tenants, struct tenant *tenant);
/* The same, and sends RECORD_FAILED. */
void tenant_fail(struct tenants *tenants, struct tenant *tenant, const char *why);
void tenant_mark_changed(struct tenants *tenants, struct tenant *tenant);
/* Takes the tail. */
void tenant_add(struct tenants *tenants, struct message *record);

/* Opens its store, and writes its beginning if that is missing. The store may have failed. */
struct store *tenant_open(struct tenants *tenants, struct tenant *tenant);
/* Closes the store and returns -1 if it has failed. */
int tenant_check(struct tenants *tenants, struct tenant *tenant, struct error *error);

/* These fail only for causes that may pass, and can then be repeated. */
int tenant_commit(struct tenants *tenants, struct tenant *tenant, struct error *error);
/* Puts on disk every store that was committed without waiting. */
int tenants_sync_all(struct tenants *tenants, struct error *error);
/* Puts new workflows' folders on disk, so that no other run takes their ids after a crash of the machine. */
int tenants_sync_ids(struct tenants *tenants, struct error *error);
int tenant_give_up(struct tenants *tenants, struct tenant *tenant, struct error *error);

/* Beats for the jobs that have a heartbeat of their own, and closes idle stores. */
void tenants_beat(struct tenants *tenants);
void tenants_clear(struct tenants *tenants);
