#include "launcher/commands.h"
#include "launcher/target.h"

int command_report(char **arguments)
{
    static const struct option_spec output_option_table[] = {
        {"-o, --output", "FILE", "Write the page there; - is stdout", option_text, 0}, {0}};
    const char *state = NULL;
    const char *file = NULL;
    const char *job;
    const struct command_line line = {
        "muster report", "[OPTIONS] JOB -o FILE",
        "Writes one HTML page: a job's steps, its timeline by node, what it used, and its failures.",
        "last -o report.html",
        (struct option_group[]){
            {"Options", output_option_table, &file}, {NULL, state_option_table, &state}, {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &job, 1, 1);
    if (parsed == PARSE_GO_ON)
        parsed = options_refuse(&line, "the page is not built yet: use \"muster usage\"");
    return options_exit_status(parsed);
}
