#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "launcher/commands.h"
#include "runtime/base/error.h"
#include "runtime/base/suggest.h"
#include "runtime/keeper/watch.h"

static void print_help(FILE *out)
{
    fputs("Usage: muster COMMAND [OPTIONS] ...\n\nLaunches MPI programs and runs workflows of indexed "
          "steps.\n\n"
          "Commands:\n",
          out);
    for (const struct subcommand *command = commands; command->name; command++)
        fprintf(out, "  %-12s%s\n", command->name, command->help);
    fputs("\n\"muster COMMAND --help\" describes one. \"muster --version\" prints the version.\n", out);
}

/* What people type who know other tools. */
static const struct {
    const char *typed;
    const char *ours;
} habits[] = {
    {"srun", "exec"},
    {"mpirun", "exec"},
    {"mpiexec", "exec"},
    {"-n", "exec"},
    {"-np", "exec"},
    {"sbatch", "submit"},
    {"qsub", "submit"},
    {"squeue", "status"},
    {"qstat", "status"},
    {"stat", "status"},
    {"list", "status"},
    {"jobs", "status"},
    {"ps", "status"},
    {"ls", "status"},
    {"watch", "status --watch"},
    {"scancel", "cancel"},
    {"qdel", "cancel"},
    {"kill", "cancel"},
    {"sacct", "usage"},
    {"sinfo", "nodes"},
    {"check", "plan"},
    {"version", "--version"},
    {"workflow", "manual workflow"},
};

static const char *likely_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        if (strcmp(name, habits[i].typed) == 0)
            return habits[i].ours;
    struct suggestion suggestion = {.typed = name};
    for (const struct subcommand *command = commands; command->name; command++)
        suggestion_offer(&suggestion, command->name);
    return suggestion.best;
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
    const struct subcommand *command = commands_find(name);
    if (command)
        return command->main(arguments);
    const char *likely = likely_command(name);
    if (likely)
        say("unknown command \"%s\": did you mean \"%s\"?", name, likely);
    else
        say("unknown command \"%s\" (see \"muster --help\")", name);
    return EXIT_MUSTER;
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
    if (argc < 1 || (argc < 2 && !commands_is_mpirun(argv[0]))) {
        print_help(stderr);
        return EXIT_MUSTER;
    }
    int status = commands_is_mpirun(argv[0]) ? command_mpirun(argv + 1) : dispatch(argv[1], argv + 2);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("cannot write to stdout: %s", strerror(errno));
        return EXIT_MUSTER;
    }
    watch_pass_on_interrupt(status);
    return status;
}
