#include <inttypes.h>
#include <stdio.h>

#include "launcher/commands.h"
#include "launcher/target.h"
#include "runtime/base/system.h"
#include "runtime/providers/burst.h"

struct bursting {
    const char *name;
    int nodes;
    int64_t offset;
    bool is_dry_run;
};

static int print_submission(const struct message *answer, struct error *error)
{
    struct burst_order order = {0};
    struct buffer text = {0};
    struct wire wire = message_reader(answer);
    burst_order_transfer(&wire, &order);
    int result = wire_finish(&wire) ? burst_describe(&order, &text, error)
                                    : error_set(error, "the request arrived damaged");
    fputs(buffer_text(&text), stdout);
    buffer_clear(&text);
    burst_order_clear(&order);
    return result;
}

static int ask(struct session *session, struct target *target, void *context, struct error *error)
{
    (void)target;
    const struct bursting *bursting = context;
    struct message request = {.type = MESSAGE_BURST,
                              .serial = random_number(),
                              .rank = bursting->nodes,
                              .node = bursting->offset,
                              .code = bursting->is_dry_run};
    buffer_append_text(&request.tail, bursting->name);
    struct answer answer = {0};
    int result = session_ask(session, &request, &answer, error);
    const struct message *asked = &answer.last;
    if (result == 0 && bursting->is_dry_run)
        result = print_submission(asked, error);
    else if (result == 0)
        say("\"%s\" has been asked for %" PRId64 " node%s, from id %" PRId64
            ": \"muster nodes\" shows them as they join",
            bursting->name, asked->number, asked->number == 1 ? "" : "s", asked->node);
    answer_clear(&answer);
    buffer_clear(&request.tail);
    return result;
}

int command_burst(char **arguments)
{
    static const struct option_spec options[] = {
        {"--nodes", "N", "Ask for this many, in place of the setting's", option_count,
         offsetof(struct bursting, nodes)},
        {"--offset", "N", "Give them ids from N (default: the next free ones)", option_id,
         offsetof(struct bursting, offset)},
        {"--dry-run", NULL, "Print what would be submitted, with secrets hidden", option_flag,
         offsetof(struct bursting, is_dry_run)},
        {0}};
    const char *state = NULL;
    struct bursting bursting = {.offset = -1};
    const struct command_line line = {
        "muster burst", "[OPTIONS] NAME",
        "Asks one of the settings' bursts for nodes, which join the standing instance as the group NAME.",
        "cloud --nodes 10 --offset 10",
        (struct option_group[]){{"Options", options, &bursting}, {NULL, state_option_table, &state}, {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &bursting.name, 1, 1);
    return parsed == PARSE_GO_ON ? target_run(state, NULL, ask, &bursting) : options_exit_status(parsed);
}
