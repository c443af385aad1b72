#include "runtime/daemon/control.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/controller/controller.h"
#include "runtime/daemon/errands.h"
#include "runtime/keeper/keeper.h"
#include "runtime/keeper/leftovers.h"
#include "runtime/keeper/watch.h"
#include "runtime/link/local_socket.h"
#include "runtime/model/expand.h"
#include "runtime/store/recorder.h"
#include "runtime/tree/root.h"

/* Longer than a node waits between two tries. */
#define MOURNING_MS 2000

struct control {
    const struct premises *premises;
    struct event_base *base;
    struct root *root;
    struct controller *controller;
    struct event *keeper, *lifeline;
    struct errands errands;
    struct contact distant; /* only its addresses */
    char *ticket_folder;
    int status;

    /* In mourning: */
    const char *reason;
    struct link **told;
    size_t told_count;
};

static void on_ignored(void *context, struct message *message)
{
    (void)context;
    (void)message;
}

static void on_gone(void *context)
{
    (void)context;
}

static void on_opened(void *context, struct link *link, const char *ticket)
{
    static const struct link_handler deaf = {on_ignored, on_gone};
    struct control *control = context;
    if (control->controller) {
        controller_accept(control->controller, link, ticket);
        return;
    }
    link_listen(link, &deaf, NULL);
    send_refusal_text(link, "the instance has ended, because %s", control->reason);
    *ARRAY_PUSH(control->told, control->told_count) = link;
}

static const char *ticket_key(void *context, const char *ticket)
{
    const struct control *control = context;
    return control->controller ? controller_ticket_key(control->controller, ticket) : NULL;
}

static void on_command(evutil_socket_t listener, short what, void *context)
{
    (void)what;
    struct control *control = context;
    int fd = local_accept(listener);
    if (fd >= 0)
        on_opened(control, link_open(control->base, fd), NULL);
}

static void enlist(void *context, struct link *link, const char *group)
{
    root_enlist(((struct control *)context)->root, link, group);
}

static struct link *parent(void *context, const struct link *link)
{
    return root_parent(((struct control *)context)->root, link);
}

static void retime(void *context, const struct timing *timing)
{
    root_set_timing(((struct control *)context)->root, timing);
}

static int sweep(void *context, int64_t job)
{
    const struct control *control = context;
    struct strings marks = {0};
    env_add(&marks, STATE_VARIABLE, control->premises->setup->state);
    env_add_number(&marks, task_variable_name(VARIABLE_JOB), job);
    int count = leftovers_kill(&marks);
    strings_clear(&marks);
    return count;
}

static void ended(void *context, bool never_started)
{
    struct control *control = context;
    control->status = never_started ? EXIT_NEVER_STARTED : 0;
    event_base_loopbreak(control->base);
}

static void errand(void *context, enum burst_verb verb, const struct burst_order *order, int64_t token)
{
    errands_start(&((struct control *)context)->errands, verb, order, token);
}

static void on_errand_done(void *context, int64_t token, enum burst_result result, const char *text)
{
    controller_errand_done(((struct control *)context)->controller, token, result, text);
}

/* A private instance's stderr is its command's, which hears of all else by itself. */
static void log_text(void *context, const char *text, bool is_leak)
{
    const char *folder = ((const struct control *)context)->premises->folder;
    char when[32] = "";
    strftime(when, sizeof when, "%F %T: ", localtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    if (folder || is_leak)
        say("%s%s", folder ? when : "", text);
    char *path = folder && is_leak ? path_join(folder, LEAKS_FILE) : NULL;
    FILE *file = path ? fopen(path, "ae") : NULL;
    if (file) {
        fprintf(file, "%s\n", text);
        fclose(file);
    }
    free(path);
}

/* Without its keeper, a standing instance is there for "muster start" to adopt, and this process is only in
 * the way. */
static void on_keeper(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct control *control = context;
    int signal = keeper_next_signal(fd);
    if (signal == KEEPER_GONE && control->premises->setup->is_standing)
        _exit(0);
    if (signal == KEEPER_GONE)
        event_del(control->keeper);
    if (signal)
        controller_shut_down(control->controller, signal == KEEPER_GONE ? SIGKILL : signal);
}

/* A batch system that ends an allocation signals every process in it, and the keeper's word of it may be
 * late. */
static void on_termination(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct control *control = context;
    if (watch_next(fd))
        controller_shut_down(control->controller, SIGTERM);
}

/* The command says nothing more on it, so this is its end. */
static void on_lifeline(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct control *control = context;
    event_del(control->lifeline);
    controller_expect_nobody(control->controller);
    controller_shut_down(control->controller, 0);
}

static void serve(struct control *control, int lifeline, const struct restart_ward *ward)
{

    struct event *signals = loop_watch(control->base, watch_termination(), on_termination, control);
    struct event *commands = loop_watch(control->base, control->premises->commands, on_command, control);
    control->keeper = loop_watch(control->base, ward->line, on_keeper, control);
    control->lifeline = lifeline < 0 ? NULL : loop_watch(control->base, lifeline, on_lifeline, control);
    restart_succeeded(ward);
    event_base_dispatch(control->base);
    event_close(signals);
    event_close(control->lifeline);
    event_free(control->keeper);
    event_free(commands);
}

static struct root *create_root(struct control *control)
{
    static const struct root_handler handler = {on_opened, ticket_key};
    const struct premises *premises = control->premises;
    return root_create(control->base, premises->nodes, premises->tcp, &premises->contact,
                       &premises->setup->settings.timing, &handler, control);
}

static struct controller_setup describe(struct control *control, bool is_restart, struct buffer *past)
{
    const struct premises *premises = control->premises;
    const struct setup *setup = premises->setup;
    premises_distant_addresses(premises, &control->distant);
    control->ticket_folder = setup->state ? path_join(setup->state, "jobs") : NULL;
    control->errands = (struct errands){control->base, on_errand_done, control};
    struct controller_setup described = {
        .settings = &setup->settings,
        .first_nodes = (int64_t)setup->allocation.host_count,
        .may_grow = setup->is_standing || setup->listen || (setup->state && setup->settings.burst_count > 0),
        .addresses = &control->distant.addresses,
        .ticket_folder = control->ticket_folder,
        .journal = journal_open(premises->journal, past),
        .copies_journal = setup->is_standing,
        .past = past,
        .recovery = is_restart && !premises->is_inherited ? RECOVERY_RESTART : RECOVERY_ADOPTION,
        .hooks = {enlist, parent, retime, sweep, ended, setup->state ? errand : NULL, log_text},
        .context = control};
    if (past->length == 0 && setup->is_standing) {
        journal_close(journal_open(premises->journal_copy, past));
        described.recovery = RECOVERY_BEHIND;
    }
    return described;
}

int control_main(const struct premises *premises, int lifeline, const struct restart_ward *ward)
{
    struct error error;
    struct control control = {premises, loop_create(&error), .status = EXIT_MUSTER};
    if (!control.base) {
        say("%s", error.text);
        return EXIT_MUSTER;
    }
    raise_file_limit();
    struct buffer past = {0};
    struct controller_setup setup = describe(&control, ward->is_restart, &past);
    const struct tenancy tenancy = {premises->setup->state,
                                    premises->name,
                                    premises->keeper,
                                    premises->generation,
                                    premises->folder ? premises->journal_copy : NULL,
                                    premises->tcp >= 0 && !premises->folder ? &premises->contact_file : NULL};
    struct recorder *recorder =
        tenancy.state ? recorder_start(control.base, &tenancy, &setup.store, &error) : NULL;
    control.root = create_root(&control);
    if (recorder || !tenancy.state)
        control.controller = controller_create(control.base, &setup, &error);
    buffer_clear(&past);
    if (control.controller)
        serve(&control, lifeline, ward);
    else
        say("%s", error.text);
    errands_abandon(&control.errands);
    controller_destroy(control.controller);
    control.controller = NULL;
    control.reason = "it was stopped";
    root_destroy(control.root);
    recorder_stop(recorder);
    journal_close(setup.journal);
    contact_clear(&control.distant);
    free(control.ticket_folder);
    event_base_free(control.base);
    return control.status;
}

void control_mourn(const struct premises *premises, const char *reason)
{
    struct error ignored;
    struct control control = {premises, loop_create(&ignored), .reason = reason};
    if (!control.base)
        return;
    raise_file_limit();
    control.root = create_root(&control);
    struct event *commands = loop_watch(control.base, premises->commands, on_command, &control);
    struct timeval span = timeval_from_ms(MOURNING_MS);
    event_base_loopexit(control.base, &span);
    event_base_dispatch(control.base);
    for (size_t i = 0; i < control.told_count; i++)
        link_destroy(control.told[i]);
    free(control.told);
    event_free(commands);
    root_destroy(control.root);
    event_base_free(control.base);
}
