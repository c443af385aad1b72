#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "launcher/commands.h"
#include "runtime/base/error.h"
#include "runtime/base/suggest.h"
#include "runtime/keeper/watch.h"

static const struct {
    const char *name;
    int (*main)(char **arguments);
    const char *help;
} commands[] = {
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
};

static void print_help(FILE *out)
{
    fputs("Usage: muster COMMAND [OPTIONS] ...\n\nLaunches MPI programs and runs workflows of indexed "
          "steps.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-8s%s\n", commands[i].name, commands[i].help);
    fputs("\n\"muster COMMAND --help\" describes one. \"muster --version\" prints the version.\n", out);
}

static int dispatch(const char *name, char **arguments)
{
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0) {
        puts("muster " PACKAGE_VERSION);
        return 0;
    }
    if (strcmp(name, "help") == 0 && *arguments)
        return dispatch(*arguments, (char *[]){"--help", NULL});
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_help(stdout);
        return 0;
    }
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].main(arguments);
        suggestion_offer(&suggestion, commands[i].name);
    }
    if (suggestion.best)
        say("unknown command \"%s\": did you mean \"%s\"?", name, suggestion.best);
    else
        say("unknown command \"%s\" (see \"muster --help\")", name);
    return EXIT_MUSTER;
}

static bool is_called_as_mpirun(const char *path)
{
    return strstr(basename(path), "mpirun") || strstr(basename(path), "mpiexec");
}

/* Otherwise the next descriptor that Muster opens would be taken for the missing one. */
static void fill_closed_stdio(void)
{
    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

int main(int argc, char **argv)
{
    fill_closed_stdio();
    if (argc < 1 || (argc < 2 && !is_called_as_mpirun(argv[0]))) {
        print_help(stderr);
        return EXIT_MUSTER;
    }
    int status = is_called_as_mpirun(argv[0]) ? command_mpirun(argv + 1) : dispatch(argv[1], argv + 2);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("cannot write to stdout: %s", strerror(errno));
        return EXIT_MUSTER;
    }
    watch_pass_on_interrupt(status);
    return status;
}
