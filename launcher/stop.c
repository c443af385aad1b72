#include <stdlib.h>
#include <unistd.h>

#include "launcher/commands.h"
#include "launcher/enclosing.h"
#include "launcher/target.h"
#include "runtime/base/system.h"
#include "runtime/daemon/setup.h"
#include "runtime/store/folder.h"

#define LOOK_US 2000
#define SLOW_LOOK_US 50000
#define PATIENCE_MS 1000

struct stopping {
    bool cancels;
    bool waits;
};

#define LEAKS_LIMIT (1 << 20)

static int report_leaks(const struct session *session)
{
    char *folder = state_instance_folder(session->state);
    char *path = path_join(folder, LEAKS_FILE);
    struct buffer text = {0};
    struct strings lines = {0};
    struct error ignored;
    if (buffer_read_plain_file(&text, path, LEAKS_LIMIT, &ignored) == 0)
        unlink(path);
    strings_split(&lines, buffer_text(&text), "\n");
    for (size_t i = 0; i < lines.count; i++)
        say("%s", lines.items[i]);
    int status = lines.count ? EXIT_MUSTER : 0;
    if (status)
        say("the instance has ended, but that must be released by hand");
    strings_clear(&lines);
    buffer_clear(&text);
    free(path);
    free(folder);
    return status;
}

static void await_end(struct session *session, bool jobs_go_on)
{
    int64_t generation = session->owner.generation;
    int64_t patience_ends_ms = now_ms() + PATIENCE_MS;
    bool is_slow = false;
    while (session->owner.state != OWNER_NONE && session->owner.generation == generation) {
        if (jobs_go_on && !is_slow && now_ms() >= patience_ends_ms) {
            is_slow = true;
            say("waiting for the instance's jobs: \"muster status\" shows them, and \"muster stop --cancel\" "
                "cancels them");
        }
        usleep(is_slow ? SLOW_LOOK_US : LOOK_US);
        free(session_find_owner(session, 0));
    }
}

static int stop_instance(struct session *session, struct target *target, void *context, struct error *error)
{
    (void)target;
    const struct stopping *stopping = context;
    struct message request = {.type = MESSAGE_SHUT_DOWN,
                              .code = stopping->cancels ? SHUTDOWN_CANCEL
                                      : stopping->waits ? SHUTDOWN_WAIT
                                                        : SHUTDOWN_IF_IDLE};
    bool is_inside = enclosing_is(session, 0);
    struct answer answer = {0};
    int result = session_ask(session, &request, &answer, error);
    answer_clear(&answer);
    if (result < 0 && session->owner.state == OWNER_NONE && !session_instance_remains(session) &&
        state_newest_job(session->state, NULL) > 0)
        return error_set(error, "%s; \"muster cancel JOB\" ends a job that runs without one", error->text);
    if (result < 0)
        return -1;
    if (is_inside) {
        say("the instance ends once its jobs have; this task is one of theirs, and so does not wait for "
            "that");
        return 0;
    }
    await_end(session, stopping->waits);
    return report_leaks(session);
}

int command_stop(char **arguments)
{
    static const struct option_spec options[] = {
        {"--wait", NULL, "Take no more jobs, and let those that it has finish", option_flag,
         offsetof(struct stopping, waits)},
        {"--cancel", NULL, "Cancel its jobs", option_flag, offsetof(struct stopping, cancels)},
        {0}};
    const char *state = NULL;
    struct stopping stopping = {0};
    const struct command_line line = {
        "muster stop", "[OPTIONS]",
        "Ends the standing instance, and returns once it has gone. Refuses while it has jobs.", "--wait",
        (struct option_group[]){{"Options", options, &stopping}, {NULL, state_option_table, &state}, {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, NULL, 0, 0);
    if (parsed == PARSE_GO_ON && stopping.cancels && stopping.waits)
        parsed = options_refuse(&line, "choose one of --wait and --cancel");
    return parsed == PARSE_GO_ON ? target_run(state, NULL, stop_instance, &stopping)
                                 : options_exit_status(parsed);
}
