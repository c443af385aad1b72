#include "tests/bench/stage.h"

#include <err.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/controller/controller.h"
#include "runtime/link/submission.h"
#include "runtime/store/folder.h"
#include "runtime/store/recorder.h"
#include "runtime/tree/address.h"
#include "runtime/tree/listen.h"
#include "runtime/tree/root.h"
#include "workflows/workflow.h"

static struct stage {
    struct event_base *base;
    struct settings settings;
    struct tenancy tenancy;
    char *folder;
    struct root *root;
    struct controller *controller;
    pid_t fleet;
    int absent;
    struct link *cues;
    void (*cued)(void);
    struct job_status outcome;
} stage;

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

struct spent stage_spent(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (struct spent){seconds_on(CLOCK_MONOTONIC), seconds_on(CLOCK_PROCESS_CPUTIME_ID), usage.ru_maxrss};
}

int stage_count(const char *text)
{
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > INT_MAX)
        errx(2, "\"%s\" is not a count", text);
    return (int)count;
}

static void on_opened(void *context, struct link *link, const char *ticket)
{
    (void)context;
    controller_accept(stage.controller, link, ticket);
}

static void enlist(void *context, struct link *link, const char *group)
{
    (void)context;
    root_enlist(stage.root, link, group);
    if (--stage.absent == 0)
        event_base_loopbreak(stage.base);
}

static void on_cue(void *context, struct message *message)
{
    (void)context;
    stage.cued();
    link_send(stage.cues, message);
}

static void on_closed(void *context)
{
    errx(1, "%s has gone", (const char *)context);
}

/* With only one core, the two share it. */
static void take_cores(bool is_head)
{
    cpu_set_t others, first;
    CPU_ZERO(&first);
    if (sched_getaffinity(0, sizeof others, &others) < 0)
        err(1, "cannot find this process's cores");
    for (int cpu = 0; CPU_COUNT(&first) == 0; cpu++)
        if (CPU_ISSET(cpu, &others))
            CPU_SET(cpu, &first);
    CPU_XOR(&others, &others, &first);
    if (sched_setaffinity(0, sizeof first, is_head || CPU_COUNT(&others) == 0 ? &first : &others) < 0)
        err(1, "cannot keep to a core");
}

/* Returns the socket for its cues. */
static int start_fleet(const struct fleet_plan *plan, const struct contact *contact)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 || (stage.fleet = fork()) < 0)
        err(1, "cannot start the nodes");
    take_cores(stage.fleet > 0);
    close(ends[stage.fleet > 0]);
    if (stage.fleet == 0)
        fleet_main(plan, contact, ends[1]);
    return ends[0];
}

static void start_controller(int nodes)
{
    struct error error;
    stage.folder = xasprintf("%s/muster-bench-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/var/tmp");
    int journal[2] = {memory_file("", 0), memory_file("", 0)};
    if (!mkdtemp(stage.folder) || journal[0] < 0 || journal[1] < 0)
        err(1, "cannot make %s and a journal", stage.folder);
    stage.tenancy = (struct tenancy){stage.folder, "bench", getpid()};
    struct buffer past = {0};
    struct controller_setup setup = {.settings = &stage.settings,
                                     .first_nodes = nodes,
                                     .journal = journal_open(journal, &past),
                                     .hooks.enlist = enlist};
    if (!recorder_start(stage.base, &stage.tenancy, &setup.store, &error) ||
        !(stage.controller = controller_create(stage.base, &setup, &error)))
        errx(1, "%s", error.text);
}

void stage_open(const struct fleet_plan *plan)
{
    static const struct root_handler root_handler = {on_opened};
    static const struct link_handler cueing = {on_cue, on_closed};
    struct error error;
    int listener = tcp_listen(LISTEN_LOOPBACK, &error);
    if (listener < 0)
        errx(1, "%s", error.text);
    struct contact contact = {.key = xstrdup(token_create().text), .auth = AUTH_KEY};
    strings_adopt(&contact.addresses, address_join(LISTEN_LOOPBACK, tcp_port(listener)));
    int cues = start_fleet(plan, &contact);
    if (!(stage.base = loop_create(&error)))
        errx(1, "%s", error.text);
    stage.cues = link_open(stage.base, cues);
    link_listen(stage.cues, &cueing, "the nodes' process");
    stage.settings.timing = DEFAULT_TIMING;
    stage.root = root_create(stage.base, -1, listener, &contact, &stage.settings.timing, &root_handler, NULL);
    contact_clear(&contact);
    stage.absent = plan->nodes;
    start_controller(plan->nodes);
    event_base_dispatch(stage.base);
}

static void on_answer(void *context, struct message *message)
{
    (void)context;
    struct strings reasons = {0};
    if (message->type == MESSAGE_REFUSED) {
        message_strings(message, &reasons);
        errx(1, "the job was refused: %s", strings_join(&reasons, "; "));
    }
    if (message->type != MESSAGE_FINISHED)
        return;
    struct wire wire = message_reader(message);
    job_status_transfer(&wire, &stage.outcome);
    event_base_loopbreak(stage.base);
}

char *stage_run(const char *workflow, void (*cued)(void))
{
    static const struct link_handler handler = {on_answer, on_closed};
    struct buffer text = {0}, report = {0};
    buffer_append_text(&text, workflow);
    char *path = path_join(stage.folder, "bench.yaml");
    struct submission submission = {.key = xstrdup(path), .attached = true};
    strings_adopt(&submission.origin.parts[ORIGIN_FILE], path);
    if (workflow_parse(path, &text, &(struct workflow_overrides){.settings = &stage.settings}, environ,
                       &submission.spec, &report) < 0)
        errx(1, "%s", report.data);
    struct message request = {.type = MESSAGE_SUBMIT, .serial = 1};
    struct wire wire = wire_writer(&request.tail);
    submission_transfer(&wire, &submission);
    submission_clear(&submission);
    buffer_clear(&text);

    struct link *ours, *theirs;
    link_pair(stage.base, &ours, &theirs);
    link_listen(ours, &handler, "the controller");
    controller_accept(stage.controller, theirs, NULL);
    send_hello(ours);
    link_send(ours, &request);
    stage.cued = cued;
    event_base_dispatch(stage.base);
    if (stage.outcome.state != STATE_DONE)
        errx(1, "the job has failed: %s", strings_join(&stage.outcome.verdict, "; "));
    return state_job_folder(stage.folder, stage.outcome.id);
}

void stage_close(void)
{
    kill(stage.fleet, SIGKILL);
    waitpid(stage.fleet, NULL, 0);
    remove_tree(stage.folder);
}
