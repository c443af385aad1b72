/* A journal's contents: a snapshot, and the entries since. They go through its files, one of which is then
 * damaged, and a controller recovers from them. Its loop never runs, so it does nothing further. */
#include <string.h>
#include <unistd.h>

#include "runtime/base/hash.h"
#include "runtime/base/system.h"
#include "runtime/controller/state.h"
#include "runtime/link/history_wire.h"
#include "runtime/link/submission.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/specimen.h"

/* Damage costs the piece that it is in and those after it, and changes nothing before. */
static void require_damage_is_noticed(const struct buffer *input)
{
    int fds[2] = {memory_file("", 0), memory_file("", 0)};
    struct buffer read = {0};
    size_t half = input->length / 2;
    struct journal *journal = journal_open(fds, &read);
    REQUIRE(journal_restart(journal, input->data, half, false) == 0 &&
            journal_append(journal, input->data + half, input->length - half) == 0);
    journal_close(journal);
    journal_close(journal_open(fds, &read));
    REQUIRE(bytes_equal(&read, input));
    buffer_clear(&read);

    int fd = fds[lseek(fds[1], 0, SEEK_END) > 0];
    uint64_t hash = hash_bytes(HASH_START, input->data, input->length);
    off_t place = (off_t)(hash % (uint64_t)lseek(fd, 0, SEEK_END));
    unsigned char byte;
    REQUIRE(pread(fd, &byte, 1, place) == 1);
    byte ^= 1 << (hash >> 61);
    REQUIRE(pwrite(fd, &byte, 1, place) == 1);
    journal_close(journal_open(fds, &read));
    REQUIRE((read.length == 0 || read.length == half) &&
            memcmp(buffer_text(&read), input->data, read.length) == 0);
    buffer_clear(&read);
    close(fds[0]);
    close(fds[1]);
}

static bool recovers(const struct buffer *past)
{
    struct event_base *base = must(event_base_new());
    struct error error;
    struct controller *controller =
        controller_create(base, &(struct controller_setup){.may_grow = true, .past = past}, &error);
    bool has_recovered = controller;
    controller_destroy(controller);
    event_base_free(base);
    return has_recovered;
}

static bool run(const struct buffer *input)
{
    if (input->length == 0)
        return false;
    require_damage_is_noticed(input);
    return recovers(input);
}

static void drop_id(struct message *entry)
{
    entry->job = 0;
}

static void resume_without_history(struct message *entry)
{
    struct submission submission = {0};
    struct wire wire = message_reader(entry);
    submission_transfer(&wire, &submission);
    submission.resumed_job = entry->job;
    buffer_clear(&entry->tail);
    wire = wire_writer(&entry->tail);
    submission_transfer(&wire, &submission);
    history_transfer(&wire, &(struct history){0});
    submission_clear(&submission);
}

/* The journal up to its first entry of that type, which is spoiled, or with NULL repeated. */
static void sow_spoiled(const struct buffer *journal, int type, void (*spoil)(struct message *entry))
{
    struct buffer spoiled = {0};
    bool is_found = false;
    for (size_t at = 0; at < journal->length && !is_found;) {
        struct message entry;
        at += (size_t)frame_decode(journal->data + at, journal->length - at, &entry);
        is_found = entry.type == type;
        if (is_found && spoil)
            spoil(&entry);
        else if (is_found)
            frame_encode(&entry, &spoiled);
        frame_encode(&entry, &spoiled);
        buffer_clear(&entry.tail);
    }
    if (is_found)
        seed(REFUSED, &spoiled);
    buffer_clear(&spoiled);
}

static void keep(const struct buffer *journal)
{
    seed(ACCEPTED, journal);
    sow_spoiled(journal, ENTRY_SUBMIT, drop_id);
    sow_spoiled(journal, ENTRY_SUBMIT, resume_without_history);
    sow_spoiled(journal, ENTRY_LAUNCH, NULL);
}

static void sow(void)
{
    specimen_play(NULL, keep);
}

const struct target journal_target = {"journal", run, sow};
