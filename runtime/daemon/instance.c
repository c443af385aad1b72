/* A private instance: takes one submission, makes or reopens its store, and runs it to its end. */
#include "runtime/daemon/daemon.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "runtime/agent/agent.h"
#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/controller/controller.h"
#include "runtime/keeper/leftovers.h"
#include "runtime/link/local_socket.h"
#include "runtime/link/submission.h"
#include "runtime/model/expand.h"
#include "runtime/store/folder.h"
#include "runtime/store/owner.h"
#include "runtime/store/recorder.h"

struct instance {
    struct event_base *base;
    const struct keeper_ward *ward;
    struct link *submitter; /* until the controller takes it */
    struct submission submission;
    bool greeted;
    bool submitted;
    struct strings notes; /* for the submitter; the reasons, if it is refused */
    struct error error;

    struct machine *machine;
    struct controller *controller;
    struct agent *agent;
    struct event *listener;
    struct event *signals;
    struct event *termination;

    int64_t job;
    char *folder;
    int64_t generation;
    struct store *store;
    struct history history;
    struct recorder *recorder;
    bool is_kept; /* its folder is a job's, whatever happens next */
};

static void on_submitter_closed(void *context)
{
    const struct instance *instance = context;
    event_base_loopbreak(instance->base);
}

static void on_submitter_message(void *context, struct message *message)
{
    struct instance *instance = context;
    if (!instance->greeted && (instance->greeted = check_hello(instance->submitter, message)))
        return;
    if (instance->greeted && message->type == MESSAGE_SUBMIT) {
        struct wire wire = message_reader(message);
        submission_transfer(&wire, &instance->submission);
        instance->submitted = wire_finish(&wire);
    }
    link_hold(instance->submitter);
    event_base_loopbreak(instance->base);
}

static void on_connection(evutil_socket_t listener, short what, void *context)
{
    (void)what;
    struct instance *instance = context;
    int fd = local_accept(listener);
    if (fd >= 0)
        controller_add_client(instance->controller, link_open(instance->base, fd));
}

/* A batch system that ends an allocation signals every process in it. Other signals come through the command.
 */
static void on_signal(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct instance *instance = context;
    int signal = keeper_next_signal(fd);
    if (signal == KEEPER_GONE)
        event_del(instance->signals);
    if (signal == KEEPER_GONE || signal == SIGTERM || signal == SIGINT)
        controller_stop(instance->controller, signal == KEEPER_GONE ? SIGKILL : signal);
}

/* The keeper's word of it would come after that of the tasks which it ends. */
static void on_termination(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct instance *instance = context;
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) > 0)
        controller_stop(instance->controller, SIGTERM);
}

static struct event *watch(struct instance *instance, int fd, event_callback_fn callback)
{
    struct event *event = must(event_new(instance->base, fd, EV_READ | EV_PERSIST, callback, instance));
    event_add(event, NULL);
    return event;
}

static int start_node(struct instance *instance)
{
    instance->machine =
        offer_machine(&instance->submission.offer, NULL, &instance->submission.spec, &instance->error);
    if (!instance->machine)
        return -1;

    struct utsname system;
    uname(&system);
    struct link *near;
    struct link *far;
    link_pair(instance->base, &near, &far);
    instance->controller = controller_create(instance->base);
    controller_add_node(instance->controller, near, 0, system.nodename, instance->machine);
    instance->agent = agent_create(instance->base, far, 0, instance->ward->scratch, &instance->error);
    return instance->agent ? 0 : -1;
}

/* Listens before it says where, so that a live owner can always be reached. */
static int own_store(struct instance *instance, int64_t job, enum store_mode mode)
{
    struct error *error = &instance->error;
    instance->job = job;
    instance->folder = state_job_folder(instance->submission.state, job);
    char *address = xasprintf("muster-%s", token_create().text);
    int fd = local_listen(address, error);
    if (fd >= 0) {
        instance->listener = watch(instance, fd, on_connection);
        instance->generation =
            owner_take(instance->folder, instance->submission.owner_generation, address, error);
    }
    free(address);
    if (instance->generation > 0)
        instance->store = store_open(instance->folder, mode, error);
    return instance->store ? 0 : -1;
}

static int check_store(struct instance *instance)
{
    const char *failure = store_failure(instance->store);
    return failure ? error_set(&instance->error, "%s", failure) : 0;
}

/* They would otherwise go on writing beside the new attempts. */
static void kill_leftovers(struct instance *instance)
{
    struct strings marks = {0};
    env_add(&marks, STATE_VARIABLE, instance->submission.state);
    env_add_number(&marks, task_variable_name(VARIABLE_JOB), instance->job);
    int count = leftovers_kill(&marks);
    if (count > 0)
        strings_printf(&instance->notes, "killed %d process%s that the last run had left", count,
                       count == 1 ? "" : "es");
    strings_clear(&marks);
}

static void note_edited_lists(struct instance *instance)
{
    const struct job_spec *spec = &instance->submission.spec;
    for (size_t i = 0; i < spec->step_count; i++) {
        const struct step_spec *step = &spec->steps[i];
        const struct buffer *stored = &instance->history.steps[i].items;
        struct buffer now = {0};
        struct error ignored;
        if (stored->length > 0 && step->list.file &&
            buffer_read_plain_file(&now, step->list.file, LISTING_LIMIT, &ignored) == 0 &&
            (now.length != stored->length || memcmp(now.data, stored->data, now.length) != 0))
            strings_printf(
                &instance->notes,
                "%s has changed, but the job keeps the list that it read: --redo %s reads it again",
                step->list.file, step->name);
        buffer_clear(&now);
    }
}

static int reopen(struct instance *instance)
{
    struct submission *submission = &instance->submission;
    instance->is_kept = true;
    if (own_store(instance, submission->resumed_job, STORE_WRITE) < 0)
        return -1;
    store_read_history(instance->store, &instance->history);
    if (check_store(instance) < 0)
        return -1;
    if (instance->history.was_cut_short)
        kill_leftovers(instance);
    if (resume_plan(&submission->spec, &submission->choices, &instance->history, &instance->notes) < 0)
        return -1;
    note_edited_lists(instance);
    return 0;
}

static int create(struct instance *instance)
{
    const char *state = instance->submission.state;
    int64_t job =
        state_check(state, true, &instance->error) < 0 ? -1 : state_claim_job(state, &instance->error);
    return job < 0 ? -1 : own_store(instance, job, STORE_CREATE);
}

/* A job that is refused leaves no trace: a new one gets no id, and a resumed one stays as it was. */
static int store_job(struct instance *instance)
{
    struct submission *submission = &instance->submission;
    const struct history *history = submission->resumed_job ? &instance->history : NULL;
    struct strings refusal = {0};
    const struct job_spec *spec =
        controller_admit(instance->controller, &submission->spec, history, &refusal);
    strings_extend(&instance->notes, refusal.items);
    strings_clear(&refusal);
    if (!spec || (!history && create(instance) < 0))
        return -1;
    struct job_status status = {0};
    controller_report(instance->controller, &status);
    store_begin_run(instance->store, &submission->origin, spec, &status, history);
    job_status_clear(&status);
    if (check_store(instance) < 0)
        return -1;
    if (!history &&
        (state_publish_job(submission->state, instance->job, submission->key, &instance->error) < 0 ||
         (submission->is_sole &&
          state_elect_job(submission->state, instance->job, submission->key, &instance->error) < 0)))
        return -1;
    instance->is_kept = true;
    return 0;
}

static void tell_finished_before(struct instance *instance)
{
    struct job_status status = {.id = instance->job};
    store_read_status(instance->store, &status);
    strings_extend(&status.verdict, instance->notes.items);
    strings_printf(&status.verdict, "job %" PRId64 " had already finished, so nothing was run",
                   instance->job);
    struct message message = status_message(MESSAGE_FINISHED, &status);
    link_send(instance->submitter, &message);
    job_status_clear(&status);
}

static int run_job(struct instance *instance)
{
    if (start_node(instance) < 0 || (instance->submission.resumed_job && reopen(instance) < 0))
        return -1;
    if (instance->history.succeeded) {
        tell_finished_before(instance);
        return 0;
    }
    struct link *store_link;
    if (store_job(instance) < 0 ||
        !(instance->recorder = recorder_start(instance->base, instance->store, instance->folder,
                                              instance->generation, &store_link, &instance->error)))
        return -1;
    history_clear(&instance->history);
    for (size_t i = 0; i < instance->notes.count; i++)
        send_text(instance->submitter, MESSAGE_NOTICE, instance->notes.items[i]);
    controller_use_store(instance->controller, store_link);
    struct client *client = controller_add_client(instance->controller, instance->submitter);
    instance->submitter = NULL;
    controller_launch(instance->controller, instance->job, client, instance->submission.attached);
    instance->signals = watch(instance, instance->ward->signals, on_signal);
    sigset_t termination;
    sigemptyset(&termination);
    sigaddset(&termination, SIGTERM);
    instance->termination =
        watch(instance, signalfd(-1, &termination, SFD_CLOEXEC | SFD_NONBLOCK), on_termination);
    event_base_dispatch(instance->base);
    return 0;
}

/* The store is given up before anyone hears that the job has ended, so that they can resume it at once. */
static void shut_down(struct instance *instance)
{
    agent_destroy(instance->agent);
    if (instance->controller)
        controller_leave_store(instance->controller);
    recorder_stop(instance->recorder);
    store_close(instance->store);
    if (instance->generation > 0)
        owner_release(instance->folder, instance->generation);
    if (instance->folder && !instance->is_kept)
        remove_tree(instance->folder);
    event_close(instance->listener);
    event_close(instance->signals);
    event_close(instance->termination);
    controller_destroy(instance->controller);
    if (instance->submitter)
        link_flush(instance->submitter, -1);
    link_destroy(instance->submitter);
    machine_destroy(instance->machine);
    history_clear(&instance->history);
    strings_clear(&instance->notes);
    submission_clear(&instance->submission);
    free(instance->folder);
}

int instance_main(struct event_base *base, struct link *link, const struct keeper_ward *ward)
{
    static const struct link_handler handler = {on_submitter_message, on_submitter_closed};
    struct instance instance = {.base = base, .ward = ward, .submitter = link};
    link_listen(link, &handler, &instance);
    event_base_dispatch(base);
    int result = instance.submitted ? run_job(&instance) : -1;
    if (result < 0 && instance.submitted) {
        if (*instance.error.text)
            strings_add(&instance.notes, instance.error.text);
        send_refusal(link, &instance.notes);
    }
    shut_down(&instance);
    return result < 0 ? EXIT_MUSTER : 0;
}
