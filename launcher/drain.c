#include "launcher/commands.h"
#include "launcher/enclosing.h"
#include "launcher/target.h"
#include "runtime/base/system.h"

static int drain(struct session *session, struct target *target, void *text, struct error *error)
{
    (void)target;
    struct idset ids = {0};
    if (idset_parse(&ids, text, error) < 0)
        return -1;
    struct message request = {
        .type = MESSAGE_DRAIN, .job = enclosing_private_job(session), .serial = random_number()};
    struct wire wire = wire_writer(&request.tail);
    wire_idset(&wire, &ids);
    struct answer answer = {0};
    int result = session_ask(session, &request, &answer, error);
    answer_clear(&answer);
    buffer_clear(&request.tail);
    idset_clear(&ids);
    return result;
}

int command_drain(char **arguments)
{
    const char *state = NULL;
    const char *ids;
    const struct command_line line = {"muster drain", "[OPTIONS] IDS",
                                      "Has these nodes of the standing instance finish their work, take no "
                                      "more, and leave.\nIn a task, they are its own instance's.",
                                      "10-19",
                                      (struct option_group[]){{"Options", state_option_table, &state}, {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &ids, 1, 1);
    return parsed == PARSE_GO_ON ? target_run(state, NULL, drain, (void *)ids) : options_exit_status(parsed);
}
