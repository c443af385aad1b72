#include <stdlib.h>

#include "launcher/commands.h"
#include "launcher/hand_over.h"

int command_submit(char **arguments)
{
    struct start start = {.detached = true};
    const struct command_line line = {
        "muster submit", "[OPTIONS] FILE",
        "Starts a workflow, detached. Prints the job's id once the job is safely stored.",
        "sweep.yaml --set mesh=256",
        (struct option_group[]){{"Options", override_option_table, &start.overrides},
                                {NULL, mistaken_option_table, NULL},
                                {NULL, state_option_table, &start.state},
                                {"Resources", host_option_table, &start.resources},
                                {NULL, resource_option_table, &start.resources},
                                {0}}};
    const char *path;
    enum parse_result parsed = options_parse_all(&line, arguments, &path, 1, 1);
    int status = parsed == PARSE_GO_ON ? start_file(&start, path) : options_exit_status(parsed);
    start_clear(&start);
    return status;
}
