#include <unistd.h>

#include "launcher/bindings.h"
#include "launcher/commands.h"
#include "launcher/feeder.h"
#include "launcher/launch_map.h"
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

static void show(const struct launch *launch, const struct launch_map *map)
{
    for (size_t i = 0; i < map->notices.count && !launch->attach.quiet; i++)
        say("%s", map->notices.items[i]);
    if (launch->where.reports)
        bindings_draw(&map->layout, map->places);
    if (launch->where.dry_run)
        (launch->where.as_json ? bindings_print_json : bindings_print_table)(&map->layout, map->places);
}

static int place_and_run(struct launch *launch, const struct machine *machine)
{
    struct launch_map map = {0};
    struct error error;
    int result = launch_map_create(&map, launch, machine, &error);
    if (result < 0)
        say("%s", error.text);
    else
        show(launch, &map);
    launch_map_clear(&map);
    if (result < 0 || launch->where.dry_run)
        return result < 0 ? EXIT_MUSTER : 0;
    choose_terminal(launch);
    return local_run(&launch->job, machine, &launch->attach);
}

static int launch_main(char **arguments, bool as_mpirun)
{
    struct launch launch;
    enum parse_result parsed = launch_parse(&launch, as_mpirun, arguments);
    struct machine *machine =
        parsed == PARSE_GO_ON ? resources_machine(&launch.resources, &launch.job) : NULL;
    int status = machine ? place_and_run(&launch, machine) : options_exit_status(parsed);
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
