#include "launcher/commands.h"
#include "launcher/local.h"
#include "launcher/resources.h"
#include "launcher/workflow_file.h"

int command_run(char **arguments)
{
    struct workflow_overrides overrides = {0};
    struct resource_options resources = {0};
    const struct command_line line = {
        "muster run", "[OPTIONS] FILE",
        "Runs a workflow and stays attached. The job does not outlive the command.",
        "sweep.yaml --set mesh=256 --indices solve=10-14",
        (struct option_group[]){{"Options", override_option_table, &overrides},
                                {"Resources", resource_option_table, &resources},
                                {0}}};
    const char *path;
    struct job_spec job = {0};
    enum parse_result parsed = options_parse_all(&line, arguments, &path, 1, 1);
    int status = options_exit_status(parsed);
    struct machine *machine = NULL;
    if (parsed == PARSE_GO_ON && workflow_file_load(path, &overrides, &job) == 0)
        machine = resources_machine(&resources, &job);
    if (machine)
        status = local_run(&job, machine, &(struct attach_options){0});
    machine_destroy(machine);
    job_spec_clear(&job);
    overrides_clear(&overrides);
    return status;
}
