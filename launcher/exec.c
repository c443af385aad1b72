#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "launcher/bindings.h"
#include "launcher/bridge.h"
#include "launcher/commands.h"
#include "launcher/feeder.h"
#include "launcher/launch_map.h"
#include "launcher/local.h"
#include "launcher/venue.h"
#include "runtime/keeper/keeper.h"
#include "runtime/keeper/watch.h"
#include "runtime/link/limits.h"
#include "runtime/model/expand.h"

struct direct {
    struct launch launch;
    struct launch_map map;
    bool uses_instance;
    struct bridge *bridge;   /* of a slice */
    struct machine *machine; /* for a launch on this one alone */
};

/* Returns what is to become of a stdin that is a terminal. */
static enum typing choose_terminal(struct launch *launch)
{
    struct stdio_spec *stdio = &launch->job.steps->stdio;
    bool is_typed_to = stdio->stdin_rank != STDIN_NONE && isatty(STDIN_FILENO);
    if (launch->pty) {
        stdio->terminal = is_typed_to && isatty(STDOUT_FILENO) ? TERMINAL_INTERACTIVE : TERMINAL_OUTPUT;
        stdio->window = window_size();
    }
    return !is_typed_to                              ? TYPING_UNUSED
           : stdio->terminal == TERMINAL_INTERACTIVE ? TYPING_KEYS
                                                     : TYPING_LINES;
}

/* Takes the result of placing. */
static int show(const struct launch *launch, const struct launch_map *map, int result,
                const struct error *error)
{
    if (result < 0) {
        say("%s", error->text);
        return -1;
    }
    const struct slicing *slicing = &launch->slicing;
    if (slicing->world && (int64_t)map->layout.size > slicing->world_size - slicing->rank_offset) {
        say("%zu tasks from --rank-offset %" PRId64 " do not fit in --world-size %d", map->layout.size,
            slicing->rank_offset, slicing->world_size);
        return -1;
    }
    size_t first = (size_t)slicing->rank_offset;
    for (size_t i = 0; i < map->notices.count && !launch->quiet; i++)
        say("%s", map->notices.items[i]);
    if (launch->where.reports)
        bindings_draw(&map->layout, map->places, first);
    if (launch->where.dry_run)
        (launch->where.as_json ? bindings_print_json : bindings_print_table)(&map->layout, map->places,
                                                                             first);
    return 0;
}

static int place_on_nodes(struct direct *direct, struct venue *venue)
{
    struct launch *launch = &direct->launch;
    struct roster roster = {0};
    struct error error;
    int result = venue_roster(venue, &roster);
    /* Bindings can be shown only if they are chosen here. */
    bool reserves = result == 0 && direct->uses_instance && !launch->where.reports &&
                    !launch->where.dry_run && launch_shape_to_reserve(launch, &roster);
    if (result == 0 && !reserves)
        result = show(launch, &direct->map, launch_map_place(&direct->map, launch, &roster, &error), &error);
    if (result == 0 && launch->slicing.world &&
        !(direct->bridge = bridge_meet(venue->session, launch, &roster)))
        result = -1;
    if (direct->bridge)
        venue->companion = bridge_companion(direct->bridge);
    roster_clear(&roster);
    return result;
}

static int run_on_nodes(struct direct *direct, struct signal_source signals)
{
    struct launch *launch = &direct->launch;
    struct session session;
    struct venue venue;
    struct error error;
    if (session_open(&session, direct->uses_instance ? launch->state : NO_STATE, &error) < 0) {
        say("%s", error.text);
        session_close(&session);
        return EXIT_MUSTER;
    }
    session.signals = signals;
    int result = venue_open(&venue, &session, direct->uses_instance, launch->config, environ);
    if (result == 0 && !direct->uses_instance) {
        venue.setup.allocation = direct->map.allocation;
        result = venue_start(&venue, &launch->resources, &launch->job);
        venue.setup.allocation = (struct allocation){0};
    }
    int status = result < 0 || place_on_nodes(direct, &venue) < 0 ? EXIT_MUSTER : 0;
    if (status == 0 && direct->uses_instance)
        env_set(&launch->job.env, STATE_VARIABLE, session.state);
    if (status == 0 && !launch->where.dry_run)
        status =
            venue_submit(&venue, &(struct submission){.attached = true, .spec = launch->job}, launch->quiet);
    if (direct->bridge)
        status = bridge_finish(direct->bridge, status);
    status = venue_close(&venue, false, status);
    session_close(&session);
    return status;
}

static int run_behind_keeper(void *context, const struct keeper_ward *ward)
{
    struct direct *direct = context;
    if (!direct->machine)
        return run_on_nodes(direct, (struct signal_source){ward->signals, keeper_next_signal});
    struct machine *machine = direct->machine;
    direct->machine = NULL;
    limits_note(&direct->launch.job);
    return local_run(&direct->launch.job, machine, direct->launch.quiet, ward);
}

static int place_here(struct direct *direct)
{
    struct launch *launch = &direct->launch;
    struct error error;
    direct->machine = resources_machine(&launch->resources, &launch->job);
    if (!direct->machine)
        return -1;
    return show(launch, &direct->map, launch_map_place_alike(&direct->map, launch, direct->machine, &error),
                &error);
}

/* Where the tasks are other processes' children, a keeper is needed only to read a terminal. */
static int run_launch(struct direct *direct)
{
    struct launch *launch = &direct->launch;
    struct error error;
    direct->uses_instance = !getenv(MARK_VARIABLE) && !launch->slicing.world && !launch_names_hosts(launch) &&
                            venue_may_be_standing(&launch->resources, launch->config) &&
                            state_has_instance(launch->state);
    if (!direct->uses_instance && launch_map_gather(&direct->map, launch, &error) < 0) {
        say("%s", error.text);
        return EXIT_MUSTER;
    }
    bool is_here = !direct->uses_instance &&
                   (launch->where.dry_run ||
                    (direct->map.allocation.provider == PROVIDER_HERE && !launch->slicing.world));
    if (is_here && place_here(direct) < 0)
        return EXIT_MUSTER;
    if (is_here && launch->where.dry_run)
        return 0;
    enum typing typing = choose_terminal(launch);
    if (is_here || typing)
        return keeper_run(run_behind_keeper, direct, typing);
    int signals = watch_signals(&error);
    if (signals < 0)
        say("%s", error.text);
    return signals < 0 ? EXIT_MUSTER : run_on_nodes(direct, (struct signal_source){signals, watch_next});
}

static int launch_main(char **arguments, bool as_mpirun)
{
    struct direct direct = {0};
    enum parse_result parsed = launch_parse(&direct.launch, as_mpirun, arguments);
    int status = parsed == PARSE_GO_ON ? run_launch(&direct) : options_exit_status(parsed);
    launch_map_clear(&direct.map);
    machine_destroy(direct.machine);
    launch_clear(&direct.launch);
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
