/* Writes the journal. It lies in memory that outlives the process, so writing ahead of every action costs no
 * wait. A standing instance's store keeps a copy on disk, a commit behind. */
#include "runtime/controller/diary.h"

#include <sys/param.h>

#include "runtime/controller/commits.h"
#include "runtime/controller/recovery.h"

/* A snapshot is taken when the entries outweigh both this and the last snapshot, so that replay is short and
 * snapshots cost a constant share. */
#define LEAST_ENTRY_BYTES (256 << 10)
/* More attempts than can have been started in the moments that the journal's copy lacks. */
#define SERIALS_SKIPPED (INT64_C(1) << 32)

void diary_note(struct controller *controller, const struct message *entry)
{
    if (controller->setup.journal)
        frame_encode(entry, &controller->unwritten);
}

/* A journal with a gap would be worse than none. */
static void check(struct controller *controller, int result)
{
    controller->journal_is_broken = result < 0;
    if (result < 0)
        journal_discard(controller->setup.journal);
}

void diary_flush(struct controller *controller)
{
    struct buffer *entries = &controller->unwritten;
    if (entries->length == 0)
        return;
    if (!controller->journal_is_broken)
        check(controller, journal_append(controller->setup.journal, entries->data, entries->length));
    if (controller->setup.copies_journal)
        buffer_append(&controller->uncopied, entries->data, entries->length);
    if (controller->compacted.length > 0)
        buffer_append(&controller->compacted, entries->data, entries->length);
    controller->journal_size += entries->length;
    if (entries->capacity > LEAST_ENTRY_BYTES)
        buffer_clear(entries);
    else
        buffer_drop(entries, entries->length);
    commit_soon(controller);
}

static void take_snapshot(struct controller *controller)
{
    snapshot_write(controller, &controller->compacted);
    controller->snapshot_size = controller->compacted.length;
}

void diary_committed(struct controller *controller)
{
    struct buffer *compacted = &controller->compacted;
    if (compacted->length == 0)
        return;
    diary_flush(controller);
    check(controller, journal_restart(controller->setup.journal, compacted->data, compacted->length, false));
    controller->journal_size = compacted->length;
    if (controller->setup.copies_journal) {
        buffer_clear(&controller->uncopied);
        controller->uncopied = *compacted;
        controller->copy_restarts = true;
        *compacted = (struct buffer){0};
        commit_soon(controller);
    }
    buffer_clear(compacted);
}

void diary_start(struct controller *controller)
{
    if (!controller->setup.journal)
        return;
    take_snapshot(controller);
    diary_committed(controller);
}

void diary_resume(struct controller *controller)
{
    const struct controller_setup *setup = &controller->setup;
    struct buffer *whole = &controller->uncopied;
    controller->journal_size = setup->past->length;
    controller->copy_restarts = setup->copies_journal;
    if (!setup->copies_journal)
        return;
    buffer_append(whole, setup->past->data, setup->past->length);
    if (setup->recovery != RECOVERY_BEHIND)
        return;
    /* In one write, so that no later controller finds the copy's entries and takes them for all. */
    struct message behind = {.type = ENTRY_BEHIND, .value = SERIALS_SKIPPED};
    frame_encode(&behind, whole);
    check(controller, journal_restart(setup->journal, whole->data, whole->length, false));
    entry_apply(controller, &behind);
}

/* A snapshot has no place for a job that is held. */
static bool has_held_job(const struct controller *controller)
{
    for (const struct job *job = controller->model->held; job; job = job->next)
        for (const struct charge *charge = controller->charges; charge; charge = charge->hh.next)
            if (charge->job == job)
                return true;
    return false;
}

/* The old entries stay until this commit is done, since a replay makes the stores' records again from them.
 */
void diary_commit(struct controller *controller, struct message *commit)
{
    diary_flush(controller);
    commit->code = controller->copy_restarts;
    commit->tail = controller->uncopied;
    controller->uncopied = (struct buffer){0};
    controller->copy_restarts = false;
    size_t due = controller->snapshot_size + MAX(controller->snapshot_size, (size_t)LEAST_ENTRY_BYTES);
    if ((controller->journal_size > due || controller->journal_is_broken) && !has_held_job(controller))
        take_snapshot(controller);
}
