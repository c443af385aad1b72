#include "tests/fuzz/specimen.h"

#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/controller/recovery.h"
#include "runtime/link/application.h"
#include "runtime/link/submission.h"
#include "runtime/link/usage.h"
#include "tests/fuzz/fuzz.h"
#include "workflows/workflow.h"

#define NODES 2
/* More turns of the loop than any message and its answers take. */
#define TURNS 20
#define WORKFLOW                                                                              \
    "steps:\n  a: {matrix: {x: [1, 2, 3]}, tasks: 3, run: x, retries: 1, licenses: {m: 1}}\n" \
    "  b: {needs: {a: each}, run: [x], memory: 1M}\n"

struct specimen {
    struct event_base *base;
    struct controller *controller;
    int journal[2];
    struct link *links[NODES + 1]; /* the last is a command's */
    int64_t reports;
    void (*hear)(const struct message *message);
    void (*keep)(const struct buffer *journal);
};

static void on_message(void *context, struct message *message)
{
    const struct specimen *specimen = context;
    if (specimen->hear)
        specimen->hear(message);
}

static void on_closed(void *context)
{
    (void)context;
}

static void tell(struct specimen *specimen, int position, struct message *message)
{
    static const struct link_handler handler = {on_message, on_closed};
    struct link **link = &specimen->links[position];
    if (!*link) {
        struct link *theirs;
        link_pair(specimen->base, link, &theirs);
        link_listen(*link, &handler, specimen);
        controller_accept(specimen->controller, theirs, NULL);
        if (position == NODES)
            send_hello(*link);
    }
    on_message(specimen, message);
    link_send(*link, message);
    for (int turn = 0; turn < TURNS; turn++)
        event_base_loop(specimen->base, EVLOOP_NONBLOCK);
}

static void join(struct specimen *specimen, int id)
{
    struct error error;
    struct application application = {.facts = {id, (int64_t)(id + 1) << REJOIN_BITS, xstrdup("n"),
                                                xstrdup(HOME_GROUP),
                                                .machine = must(machine_describe("core:2 pu:1", &error))},
                                      .offset = -1};
    machine_offer_memory(application.facts.machine, 1 << 30);
    struct message message = {.type = MESSAGE_JOIN};
    struct wire wire = wire_writer(&message.tail);
    application_transfer(&wire, &application);
    application_clear(&application);
    tell(specimen, id, &message);
}

static void submit(struct specimen *specimen, const struct settings *settings)
{
    struct submission submission = {.key = xstrdup("key"), .attached = true};
    struct buffer text = {WORKFLOW, sizeof WORKFLOW - 1}, report = {0};
    REQUIRE(workflow_parse("/flow.yaml", &text, &(struct workflow_overrides){.settings = settings},
                           (char *[]){NULL}, &submission.spec, &report) == 0);
    strings_add(&submission.origin.parts[ORIGIN_FILE], "/flow.yaml");
    struct message message = {.type = MESSAGE_SUBMIT, .serial = 1};
    struct wire wire = wire_writer(&message.tail);
    submission_transfer(&wire, &submission);
    submission_clear(&submission);
    tell(specimen, NODES, &message);
    REQUIRE(specimen->controller->model->attempts);
}

static void end_attempt(struct specimen *specimen, int code)
{
    int64_t serial = specimen->controller->model->attempts->serial;
    tell(specimen, 0,
         &(struct message){MESSAGE_TASK_ENDED, .serial = serial, .code = code, .value = CAUSE_EXIT,
                           .number = ++specimen->reports});
    for (int node = 0; node < NODES; node++) {
        struct message ended = {MESSAGE_ATTEMPT_ENDED, .serial = serial, .number = ++specimen->reports};
        struct wire wire = wire_writer(&ended.tail);
        usage_transfer(&wire, &(struct usage){.wall_ms = 5});
        tell(specimen, node, &ended);
    }
}

static void keep_journal(const struct specimen *specimen)
{
    if (!specimen->keep)
        return;
    struct buffer journal = {0}, snapshot = {0};
    journal_close(journal_open(specimen->journal, &journal));
    snapshot_write(specimen->controller, &snapshot);
    specimen->keep(&journal);
    specimen->keep(&snapshot);
    buffer_clear(&journal);
    buffer_clear(&snapshot);
}

void specimen_play(void (*hear)(const struct message *message), void (*keep)(const struct buffer *journal))
{
    struct specimen specimen = {must(event_base_new()), .journal = {memory_file("", 0), memory_file("", 0)},
                                .hear = hear, .keep = keep};
    struct settings settings = {.layers = {(char *[]){"file", "licenses: {m: 2}", NULL}, 2},
                                .timing = DEFAULT_TIMING,
                                .pools = &(struct licenses){"m", 2},
                                .pool_count = 1};
    struct buffer past = {0};
    struct controller_setup setup = {&settings, NODES, true,
                                     .journal = journal_open(specimen.journal, &past)};
    specimen.controller = must(controller_create(specimen.base, &setup, &(struct error){0}));
    for (int id = 0; id < NODES; id++)
        join(&specimen, id);
    submit(&specimen, &settings);
    keep_journal(&specimen);
    end_attempt(&specimen, 3);
    end_attempt(&specimen, 0);
    tell(&specimen, NODES, &(struct message){MESSAGE_NODES});
    tell(&specimen, NODES, &(struct message){MESSAGE_SETTINGS});
    tell(&specimen, NODES, &(struct message){MESSAGE_STATUS, .job = 1});
    tell(&specimen, 1, &(struct message){MESSAGE_FAREWELL, .node = 2 << REJOIN_BITS});
    keep_journal(&specimen);
    controller_destroy(specimen.controller);
    for (int i = 0; i <= NODES; i++)
        link_destroy(specimen.links[i]);
    journal_close(setup.journal);
    close(specimen.journal[0]);
    close(specimen.journal[1]);
    event_base_free(specimen.base);
}
