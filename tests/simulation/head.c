/* Plays the keeper: it holds the journal's memory, and starts one controller after another. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/simulation/simulation.h"

static struct head {
    struct event_base *process;
    int fds[2];
    struct journal *journal;
    enum recovery recovery;
    bool is_doomed, is_doomed_at_snapshot;
    bool wants_to_end;
} head;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(journal_append) __wrap_journal_append, __real_journal_append;
__typeof__(journal_restart) __wrap_journal_restart, __real_journal_restart;

int __wrap_journal_append(struct journal *journal, const void *data, size_t length)
{
    sim.is_falling |= head.is_doomed && one_in(4);
    int result = sim.is_falling ? 0 : __real_journal_append(journal, data, length);
    sim.is_falling |= head.is_doomed && one_in(4);
    return result;
}

int __wrap_journal_restart(struct journal *journal, const void *data, size_t length, bool durably)
{
    int result = sim.is_falling ? 0 : __real_journal_restart(journal, data, length, durably);
    sim.sights[SIGHT_CRASH_AT_SNAPSHOT] += head.is_doomed_at_snapshot;
    sim.is_falling |= head.is_doomed_at_snapshot;
    return result;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void on_ended(void *context, bool never_started)
{
    (void)context;
    (void)never_started;
    head.wants_to_end = true;
}

static void start_controller(void *context)
{
    (void)context;
    trace("a controller starts, with recovery %d", head.recovery);
    struct buffer past = {0};
    head.process = process_create();
    head.journal = journal_open(head.fds, &past);
    if (past.length == 0 && disk_journal()->length > 0) {
        buffer_append(&past, disk_journal()->data, disk_journal()->length);
        head.recovery = RECOVERY_BEHIND;
    }
    struct settings settings = {
        .timing = {NODE_TIMEOUT_MS, 100 * NODE_TIMEOUT_MS, 32, GATHERER_AUTO, DEFAULT_SAMPLE_INTERVAL_MS},
        .pools = &(struct licenses){POOL, 3},
        .pool_count = 1};
    struct controller_setup setup = {.settings = &settings,
                                     .first_nodes = sim.may_grow ? 1 : sim.host_count,
                                     .may_grow = sim.may_grow,
                                     .store = sim.has_store ? disk_open(head.process) : NULL,
                                     .journal = head.journal,
                                     .copies_journal = sim.is_standing,
                                     .past = &past,
                                     .recovery = head.recovery,
                                     .hooks.ended = on_ended};
    struct error error;
    sim.controller = controller_create(head.process, &setup, &error);
    REQUIRE(sim.controller, "%s", error.text);
    buffer_clear(&past);
    if (head.recovery == RECOVERY_BEHIND)
        truth_disown(disk_last_serial());
    head_review(head.process);
}

static void stop_controller(void)
{
    controller_destroy(sim.controller);
    sim.controller = NULL;
    disk_close();
    journal_close(head.journal);
    process_destroy(head.process);
    head.process = NULL;
}

void head_start(void)
{
    head = (struct head){.fds = {memfd_create("journal", 0), memfd_create("journal", 0)}};
    REQUIRE(head.fds[0] >= 0 && head.fds[1] >= 0, "cannot make the journal's files");
    clock_reboot();
    start_controller(NULL);
}

void head_crash(enum recovery recovery)
{
    if (!sim.controller)
        return;
    /* Only an instance that has been on disk can be started again. */
    head.recovery = sim.is_standing && disk_journal()->length > 0 ? recovery : RECOVERY_RESTART;
    trace("the controller dies%s", sim.is_falling ? " within a callback" : "");
    sim.sights[SIGHT_CRASH]++;
    sim.sights[SIGHT_CRASH_IN_RECOVERY] += sim.controller->absent > 0;
    network_lose_controller();
    if (head.recovery == RECOVERY_BEHIND) {
        journal_discard(head.journal);
        clock_reboot();
    }
    stop_controller();
    head.is_doomed = head.is_doomed_at_snapshot = head.wants_to_end = sim.is_falling = false;
    process_later(sim.world, draw(head.recovery == RECOVERY_RESTART ? 20 : 1000), start_controller, NULL);
}

void head_hasten_snapshot(void)
{
    if (sim.controller)
        sim.controller->journal_size += 1 << 20;
}

void head_doom(bool at_snapshot)
{
    head.is_doomed |= !at_snapshot;
    head.is_doomed_at_snapshot |= at_snapshot;
    if (at_snapshot)
        head_hasten_snapshot();
}

void head_review(const struct event_base *process)
{
    if (sim.is_falling) {
        head_crash(RECOVERY_RESTART);
    } else if (head.wants_to_end && sim.controller) {
        trace("the instance ends");
        truth_watch_controller();
        sim.has_ended = true;
        stop_controller();
    } else if (process == head.process) {
        const char *broken = model_check(sim.controller->model);
        REQUIRE(!broken, "in the model, %s", broken);
        truth_watch_controller();
    }
}

void head_destroy(void)
{
    close(head.fds[0]);
    close(head.fds[1]);
}
