/* Plays a controller against a real recorder, in a state folder of its own. Every job has one step, "a", with
 * the indices 0 to 9. */
#pragma once

#include "tests/unit/unit.h"

#include "runtime/store/folder.h"
#include "runtime/store/owner.h"
#include "runtime/store/recorder.h"
#include "runtime/store/store.h"

#define RIG_SERIAL 77

struct rig {
    char *folder;
    struct tenancy tenancy;
    int journal_fds[2];
    struct event_base *base;
    struct recorder *recorder;
    struct link *link;
    struct message *inbox;
    size_t received;
    size_t taken;
};

extern struct rig rig;

int rig_set_up(void **state);
int rig_tear_down(void **state);
#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)

/* Makes the instance a standing one, or that one's successor. */
void rig_stand(const char *address);
/* Stops the recorder if it runs, which loses what it has not committed, and starts another. */
void rig_start(void);
void rig_stop(void);
/* Each lasts until the next call. */
const char *job_path(int64_t job, const char *name);
struct owner owner_of(int64_t job);

enum kind {
    WORKFLOW,
    SOLE,
    DIRECT
};

void send_plain(int type, int64_t job, int64_t number);
void send_claim(int64_t job);
void send_begin(int64_t job, int64_t run, enum kind kind);
void send_commit(int code, const char *journal);
void send_record(struct message record);
void send_attempt(int64_t job, int64_t index, int64_t attempt, enum state state);
void send_output(int64_t job, int64_t node, int64_t number, const char *text);
void send_outcome(int64_t job, enum state state);

/* Waits for the next message, and checks its type and job. It lasts until the next is awaited. */
const struct message *expect(int type, int64_t job);
/* The same, for one whose tail has `text` in it. */
void expect_text(int type, int64_t job, const char *text);

/* Each waits for the answers. */
int64_t start_job(enum kind kind);
void commit(void);
void end_job(int64_t job);
void assert_logs(int64_t job, const char *text);

/* Reads the store as a reader of ended jobs does. `done` is the step's indices, in their compact form. */
void assert_stored(int64_t job, enum state state, const char *done);
void assert_journal(const char *text);
