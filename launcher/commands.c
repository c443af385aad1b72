#include "launcher/commands.h"

#include <string.h>

const struct subcommand commands[] = {
    {"exec", command_exec, "Launch a program on several ranks, as mpirun does"},
    {"run", command_run, "Run a workflow, and stay attached"},
    {"submit", command_submit, "Run a workflow, detached"},
    {"plan", command_plan, "Check a workflow, and show what it would run"},
    {"resume", command_resume, "Run whatever a job has not finished"},
    {"status", command_status, "Show jobs, their steps, and why work waits"},
    {"wait", command_wait, "Wait for a job to end"},
    {"logs", command_logs, "Print stored output"},
    {"usage", command_usage, "Show CPU time, memory and I/O beside what was reserved"},
    {"report", command_report, "Write a job's timeline, use and failures as one HTML page"},
    {"cancel", command_cancel, "End or signal a job, a step or some indices"},
    {"resize", command_resize, "Change what running work holds, or what a node offers"},
    {"start", command_start, "Start a standing instance for many jobs to share"},
    {"stop", command_stop, "End the standing instance"},
    {"nodes", command_nodes, "List an instance's nodes"},
    {"config", command_config, "Show or change the standing instance's settings"},
    {"join", command_join, "Make this machine a node of an instance"},
    {"ticket", command_ticket, "Print a secret that lets machines join"},
    {"burst", command_burst, "Ask a provider for more nodes"},
    {"drain", command_drain, "Have nodes finish their work and leave"},
    {"manual", command_manual, "Read one of this installation's man pages"},
    {"completion", command_completion, "Print the completion script for bash or zsh"},
    {0},
};

const struct subcommand *commands_find(const char *name)
{
    for (const struct subcommand *command = commands; command->name; command++)
        if (strcmp(name, command->name) == 0)
            return command;
    return NULL;
}

bool commands_is_mpirun(const char *path)
{
    return strstr(basename(path), "mpirun") || strstr(basename(path), "mpiexec");
}
