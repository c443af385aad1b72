#include "launcher/commands.h"
#include "launcher/hand_over.h"
#include "launcher/target.h"

static int resume(struct session *session, struct target *target, void *start, struct error *error)
{
    if (target->step_name)
        return error_set(error, "\"resume\" takes a whole job: to run a finished step again, add --redo %s",
                         target->step_name);
    return start_again(start, session, target->job);
}

static const struct option_spec fixed_option_table[] = {
    {"--set, --indices",
     .instead = "a job keeps its parameters and indices, so start another with \"muster run\""},
    {0},
};

int command_resume(char **arguments)
{
    static const struct option_spec config_option_table[] = {
        {"--config", "FILE", "Read these settings, in place of those that the job was started with",
         option_text, 0},
        {0}};
    struct start start = {0};
    const struct command_line line = {
        "muster resume", "[OPTIONS] JOB",
        "Runs, attached, whatever a job has not finished. The job keeps its id, parameters and "
        "environment,\nand its workflow file is read again.",
        "last --keep solve",
        (struct option_group[]){{"Options", resume_option_table, &start},
                                {NULL, config_option_table, &start.overrides.config},
                                {NULL, state_option_table, &start.state},
                                {"Resources", host_option_table, &start.resources},
                                {NULL, resource_option_table, &start.resources},
                                {NULL, fixed_option_table, NULL},
                                {0}}};
    const char *job;
    enum parse_result parsed = options_parse_all(&line, arguments, &job, 1, 1);
    int status =
        parsed == PARSE_GO_ON ? target_run(start.state, job, resume, &start) : options_exit_status(parsed);
    start_clear(&start);
    return status;
}
