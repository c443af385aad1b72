/* The subcommands. Each takes the words after its name, and returns the exit status. */
#pragma once

int command_exec(char **arguments);
int command_plan(char **arguments);
int command_run(char **arguments);
