/* The subcommands. Each takes the words after its name, and returns the exit status. */
#pragma once

#include <stdbool.h>

struct subcommand {
    const char *name;
    int (*main)(char **arguments);
    const char *help;
};

/* Ends with a zeroed one. */
extern const struct subcommand commands[];

/* NULL if there is none of that name. */
const struct subcommand *commands_find(const char *name);
/* Whether the program, started by this path, is command_mpirun(). */
bool commands_is_mpirun(const char *path);

int command_exec(char **arguments);
/* exec, with Open MPI's meanings where launchers disagree. */
int command_mpirun(char **arguments);
int command_plan(char **arguments);
int command_run(char **arguments);
int command_submit(char **arguments);
int command_resume(char **arguments);
int command_status(char **arguments);
int command_wait(char **arguments);
int command_logs(char **arguments);
int command_usage(char **arguments);
int command_report(char **arguments);
int command_cancel(char **arguments);
int command_start(char **arguments);
int command_stop(char **arguments);
int command_nodes(char **arguments);
int command_config(char **arguments);
int command_join(char **arguments);
int command_ticket(char **arguments);
int command_drain(char **arguments);
int command_burst(char **arguments);
int command_resize(char **arguments);
int command_manual(char **arguments);
int command_completion(char **arguments);
