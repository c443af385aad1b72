/* From a submission to a running job: the model checks it, the store gives it an id or its history, the
 * journal takes it, and the store makes it known. A job that is refused leaves no trace: a new one gets no
 * id, and a resumed one stays as it was. */
#include "runtime/controller/admission.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/controller/charges.h"
#include "runtime/controller/commits.h"
#include "runtime/controller/diary.h"
#include "runtime/link/beginning.h"
#include "runtime/link/chronicle.h"
#include "runtime/link/history_wire.h"

/* Of all of a job's nodes together, and of one. What is stored waits for the disk, and so needs more. */
#define ALL_WINDOWS (16 << 20)
#define DIRECT_WINDOW (1 << 20)
#define STORED_WINDOW (2 << 20)

struct admission {
    struct submission submission;
    struct buffer bytes; /* as it arrived */
    struct history history;
    bool is_claiming;
    struct strings notes; /* for the submitter; the reasons, if it is refused */
};

void admission_destroy(struct admission *admission)
{
    if (!admission)
        return;
    submission_clear(&admission->submission);
    buffer_clear(&admission->bytes);
    history_clear(&admission->history);
    strings_clear(&admission->notes);
    free(admission);
}

/* `refusal` is as for model_submit(). */
static bool hold_job(struct charge *charge, struct strings *refusal)
{
    struct admission *admission = charge->admission;
    struct submission *submission = &admission->submission;
    charge->job = model_submit(charge->controller->model, &submission->spec,
                               submission->resumed_job ? &admission->history : NULL, refusal);
    return charge->job;
}

static void write_beginning(struct charge *charge)
{
    const struct admission *admission = charge->admission;
    const struct job_spec *spec = &charge->job->spec;
    struct beginning beginning = {
        .is_sole = admission->submission.is_sole, .is_direct = spec->direct, .started_ms = calendar_ms()};
    job_report(charge->controller->model, charge->job, &beginning.status);
    beginning.status.id = charge->id;
    for (size_t i = 0; i < spec->step_count; i++) {
        strings_add(&beginning.fingerprints, spec->direct ? "" : spec->steps[i].fingerprint);
        strings_adopt(&beginning.list_marks, list_mark(&spec->steps[i].list));
        strings_adopt(&beginning.needs, needs_format(&spec->steps[i]));
        if (i < admission->history.step_count && admission->history.steps[i].items.length > 0)
            idset_add(&beginning.kept_lists, (int64_t)i);
    }
    struct beginning borrowing = beginning;
    borrowing.key = admission->submission.key;
    borrowing.origin = admission->submission.origin;
    struct wire wire = wire_writer(&charge->beginning);
    beginning_transfer(&wire, &borrowing);
    beginning_clear(&beginning);
}

/* What ENTRY_SUBMIT does, once the job is held. */
static void begin(struct charge *charge, const struct message *entry)
{
    charge_name(charge, entry->job);
    charge->run = entry->number;
    charge->window = entry->value;
    charge->phase = PHASE_BEGINNING;
    charge->controller->last_job = MAX(charge->controller->last_job, entry->job);
    if (charge->controller->store)
        write_beginning(charge);
    admission_destroy(charge->admission);
    charge->admission = NULL;
}

static struct charge *read_submission(struct controller *controller, int64_t token, struct wire *wire)
{
    struct charge *charge = charge_create(controller, token);
    charge->admission = xcalloc(1, sizeof *charge->admission);
    struct submission *submission = &charge->admission->submission;
    submission_transfer(wire, submission);
    charge->is_attached = submission->attached;
    charge->is_direct = submission->spec.direct;
    return charge;
}

bool admission_replay(struct controller *controller, const struct message *entry)
{
    struct wire wire = message_reader(entry);
    struct charge *charge = read_submission(controller, entry->serial, &wire);
    struct history *history = &charge->admission->history;
    const struct submission *submission = &charge->admission->submission;
    history_transfer(&wire, history);
    wire_check(&wire, entry->job > 0);
    wire_check(&wire, !submission->resumed_job || history->step_count == submission->spec.step_count);
    if (!wire_finish(&wire) || !hold_job(charge, NULL))
        return false;
    begin(charge, entry);
    return true;
}

static void accept_job(struct charge *charge)
{
    struct message accepted = {.type = MESSAGE_ACCEPTED, .job = charge->id};
    if (charge->is_attached) {
        link_send(charge->submitter->link, &accepted);
        queue_send(&charge->unheard, charge->submitter->link);
        charge->submitter->awaited_job = charge->id;
    } else {
        commit_and_answer(charge->submitter, &accepted);
    }
}

static void launch(struct charge *charge)
{
    int signal = charge->stop_signal ? charge->stop_signal : charge->controller->shutdown_signal;
    charge->stop_signal = 0;
    charge_enact(charge, ENTRY_LAUNCH, signal);
    if (charge->submitter)
        accept_job(charge);
    charge_review(charge);
}

void admission_begin(struct charge *charge)
{
    if (!charge->controller->store) {
        launch(charge);
        return;
    }
    store_ask(charge->controller, &(struct message){.type = RECORD_BEGIN,
                                                    .job = charge->id,
                                                    .serial = charge->token,
                                                    .number = charge->run,
                                                    .tail = charge->beginning});
    charge->beginning = (struct buffer){0};
}

static bool has_group(const struct controller *controller, const char *group)
{
    for (const struct agent_peer *peer = controller->peers; peer; peer = peer->hh.next)
        if (strcmp(peer->node->facts.group, group) == 0)
            return true;
    return settings_find_burst(&controller->settings, group);
}

/* It may be a slip of the pen. */
static void note_missing_group(const struct charge *charge)
{
    const struct job_spec *spec = &charge->job->spec;
    const char *known = "";
    for (const struct step_spec *step = spec->steps; step < spec->steps + spec->step_count; step++) {
        if (step->group && strcmp(step->group, known) != 0 && !has_group(charge->controller, step->group)) {
            strings_printf(&charge->admission->notes,
                           "step \"%s\" waits for the group \"%s\", which has no nodes yet", step->name,
                           step->group);
            return;
        }
        known = step->group ? step->group : known;
    }
}

static void take_in(struct charge *charge, int64_t id, int64_t run)
{
    struct controller *controller = charge->controller;
    struct admission *admission = charge->admission;
    note_missing_group(charge);
    for (size_t i = 0; charge->submitter && i < admission->notes.count; i++)
        send_text(charge->submitter->link, MESSAGE_NOTICE, admission->notes.items[i]);
    int64_t share = ALL_WINDOWS / MAX(HASH_COUNT(controller->peers), 1);
    int64_t window = MAX(MIN(share, charge->is_direct ? DIRECT_WINDOW : STORED_WINDOW), LEAST_OUTPUT_WINDOW);
    struct message entry = {
        .type = ENTRY_SUBMIT, .job = id, .serial = charge->token, .number = run, .value = window};
    struct wire wire = wire_writer(&admission->bytes);
    history_transfer(&wire, &admission->history);
    entry.tail = admission->bytes;
    diary_note(controller, &entry);
    diary_flush(controller);
    begin(charge, &entry);
    admission_begin(charge);
}

/* For one that is not in the journal. Takes the tail. */
static void turn_away(struct charge *charge, struct message *answer)
{
    if (charge->submitter)
        link_send(charge->submitter->link, answer);
    buffer_clear(&answer->tail);
    controller_wake(charge->controller);
    charge_destroy(charge);
}

static void note_edited_lists(struct admission *admission)
{
    const struct job_spec *spec = &admission->submission.spec;
    for (size_t i = 0; i < spec->step_count; i++) {
        const struct step_spec *step = &spec->steps[i];
        const struct buffer *stored = &admission->history.steps[i].items;
        struct buffer now = {0};
        struct error ignored;
        if (stored->length > 0 && step->list.file &&
            buffer_read_plain_file(&now, step->list.file, LISTING_LIMIT, &ignored) == 0 &&
            (now.length != stored->length || memcmp(now.data, stored->data, now.length) != 0))
            strings_printf(
                &admission->notes,
                "%s has changed, but the job keeps the list that it read: --redo %s reads it again",
                step->list.file, step->name);
        buffer_clear(&now);
    }
}

/* Returns whether there is something to run. Otherwise fills `answer`. */
static bool plan_resumption(struct charge *charge, struct job_status *old, struct message *answer)
{
    const struct controller_setup *setup = &charge->controller->setup;
    struct admission *admission = charge->admission;
    struct submission *submission = &admission->submission;
    struct strings *notes = &admission->notes;
    /* They would otherwise go on writing beside the new attempts. */
    int killed = admission->history.was_cut_short && setup->hooks.sweep
                     ? setup->hooks.sweep(setup->context, submission->resumed_job)
                     : 0;
    if (killed > 0)
        strings_printf(notes, "killed %d process%s that the last run had left", killed,
                       killed == 1 ? "" : "es");
    bool is_planned = resume_plan(&submission->spec, &submission->choices, &admission->history, notes) == 0;
    if (is_planned)
        note_edited_lists(admission);
    if (is_planned && admission->history.succeeded) {
        old->id = submission->resumed_job;
        strings_extend(&old->verdict, notes->items);
        strings_printf(&old->verdict, "job %" PRId64 " had already finished, so nothing was run", old->id);
        *answer = status_message(MESSAGE_FINISHED, old);
        return false;
    }
    struct strings refusal = {0};
    bool is_held = is_planned && hold_job(charge, &refusal);
    strings_extend(notes, refusal.items);
    strings_clear(&refusal);
    if (!is_held)
        *answer = strings_message(MESSAGE_REFUSED, notes);
    return is_held;
}

static void on_claimed(struct charge *charge, const struct message *claim)
{
    struct message answer;
    bool runs = true;
    if (charge->admission->submission.resumed_job) {
        struct job_status old = {0};
        struct wire wire = message_reader(claim);
        history_transfer(&wire, &charge->admission->history);
        job_status_transfer(&wire, &old);
        runs = plan_resumption(charge, &old, &answer);
        job_status_clear(&old);
    }
    if (runs) {
        take_in(charge, claim->job, claim->number);
        return;
    }
    /* The submitter hears once the job has been given up, and so can try again at once. */
    store_ask(charge->controller,
              &(struct message){.type = RECORD_END, .job = claim->job, .serial = charge->token});
    queue_clear(&charge->unheard);
    queue_add(&charge->unheard, &answer);
}

void admission_hear(struct charge *charge, struct message *answer)
{
    struct message parting;
    if (answer->type == RECORD_CLAIM) {
        on_claimed(charge, answer);
    } else if (charge->phase == PHASE_CLAIMING) {
        turn_away(charge, queue_take(&charge->unheard, &parting) ? &parting : answer);
    } else if (charge->phase == PHASE_BEGINNING && answer->type == RECORD_BEGIN) {
        launch(charge);
    } else if (charge->phase == PHASE_BEGINNING) {
        if (charge->submitter)
            link_send(charge->submitter->link, answer);
        charge_enact(charge, ENTRY_FORGET, 0);
    } else if (answer->type == MESSAGE_REFUSED) {
        struct strings reasons = {0};
        message_strings(answer, &reasons);
        charge_lose_store(charge, reasons.count ? reasons.items[0] : "its store is lost");
        strings_clear(&reasons);
    }
}

static void welcome_back(struct charge *charge, struct client *client, int stop_signal)
{
    if (charge->submitter)
        charge->submitter->charge = NULL;
    charge->submitter = client;
    client->charge = charge;
    if (charge->phase >= PHASE_RUNNING)
        accept_job(charge);
    if (stop_signal && !(charge->job && charge->job->stop_signal))
        charge_stop(charge, stop_signal);

    charge_review(charge);
}

bool admission_is_claiming(const struct controller *controller, int64_t job)
{
    for (const struct charge *charge = controller->tokens; charge; charge = charge->by_token.next)
        if (charge->admission && charge->admission->is_claiming &&
            charge->admission->submission.resumed_job == job)
            return true;
    return false;
}

static void check(struct charge *charge, bool is_whole, struct strings *refusal)
{
    struct controller *controller = charge->controller;
    int64_t resumed = charge->admission->submission.resumed_job;
    const struct charge *earlier = charge_find(controller, resumed);
    if (!is_whole)
        strings_add(refusal, "the job's description arrived damaged");
    else if (controller->is_shutting_down)
        strings_add(refusal, "the instance is stopping, and takes no more jobs");
    else if (resumed &&
             ((earlier && earlier->phase != PHASE_ENDED) || admission_is_claiming(controller, resumed)))
        strings_printf(refusal, "job %" PRId64 " is still running: wait for it, or cancel it first", resumed);
    else if (earlier)
        charge_enact(earlier, ENTRY_FORGET, 0);
    else if (!resumed)
        hold_job(charge, refusal);
}

void admission_submit(struct client *client, struct message *request)
{
    struct controller *controller = client->controller;
    struct charge *charge = charge_by_token(controller, request->serial);
    if (charge) {
        welcome_back(charge, client, request->code);
        return;
    }
    if (request->job) {
        send_refusal_text(client->link,
                          "the instance has lost track of job %" PRId64
                          ": \"muster status\" shows how far it came",
                          request->job);
        return;
    }
    struct wire wire = message_reader(request);
    charge = read_submission(controller, request->serial, &wire);
    charge->submitter = client;
    client->charge = charge;
    charge->stop_signal = request->code;
    struct admission *admission = charge->admission;
    check(charge, wire_finish(&wire), &admission->notes);
    admission->bytes = request->tail;
    request->tail = (struct buffer){0};
    admission->is_claiming = true;
    if (admission->notes.count > 0) {
        struct message refusal = strings_message(MESSAGE_REFUSED, &admission->notes);
        turn_away(charge, &refusal);
    } else if (controller->store) {
        store_ask(controller, &(struct message){.type = RECORD_CLAIM,
                                                .serial = charge->token,
                                                .job = admission->submission.resumed_job,
                                                .value = admission->submission.owner_generation});
    } else {
        take_in(charge, controller->last_job + 1, 1);
    }
}
