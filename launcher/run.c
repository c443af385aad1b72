#include <stddef.h>

#include "launcher/commands.h"
#include "launcher/hand_over.h"

static const struct option_spec continue_option_table[] = {
    {"--continue", NULL, "Resume this file's newest job with the same parameters, if there is one",
     option_flag, offsetof(struct start, continues)},
    {0},
};

int command_run(char **arguments)
{
    struct start start = {0};
    const struct command_line line = {
        "muster run", "[OPTIONS] FILE",
        "Runs a workflow and stays attached. The job does not outlive the command.",
        "sweep.yaml --set mesh=256 --indices solve=10-14",
        (struct option_group[]){{"Options", override_option_table, &start.overrides},
                                {NULL, mistaken_option_table, NULL},
                                {NULL, state_option_table, &start.state},
                                {"Resources", host_option_table, &start.resources},
                                {NULL, resource_option_table, &start.resources},
                                {"Continuing", continue_option_table, &start},
                                {NULL, resume_option_table, &start},
                                {0}}};
    const char *path;
    enum parse_result parsed = options_parse_all(&line, arguments, &path, 1, 1);
    if (parsed == PARSE_GO_ON && !start.continues &&
        (start.choices.redo.count || start.choices.keep.count || start.forced))
        parsed = options_refuse(&line, "--redo, --keep and --force need --continue");
    int status = parsed == PARSE_GO_ON ? start_file(&start, path) : options_exit_status(parsed);
    start_clear(&start);
    return status;
}
