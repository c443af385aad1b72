#include <stdlib.h>

#include "launcher/commands.h"
#include "launcher/start.h"

/* The variable that shows an enclosing allocation, which would take a detached job with it; or NULL. */
static const char *enclosing_allocation(void)
{
    static const char *const variables[] = {"SLURM_JOB_ID", "PBS_JOBID",         "LSB_JOBID",
                                            "FLUX_JOB_ID",  "FLUX_ENCLOSING_ID", "MUSTER_MARK"};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (getenv(variables[i]))
            return variables[i];
    return NULL;
}

int command_submit(char **arguments)
{
    struct start start = {.detached = true};
    const struct command_line line = {
        "muster submit", "[OPTIONS] FILE",
        "Starts a workflow, detached. Prints the job's id once the job is safely stored.",
        "sweep.yaml --set mesh=256",
        (struct option_group[]){{"Options", override_option_table, &start.overrides},

                                {NULL, state_option_table, &start.state},
                                {"Resources", resource_option_table, &start.resources},
                                {0}}};
    const char *path;
    enum parse_result parsed = options_parse_all(&line, arguments, &path, 1, 1);
    if (parsed == PARSE_GO_ON && enclosing_allocation())
        parsed = options_refuse(&line,
                                "this is inside an allocation (%s is set), and a detached job would die with "
                                "it: use \"muster run\"",
                                enclosing_allocation());
    int status = parsed == PARSE_GO_ON ? start_file(&start, path) : options_exit_status(parsed);
    start_clear(&start);
    return status;
}
