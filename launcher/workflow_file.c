#include "launcher/workflow_file.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

const struct option_spec override_option_table[] = {
    {"--set", "NAME=VALUE", "Give a parameter this value", option_list,
     offsetof(struct workflow_overrides, params)},
    {"--indices", "STEP=SET", "Run these indices of a step, such as solve=3,7,10-19", option_list,
     offsetof(struct workflow_overrides, indices)},
    {"--on-failure", "[STEP=]ACTION", "ignore, kill-index, kill-step or kill-job", option_list,
     offsetof(struct workflow_overrides, on_failure)},
    {"--config", "FILE", "Read these settings, after the system's and the user's", option_text,
     offsetof(struct workflow_overrides, config)},
    {0},
};

const struct option_spec mistaken_option_table[] = {
    {"--dry-run, --test-only", .instead = "\"muster plan FILE\" checks a workflow and runs nothing"},
    {"-n, -np, --ntasks", .instead = "set \"tasks\" in the step, or launch a program with \"muster exec\""},
    {"-a, --array", .instead = "set \"indices\" in the step, or use --indices STEP=SET"},
    {"-j, --jobs, --cores", .instead = "use --node-cores N, or set \"max-running\" in the step"},
    {"-t, --time, --timeout, --mem, --memory, -c, --cpus-per-task, --gres, -o, --output",
     .instead = "set \"timeout\", \"memory\", \"cores\", \"gpus\" or \"stdout\" in the step"},
    {0},
};

/* The launcher with which a command starts, or NULL. */
static const char *launcher_at(const char *command)
{
    static const char *const launchers[] = {"mpirun", "mpiexec", "srun", "muster-mpirun", "muster exec"};
    command += strspn(command, " \t");
    for (size_t i = 0; i < COUNT_OF(launchers); i++)
        if (starts_with(command, launchers[i]) && strchr(" \t", command[strlen(launchers[i])]))
            return launchers[i];
    return NULL;
}

static const char *launcher_in(const struct program_spec *program)
{
    if (!program->script) {
        char *command = strings_join(&program->argv, " ");
        const char *launcher = launcher_at(command);
        free(command);
        return launcher;
    }
    const char *launcher = launcher_at(program->script);
    for (const char *end = program->script; !launcher && (end = strchr(end, '\n'));)
        launcher = launcher_at(++end);
    return launcher;
}

/* A line from a batch script succeeds there, with all of its work done several times over. */
static void warn_of_repeated_launch(const struct job_spec *job)
{
    for (const struct step_spec *step = job->steps; step < job->steps + job->step_count; step++) {
        const char *launcher =
            !step->is_batch && step_spec_tasks(step) > 1 ? launcher_in(step->programs) : NULL;
        if (!launcher)
            continue;
        say("each of the %d tasks of step \"%s\" runs %s by itself: for one launch, leave that out, or write "
            "\"batch\" in place of \"run\"",
            step_spec_tasks(step), step->name, launcher);
        return;
    }
}

int workflow_file_load(const char *path, const struct workflow_overrides *overrides, char *const *env,
                       struct job_spec *job)
{
    struct buffer report = {0};
    int result = workflow_load(path, overrides, env, job, &report);
    fputs(buffer_text(&report), stderr);
    buffer_clear(&report);
    if (result == 0)
        warn_of_repeated_launch(job);
    return result;
}

void overrides_clear(struct workflow_overrides *overrides)
{
    strings_clear(&overrides->params);
    strings_clear(&overrides->indices);
    strings_clear(&overrides->on_failure);
}
