#include "launcher/launch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launcher/session.h"
#include "runtime/base/system.h"

static const struct option_spec config_option_table[] = {
    {"--config", "FILE", "Read these settings, after the system's and the user's", option_text, 0},
    {0},
};

static bool is_separator(const char *word)
{
    return strcmp(word, ":") == 0;
}

/* One placement holds for the whole world, so a later program may only repeat it. */
static enum parse_result parse_options(struct launch *launch, const struct command_line *line, char ***cursor,
                                       bool *saw_dashes)
{
    if (launch->job.steps->program_count == 0)
        return options_parse(line, cursor, saw_dashes);
    struct buffer before = {0};
    struct buffer after = {0};
    launch_placement_bytes(launch, &before);
    enum parse_result result = options_parse(line, cursor, saw_dashes);
    launch_placement_bytes(launch, &after);
    bool same = before.length == after.length && memcmp(before.data, after.data, after.length) == 0;
    buffer_clear(&before);
    buffer_clear(&after);
    if (result != PARSE_GO_ON || same)
        return result;
    return options_refuse(
        line, "placement options other than -H hold for every program: give them before the first");
}

/* Reads one program with its options, and leaves `*cursor` at the ":" or the end. */
static enum parse_result parse_program(struct launch *launch, const struct command_line *line, char ***cursor)
{
    bool saw_dashes = false;
    enum parse_result result = parse_options(launch, line, cursor, &saw_dashes);
    if (result != PARSE_GO_ON)
        return result;
    if (launch->version) {
        puts("muster " PACKAGE_VERSION);
        return PARSE_ANSWERED;
    }
    for (; **cursor && (saw_dashes || !is_separator(**cursor)); ++*cursor) {
        saw_dashes |= strcmp(**cursor, "--") == 0;
        strings_add(&launch->program.argv, **cursor);
    }
    struct step_spec *step = launch->job.steps;
    if (launch->program.argv.count == 0)
        return options_refuse(line,
                              step->program_count ? "no program follows \":\"" : "no program was given");
    *ARRAY_PUSH(step->programs, step->program_count) = launch->program;
    launch->program = (struct program_spec){0};
    return PARSE_GO_ON;
}

static int check_slicing(struct launch *launch, struct error *error)
{
    struct slicing *slicing = &launch->slicing;
    if (!slicing->world && (slicing->world_size || slicing->rank_offset >= 0 || slicing->ticket))
        return error_set(error, "--world-size, --rank-offset and --ticket need --world NAME");
    slicing->rank_offset = slicing->rank_offset < 0 ? 0 : slicing->rank_offset;
    if (!slicing->world)
        return 0;
    if (!*slicing->world)
        return error_set(error, "--world is empty: give every slice the same name, such as --world run1");
    if (slicing->world_size == 0 || slicing->world_size > MOST_TASKS)
        return error_set(error, "--world needs --world-size, of at most %d", MOST_TASKS);
    if (launch->job.steps->program_count > 1)
        return error_set(error, "a slice runs one program: make each of the others a slice too");
    if (launch->job.steps->stdio.stdin_rank > 0)
        return error_set(error, "in a slice, --stdin is 0, \"all\" or \"none\"");
    if (slicing->ticket && strcmp(slicing->ticket, "-") == 0)
        return error_set(error, "a slice's --ticket must be a file, since stdin is the tasks'");
    return 0;
}

static enum parse_result finish(struct launch *launch, const struct command_line *line)
{
    struct step_spec *step = launch->job.steps;
    struct error error;
    if (launch_check_placement(launch, &error) < 0 || check_slicing(launch, &error) < 0)
        return options_refuse(line, "%s", error.text);
    int64_t tasks = 0;
    for (size_t i = 0; i < step->program_count; i++)
        tasks += step->programs[i].tasks;
    if (tasks > MOST_TASKS)
        return options_refuse(line, "the programs have more than the limit of %d tasks", MOST_TASKS);
    launch->job.name = xstrdup(basename(step->programs[0].argv.items[0]));
    text_replace(&step->name, launch->job.name);
    idset_add(&step->indices, 0);
    return PARSE_GO_ON;
}

/* Open MPI and Hydra both read this variable. */
static enum parse_result read_timeout_variable(const struct command_line *line)
{
    char *value = getenv("MPIEXEC_TIMEOUT");
    char *words[] = {"--timeout", value, NULL};
    /* Hydra's word for no limit. */
    if (!value || !*value || strcmp(value, "-1") == 0 ||
        options_parse(line, &(char **){words}, &(bool){false}) == PARSE_GO_ON)
        return PARSE_GO_ON;
    say("that value came from the variable MPIEXEC_TIMEOUT");
    return PARSE_FAILED;
}

enum parse_result launch_parse(struct launch *launch, bool as_mpirun, char **arguments)
{
    *launch = (struct launch){.job = {.direct = true, .folder = working_folder()},
                              .as_mpirun = as_mpirun,
                              .slicing = {.rank_offset = -1, .timeout_ms = DEFAULT_WORLD_TIMEOUT_MS}};
    job_spec_add_step(&launch->job, "exec");
    strings_extend(&launch->job.env, environ);
    const struct command_line line = {
        as_mpirun ? "muster-mpirun" : "muster exec",
        "[OPTIONS] PROGRAM [ARGS] [: [OPTIONS] PROGRAM [ARGS]]...",
        "Launches programs as one world of tasks, bound and wired for MPI. Options take one dash or two.",
        "-n 4 --bind-to core ./solver input.dat",
        (struct option_group[]){{"For the program that follows", launch_program_options, launch},
                                {"Hosts", launch_host_options, launch},
                                {"Placement", launch_placement_options, launch},
                                {"Environment", launch_environment_options, launch},
                                {"Input and output", launch_stdio_options, launch},
                                {"Failures", launch_failure_options, launch},
                                {"One world from several launches", launch_slice_options, launch},
                                {"Resources", resource_option_table, &launch->resources},
                                {NULL, topology_option_table, &launch->resources},
                                {NULL, config_option_table, &launch->config},
                                {NULL, state_option_table, &launch->state},
                                {NULL, launch_foreign_options, launch},
                                {0}}};
    enum parse_result result = read_timeout_variable(&line);
    for (bool more = true; more && result == PARSE_GO_ON; arguments += more) {
        result = parse_program(launch, &line, &arguments);
        more = *arguments;
    }
    return result == PARSE_GO_ON ? finish(launch, &line) : result;
}

void launch_clear(struct launch *launch)
{
    program_spec_clear(&launch->program);
    job_spec_clear(&launch->job);
    strings_clear(&launch->where.host_lists);
    free(launch->where.per_node);
}
