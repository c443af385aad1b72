/* The options of a direct launch, other than those for placement. */
#include "launcher/launch.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/units.h"

#define FIELD(name) offsetof(struct launch, name)

static int set_workdir(void *field, char *const *values, struct error *error)
{
    (void)error;
    text_replace(field, values[0]);
    return 0;
}

int launch_refuse_ambiguous(const char *for_mpirun, const char *for_srun, struct error *error)
{
    return error_set(error, "it means %s to mpirun but %s to srun: write the one that you mean", for_mpirun,
                     for_srun);
}

static int set_c(void *field, char *const *values, struct error *error)
{
    struct launch *launch = field;
    if (!launch->as_mpirun)
        return launch_refuse_ambiguous("--ntasks", "--cpus-per-task", error);
    return option_count(&launch->program.tasks, values, error);
}

static int set_variable(struct strings *env, const char *name, const char *value, struct error *error)
{
    if (!*name || *name == '=')
        return error_set(error, "the variable has no name");
    env_set(env, name, value);
    return 0;
}

/* Hydra takes both "NAME VALUE" and "NAME=VALUE"; the parser splits the second. */
static int set_pair(void *field, char *const *values, struct error *error)
{
    return set_variable(field, values[0], values[1], error);
}

/* Tasks inherit the whole environment, so a bare name asks for nothing more. */
static int set_export(void *field, char *const *values, struct error *error)
{
    struct launch *launch = field;
    const char *equals = strchr(values[0], '=');
    bool is_first_program = launch->job.steps->program_count == 0;
    if (equals)
        return set_variable(is_first_program ? &launch->job.params : &launch->program.env, values[0],
                            equals + 1, error);
    if (!getenv(values[0]))
        say("-x %s: that variable is not set", values[0]);
    return 0;
}

/* These frameworks steer Open MPI's own launcher, so their parameters would have no effect. */
static const char *launcher_parameter_advice(const char *name)
{
    if (starts_with(name, "rmaps") || starts_with(name, "hwloc_base_") || starts_with(name, "hwloc_default_"))
        return "use --map-by, --rank-by, --bind-to, --cpu-list or --oversubscribe";
    if (starts_with(name, "plm") || starts_with(name, "ras") || starts_with(name, "odls") ||
        starts_with(name, "routed") || starts_with(name, "prte_") || starts_with(name, "iof"))
        return "leave it out";
    if (strcmp(name, "orte_abort_on_non_zero_status") == 0)
        return "use --on-failure";
    if (starts_with(name, "mca_base_env_list"))
        return "use -x NAME=VALUE";
    /* These two act in the ranks as well. */
    bool is_shared = strcmp(name, "orte_base_help_aggregate") == 0 || strcmp(name, "orte_execute_quiet") == 0;
    return starts_with(name, "orte_") && !is_shared ? "use the matching option, or leave it out" : NULL;
}

static int set_parameter(struct launch *launch, const char *prefix, char *const *values, struct error *error)
{
    char *name = xasprintf("%s%s", prefix, values[0]);
    int result = set_variable(&launch->job.params, name, values[1], error);
    free(name);
    return result;
}

static int set_mca(void *field, char *const *values, struct error *error)
{
    const char *advice = launcher_parameter_advice(values[0]);
    if (advice)
        return error_set(error, "\"%s\" is a setting of Open MPI's own launcher: %s", values[0], advice);
    return set_parameter(field, "OMPI_MCA_", values, error);
}

static int set_pmix_mca(void *field, char *const *values, struct error *error)
{
    return set_parameter(field, "PMIX_MCA_", values, error);
}

static int set_already_so(void *field, char *const *values, struct error *error)
{
    (void)field;
    (void)values;
    (void)error;
    return 0;
}

static int set_stdin(void *field, char *const *values, struct error *error)
{
    struct stdio_spec *stdio = &((struct launch *)field)->job.steps->stdio;
    int64_t rank = strcmp(values[0], STDIN_ALL_WORD) == 0 ? STDIN_ALL : STDIN_NONE;
    if (rank != STDIN_ALL && strcmp(values[0], STDIN_NONE_WORD) != 0 &&
        number_parse(values[0], 0, MOST_TASKS, &rank, error) < 0)
        return error_set(error, "\"%s\" is not a rank, \"all\" or \"none\"", values[0]);
    stdio->stdin_rank = (int)rank;
    return 0;
}

static int set_label(void *field, char *const *values, struct error *error)
{
    return option_flag(&((struct launch *)field)->job.steps->stdio.labelled, values, error);
}

static int set_merge(void *field, char *const *values, struct error *error)
{
    return option_flag(&((struct launch *)field)->job.steps->stdio.merged, values, error);
}

static int set_output_folder(void *field, char *const *values, struct error *error)
{
    struct stdio_spec *stdio = &((struct launch *)field)->job.steps->stdio;
    text_replace(&stdio->copy_folder, values[0]);
    char *colon = strrchr(stdio->copy_folder, ':');
    stdio->copy_only = colon && strcasecmp(colon, ":nocopy") == 0;
    if (stdio->copy_only)
        *colon = '\0';
    else if (colon && (strcasestr(colon, "nojobid") || strcasestr(colon, "nocopy")))
        return error_set(error,
                         "only \":nocopy\" is supported: the files are FOLDER/1/rank.N/stdout and stderr");
    return *stdio->copy_folder ? 0 : error_set(error, "the folder's name is empty");
}

static int choose_action(struct launch *launch, const char *name, const char *origin, struct error *error)
{
    struct step_spec *step = launch->job.steps;
    text_replace(&step->on_failure_origin, origin);
    return failure_action_parse(name, &step->on_failure, error);
}

static int set_action(void *field, char *const *values, struct error *error)
{
    return choose_action(field, values[0], "--on-failure", error);
}

static int set_kill_on_bad_exit(void *field, char *const *values, struct error *error)
{
    int64_t kills = 1;
    if (values[0] && number_parse(values[0], 0, 1, &kills, error) < 0)
        return -1;
    return choose_action(field, kills ? "kill-index" : "ignore", "--kill-on-bad-exit", error);
}

/* mpirun takes bare seconds. */
static int read_seconds(const char *text, int64_t *ms, struct error *error)
{
    int64_t seconds;
    if (number_parse(text, 0, INT32_MAX, &seconds, error) < 0)
        return duration_parse(text, ms, error);
    *ms = seconds * 1000;
    return 0;
}

static int set_timeout(void *field, char *const *values, struct error *error)
{
    return read_seconds(values[0], &((struct launch *)field)->job.steps->timeout_ms, error);
}

static int set_grace(void *field, char *const *values, struct error *error)
{
    return read_seconds(values[0], &((struct launch *)field)->job.steps->grace_ms, error);
}

static int set_seconds(void *field, char *const *values, struct error *error)
{
    return read_seconds(values[0], field, error);
}

const struct option_spec launch_program_options[] = {
    {"-n, -np, --ntasks", "N", "Start N tasks (default: one for each slot)", option_count,
     FIELD(program.tasks)},
    {"-c", "N", NULL, set_c, 0},
    {"-wdir, -wd, --chdir", "FOLDER", "Run in this folder", set_workdir, FIELD(program.workdir)},
    {"-env", "NAME VALUE", "Set a variable", set_pair, FIELD(program.env)},
    {0},
};

const struct option_spec launch_environment_options[] = {
    {"-x", "NAME[=VALUE]", "Set a variable; after a \":\", for that program only", set_export, 0},
    {"-genv", "NAME VALUE", "Set a variable for every program", set_pair, FIELD(job.params)},
    {"--mca, --gmca", "NAME VALUE", "Set a parameter of the Open MPI library", set_mca, 0},
    {"--pmixmca", "NAME VALUE", "Set a parameter of the ranks' PMIx library", set_pmix_mca, 0},
    {"-genvall, -envall", NULL, "Pass on the whole environment, as is always done", set_already_so, 0},
    {"--allow-run-as-root", NULL, "Allow root to launch, as is always done", set_already_so, 0},
    {"-V, --version", NULL, "Print the version", option_flag, FIELD(version)},
    {0},
};

const struct option_spec launch_stdio_options[] = {
    {"--stdin", "RANK", "Give stdin to this rank (0), to \"all\" or to \"none\"", set_stdin, 0},
    {"-l, --label, --tag-output, -prepend-rank", NULL, "Start each line with \"RANK: \"", set_label, 0},
    {"--merge-stderr-to-stdout", NULL, "Send each task's stderr where its stdout goes", set_merge, 0},
    {"--output-filename", "FOLDER[:nocopy]", "Also, or only, write FOLDER/1/rank.N/stdout and stderr",
     set_output_folder, 0},
    {"--pty", NULL, "Give each task a terminal", option_flag, FIELD(pty)},
    {"-q, --quiet", NULL, "Print no notices, only failures", option_flag, FIELD(quiet)},
    {0},
};

const struct option_spec launch_failure_options[] = {
    {"--on-failure", "ACTION", "kill-index (the default) ends the other tasks; ignore does not", set_action,
     0},
    {"-K, --kill-on-bad-exit", "[=0|1]", "The same, as srun spells it: -K0 or -K1", set_kill_on_bad_exit, 0},
    {"--timeout", "TIME", "End the launch after this long: seconds, or like 1h30m", set_timeout, 0},
    {"--grace", "TIME", "Wait this long between SIGTERM and SIGKILL (10s)", set_grace, 0},
    {0},
};

const struct option_spec launch_slice_options[] = {
    {"--world", "NAME", "Be one slice of this world, which separate launches make together", option_text,
     FIELD(slicing.world)},
    {"--world-size", "N", "The number of ranks in all of its slices", option_count,
     FIELD(slicing.world_size)},
    {"--rank-offset", "K", "This slice's first rank (0)", option_id, FIELD(slicing.rank_offset)},
    {"--world-timeout", "TIME", "Wait this long for the other slices (5m)", set_seconds,
     FIELD(slicing.timeout_ms)},
    {"--ticket", "FILE", "Meet them at this ticket's instance, in place of the state folder's", option_text,
     FIELD(slicing.ticket)},
    {0},
};
