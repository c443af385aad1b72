#include <stdlib.h>
#include <unistd.h>

#include "launcher/commands.h"
#include "launcher/target.h"

#define LOOK_US 2000

struct stopping {
    bool cancels;
    bool waits;
};

static int stop_instance(struct session *session, struct target *target, void *context, struct error *error)
{
    (void)target;
    const struct stopping *stopping = context;
    struct message request = {.type = MESSAGE_SHUT_DOWN,
                              .code = stopping->cancels ? SHUTDOWN_CANCEL
                                      : stopping->waits ? SHUTDOWN_WAIT
                                                        : SHUTDOWN_IF_IDLE};
    struct answer answer = {0};
    int result = session_ask(session, &request, &answer, error);
    answer_clear(&answer);
    if (result < 0)
        return -1;
    for (int64_t generation = session->owner.generation;
         session->owner.state != OWNER_NONE && session->owner.generation == generation;
         free(session_find_owner(session, 0)))
        usleep(LOOK_US);
    return 0;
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
