/* A frame, whose `rank` says as which structure its tail is read; or one of the tree's notes. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/daemon/setup.h"
#include "runtime/link/account.h"
#include "runtime/link/application.h"
#include "runtime/link/beginning.h"
#include "runtime/link/chronicle.h"
#include "runtime/link/history_wire.h"
#include "runtime/link/logs.h"
#include "runtime/link/overview.h"
#include "runtime/link/protocol.h"
#include "runtime/link/roster.h"
#include "runtime/link/slice.h"
#include "runtime/link/submission.h"
#include "runtime/link/ticket.h"
#include "runtime/model/start.h"
#include "runtime/providers/burst.h"
#include "runtime/tree/note.h"
#include "runtime/tree/packet.h"
#include "runtime/wireup/names.h"
#include "runtime/wireup/protocol.h"
#include "runtime/wireup/size_request.h"
#include "runtime/wireup/spawn_request.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/specimen.h"

#define NOTHING (void)
#define LONGEST_BLANK 64

static void clear_addresses(struct attachment *attachment)
{
    strings_clear(&attachment->addresses);
}

static void clear_indices(struct logs_request *request)
{
    idset_clear(&request->indices);
}

static void clear_texts(struct server_setup *setup)
{
    free(setup->hostname);
    free(setup->folder);
    free(setup->topology_file);
}

static void clear_amounts(struct size_request *request)
{
    resize_clear(&request->resize);
}

FORM(account, account_clear)
FORM(allocation, allocation_clear)
FORM(application, application_clear)
FORM(attachment, clear_addresses)
FORM(beginning, beginning_clear)
FORM(burst_order, burst_order_clear)
FORM(chronicle, chronicle_clear)
FORM(contact, contact_clear)
FORM(history, history_clear)
FORM(holding, NOTHING)
FORM(hosted_world, hosted_world_clear)
FORM(job_spec, job_spec_clear)
FORM(job_status, job_status_clear)
FORM(logs_request, clear_indices)
FORM(name_request, name_request_clear)
FORM(node_orders, node_orders_clear)
FORM(origin, origin_clear)
FORM(overview, overview_clear)
FORM(overview_request, overview_request_clear)
FORM(progress, NOTHING)
FORM(resize, resize_clear)
FORM(roster, roster_clear)
FORM(server_setup, clear_texts)
FORM(settings, settings_clear)
FORM(setup, setup_clear)
FORM(size_request, clear_amounts)
FORM(slice, slice_clear)
FORM(slice_plan, slice_plan_clear)
FORM(spawn_request, spawn_request_clear)
FORM(start_order, start_order_clear)
FORM(step_spec, step_spec_clear)
FORM(step_status, step_status_clear)
FORM(submission, submission_clear)
FORM(ticket, ticket_clear)
FORM(timing, NOTHING)
FORM(usage, NOTHING)

static const struct form *const forms[] = {
    &account_form,      &allocation_form,  &application_form,  &attachment_form,       &beginning_form,
    &burst_order_form,  &chronicle_form,   &contact_form,      &history_form,          &holding_form,
    &hosted_world_form, &job_spec_form,    &job_status_form,   &logs_request_form,     &name_request_form,
    &node_orders_form,  &origin_form,      &overview_form,     &overview_request_form, &progress_form,
    &resize_form,       &roster_form,      &server_setup_form, &settings_form,         &setup_form,
    &size_request_form, &slice_form,       &slice_plan_form,   &spawn_request_form,    &start_order_form,
    &step_spec_form,    &step_status_form, &submission_form,   &ticket_form,           &timing_form,
    &usage_form};

static bool read_tail(const struct message *message)
{
    const struct form *form = forms[(unsigned)message->rank % COUNT_OF(forms)];
    void *value = xcalloc(1, form->size);
    struct wire wire = message_reader(message);
    form->transfer(&wire, value);
    if (wire_finish(&wire))
        require_round_trip(form, value);
    form->clear(value);
    free(value);
    return wire_finish(&wire);
}

static void read_as_path(const struct buffer *tail)
{
    struct path path;
    if (path_read(&path, &(struct packet){PACKET_PATH, .body = bytes_of(tail)}, 1, "parent")) {
        REQUIRE(path_parent(&path) != 1);
        path_clear(&path);
    }
}

/* A note is what a stranger may say before it has proved anything. Reading one never goes past its end. */
static bool read_as_note(const struct buffer *input)
{
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    size_t sent = (size_t)send(ends[0], input->data, input->length, 0);
    struct note note = {0};
    bool is_whole = note_read(ends[1], &note) == NOTE_IS_WHOLE;
    if (is_whole) {
        REQUIRE(memcmp(note.body, input->data + note.bytes.length - note.length, note.length) == 0);
        REQUIRE((recv(ends[1], &(char){0}, 1, 0) == 1) == (sent > note.bytes.length));
    }
    buffer_clear(&note.bytes);
    close(ends[0]);
    close(ends[1]);
    return is_whole;
}

static bool run(const struct buffer *input)
{
    if (*input->data == 'M')
        return read_as_note(input);
    struct message message = {0}, copy = {0};
    ssize_t length = frame_decode(input->data, input->length, &message);
    if (length <= 0)
        return false;
    REQUIRE((size_t)length <= input->length && frame_decode(input->data, (size_t)length - 1, &copy) == 0);
    struct buffer again = {0};
    frame_encode(&message, &again);
    REQUIRE(frame_decode(again.data, again.length, &copy) == (ssize_t)again.length);
    REQUIRE(copy.type == message.type && copy.value == message.value && copy.number == message.number &&
            bytes_equal(&copy.tail, &message.tail));
    read_as_path(&message.tail);
    bool is_sound = read_tail(&message);
    buffer_clear(&again);
    buffer_clear(&copy.tail);
    buffer_clear(&message.tail);
    return is_sound;
}

/* Makes a seed for each structure as which the tail can be read. */
static void hear(const struct message *heard)
{
    struct message message = *heard;
    for (message.rank = 0; message.rank < (int)COUNT_OF(forms); message.rank++) {
        struct buffer frame = {0};
        frame_encode(&message, &frame);
        if (read_tail(&message))
            seed(ACCEPTED, &frame);
        buffer_clear(&frame);
    }
}

static void sow(void)
{
    specimen_play(hear, NULL);
    static char note[] = {'M', 'U', 'S', 'T', 'E', 'R', 0, 0, 0, PROTOCOL_VERSION, NOTE_CREDENTIAL,
                          0,   1,   'x'};
    seed(ACCEPTED, &(struct buffer){note, sizeof note});
    /* Zeroes are the emptiest value of many structures. */
    static char zeroes[LONGEST_BLANK];
    for (size_t length = 1; length <= LONGEST_BLANK; length++)
        hear(&(struct message){.tail = {zeroes, length}});
}

const struct target frames_target = {"frames", run, sow};
