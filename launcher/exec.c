#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launcher/commands.h"
#include "launcher/local.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"

static int set_action(void *field, char *const *values, struct error *error)
{
    struct step_spec *step = field;
    free(step->on_failure_origin);
    step->on_failure_origin = xstrdup("--on-failure");
    return failure_action_parse(values[0], &step->on_failure, error);
}

static int set_duration(void *field, char *const *values, struct error *error)
{
    /* mpirun takes bare seconds. */
    int64_t seconds;
    if (number_parse(values[0], 0, INT32_MAX, &seconds, error) < 0)
        return duration_parse(values[0], field, error);
    *(int64_t *)field = seconds * 1000;
    return 0;
}

static const struct option_spec program_options[] = {
    {"-n, -np", "N", "Start N tasks (default: one for each core)", option_count,
     offsetof(struct program_spec, tasks)},
    {0},
};

static const struct option_spec step_options[] = {
    {"--on-failure", "ACTION", "What a bad exit kills: kill-index (all) or ignore", set_action, 0},
    {"--timeout", "TIME", "End the launch after this long", set_duration,
     offsetof(struct step_spec, timeout_ms)},
    {"--grace", "TIME", "Wait this long between SIGTERM and SIGKILL (10s)", set_duration,
     offsetof(struct step_spec, grace_ms)},
    {0},
};

int command_exec(char **arguments)
{
    struct job_spec job = {.direct = true, .folder = working_folder()};
    struct step_spec *step = job_spec_add_step(&job, "exec");
    struct program_spec *program = ARRAY_PUSH(step->programs, step->program_count);
    struct resource_options resources = {0};
    const struct command_line line = {
        "muster exec", "[OPTIONS] PROGRAM [ARGS]",
        "Launches a program as one world of tasks, bound and wired for MPI.", "-n 4 ./solver input.dat",
        (struct option_group[]){{"Options", program_options, program},
                                {NULL, step_options, step},
                                {"Resources", resource_option_table, &resources},
                                {0}}};
    bool saw_dashes = false;
    enum parse_result parsed = options_parse(&line, &arguments, &saw_dashes);
    if (parsed == PARSE_GO_ON && !*arguments)
        parsed = options_refuse(&line, "no program was given");
    int status = options_exit_status(parsed);
    if (parsed == PARSE_GO_ON) {
        job.name = xstrdup(basename(*arguments));
        free(step->name);
        step->name = xstrdup(job.name);
        strings_extend(&program->argv, arguments);
        strings_extend(&job.env, environ);
        idset_add(&step->indices, 0);
        status = local_run(&job, &resources);
    }
    job_spec_clear(&job);
    return status;
}
