#include <stdlib.h>
#include <string.h>

#include "launcher/commands.h"
#include "launcher/enclosing.h"
#include "launcher/target.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"
#include "runtime/link/local_socket.h"
#include "runtime/model/expand.h"
#include "runtime/model/resize.h"
#include "runtime/providers/allocation.h"

static int set_number(void *field, char *const *values, struct error *error)
{
    struct wish *wish = field;
    wish->is_set = true;
    return number_parse(values[0], 0, INT64_MAX, &wish->value, error);
}

static int set_size(void *field, char *const *values, struct error *error)
{
    struct wish *wish = field;
    wish->is_set = true;
    return size_parse(values[0], &wish->value, error);
}

static int set_duration(void *field, char *const *values, struct error *error)
{
    struct wish *wish = field;
    wish->is_set = true;
    return duration_parse(values[0], &wish->value, error);
}

static int set_license(void *field, char *const *values, struct error *error)
{
    struct resize *resize = field;
    const char *equals = strrchr(values[0], '=');
    if (!equals || equals == values[0])
        return error_set(error, "write NAME=N, such as matlab=1");
    struct licenses *wanted = ARRAY_PUSH(resize->licenses, resize->license_count);
    wanted->name = xstrndup(values[0], (size_t)(equals - values[0]));
    return number_parse(equals + 1, 0, INT64_MAX, &wanted->count, error);
}

static int set_node(void *field, char *const *values, struct error *error)
{
    struct resize *resize = field;
    resize->target = RESIZE_NODE;
    return number_parse(values[0], 0, INT64_MAX, &resize->node, error);
}

static int judge(struct answer *answer, struct error *error)
{
    int result =
        answer->last.tail.length > 0 ? error_set(error, "cannot resize: %s", answer->last.tail.data) : 0;
    if (result == 0 && answer->last.number > 0)
        say("the memory is reserved, but a task is still killed beyond its limit of %s: raise that with "
            "--memory-limit",
            size_format(answer->last.number).text);
    answer_clear(answer);
    return result;
}

static int find_step(struct session *session, struct target *target, struct resize *resize,
                     struct error *error)
{
    struct job_status status = {0};
    bool failed = session_status(session, MESSAGE_STATUS, target->job, &status, error) < 0 ||
                  target_narrow(target, &status, error) < 0;
    if (!failed && state_is_final(status.state))
        failed = error_set(error, "nothing to resize: that job is not running, and its state is \"%s\"",
                           state_name(status.state));
    job_status_clear(&status);
    resize->job = target->job;
    resize->step = target->step == EVERY_STEP ? NO_STEP : target->step;
    idset_copy(&resize->indices, &target->indices);
    return failed ? -1 : 0;
}

/* A node is that of the job which is named, else of the enclosing or the standing instance. */
static int ask_controller(struct session *session, struct target *target, void *context, struct error *error)
{
    struct resize *resize = context;
    if (resize->target == RESIZE_NODE && target->step_name)
        return error_set(error, "--node takes at most a job, whose private instance has that node");
    if (resize->target == RESIZE_STEPS && find_step(session, target, resize, error) < 0)
        return -1;
    if (resize_check(resize, error) < 0)
        return -1;
    struct message request = {.type = MESSAGE_RESIZE,
                              .job = target->job ? target->job : enclosing_private_job(session),
                              .serial = resize->token};
    struct wire wire = wire_writer(&request.tail);
    resize_transfer(&wire, resize);
    struct answer answer = {0};
    int result = session_ask(session, &request, &answer, error) < 0 ? -1 : judge(&answer, error);
    buffer_clear(&request.tail);
    return result;
}

static int ask_agent(struct session *session, struct resize *resize, struct error *error)
{
    if (resize_check(resize, error) < 0)
        return -1;
    int fd = local_connect(getenv(AGENT_VARIABLE));
    if (fd < 0)
        return error_set(error, "this task's agent does not answer: name a target instead");
    struct message request = {0};
    struct wire wire = task_request(&request, MESSAGE_RESIZE);
    resize_transfer(&wire, resize);
    struct link *link = link_open(session->base, fd);
    struct answer answer = {0};
    send_hello(link);
    session_exchange(session, link, &request, &answer);
    link_destroy(link);
    buffer_clear(&request.tail);
    if (answer.last.type == MESSAGE_RESIZE && answer.last.code)
        say("this task belongs to a nested muster command, so the resize is for that command's index and not "
            "the outer one: to change that, resize before starting the nested command");
    if (answer.last.type == MESSAGE_RESIZE)
        return judge(&answer, error);
    answer_clear(&answer);
    return error_set(
        error, "cannot resize: this task's attempt has ended, or its agent is another version of Muster");
}

/* It needs no state folder, since its node may have none. */
static int resize_own_index(struct resize *resize)
{
    struct session session;
    struct error error;
    resize->target = RESIZE_ATTEMPT;
    bool failed = session_open(&session, NO_STATE, &error) < 0 || ask_agent(&session, resize, &error) < 0;
    if (failed)
        say("%s", error.text);
    session_close(&session);
    return failed ? EXIT_MUSTER : 0;
}

static bool asks_for_anything(const struct resize *resize)
{
    return resize->cores.is_set || resize->memory_bytes.is_set || resize->memory_limit_bytes.is_set ||
           resize->timeout_ms.is_set || resize->max_running.is_set || resize->license_count > 0;
}

int command_resize(char **arguments)
{
    static const struct option_spec options[] = {
        {"--memory", "SIZE", "Reserve this much for each task", set_size,
         offsetof(struct resize, memory_bytes)},
        {"--memory-limit", "SIZE", "Kill a task beyond this; 0 for no limit", set_size,
         offsetof(struct resize, memory_limit_bytes)},
        {"--cores", "N", "Give each task this many, and rebind it", set_number,
         offsetof(struct resize, cores)},
        {"--license", "NAME=N", "Have each index hold this many of a licence", set_license, 0},
        {"--timeout", "TIME", "End an attempt this long after its start; 0 for never", set_duration,
         offsetof(struct resize, timeout_ms)},
        {"--max-running", "N", "Run at most this many of a step's indices; 0 for no limit", set_number,
         offsetof(struct resize, max_running)},
        {"--node", "ID", "Change the --cores and --memory that this node offers", set_node, 0},
        {"--wait", NULL, "If it does not fit, wait for room, ahead of all waiting work", option_flag,
         offsetof(struct resize, waits)},
        {"--force", NULL, "Book memory that is not free; the node starts nothing until it fits", option_flag,
         offsetof(struct resize, forces)},
        {0}};
    const char *state = NULL;
    const char *target = NULL;
    struct resize resize = {random_number(), RESIZE_STEPS};
    const struct command_line line = {
        "muster resize", "[OPTIONS] [JOB[/STEP[/INDICES]]]",
        "Changes what running work holds. Values are absolute. Inside a task, no target means its own "
        "index.\n"
        "A whole step or job also passes the change on to its later attempts, but not to a resume.",
        "7/solve/13 --memory 64G --wait",
        (struct option_group[]){{"Options", options, &resize}, {NULL, state_option_table, &state}, {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &target, 0, 1);
    bool is_own = !target && resize.target != RESIZE_NODE;
    if (parsed == PARSE_GO_ON && !asks_for_anything(&resize))
        parsed = options_refuse(&line, "say what to change, such as --memory 8G");
    if (parsed == PARSE_GO_ON && is_own && !(getenv(AGENT_VARIABLE) && getenv(MARK_VARIABLE)))
        parsed = options_refuse(&line, "outside a task, name a target or --node");
    int status = parsed != PARSE_GO_ON ? options_exit_status(parsed)
                 : is_own              ? resize_own_index(&resize)
                                       : target_run(state, target, ask_controller, &resize);
    resize_clear(&resize);
    return status;
}
