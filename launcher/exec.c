#include <unistd.h>

#include "launcher/commands.h"
#include "launcher/feeder.h"
#include "launcher/launch.h"
#include "launcher/local.h"

static void choose_terminal(struct launch *launch)
{
    struct stdio_spec *stdio = &launch->job.steps->stdio;
    if (!launch->pty)
        return;
    bool is_typed_to = stdio->stdin_rank != STDIN_NONE && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    stdio->terminal = is_typed_to ? TERMINAL_INTERACTIVE : TERMINAL_OUTPUT;
    stdio->window = window_size();
}

static int launch_main(char **arguments, bool as_mpirun)
{
    struct launch launch;
    enum parse_result parsed = launch_parse(&launch, as_mpirun, arguments);
    int status = options_exit_status(parsed);
    struct machine *machine =
        parsed == PARSE_GO_ON ? resources_machine(&launch.resources, &launch.job) : NULL;
    if (machine) {
        choose_terminal(&launch);
        status = local_run(&launch.job, machine, &launch.attach);
    }
    machine_destroy(machine);
    launch_clear(&launch);
    return status;
}

int command_exec(char **arguments)
{
    return launch_main(arguments, false);
}

int command_mpirun(char **arguments)
{
    return launch_main(arguments, true);
}
