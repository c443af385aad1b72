/* Starts an attempt's processes. */
#include "runtime/agent/internal.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/agent/script.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"

#define MOST_STARTERS 32

struct starter {
    pid_t pid;
    struct newborn *newborn;
    struct command command;
    struct starter *prev, *next;
};

static void drop_starter(struct agent *agent, struct starter *starter)
{
    DL_DELETE(agent->starters, starter);
    newborn_destroy(starter->newborn);
    command_clear(&starter->command);
    free(starter);
}

void task_forget_starters(struct agent *agent)
{
    struct starter *starter, *next;
    DL_FOREACH_SAFE (agent->starters, starter, next)
        drop_starter(agent, starter);
    free(agent->last_program);
}

void task_explain_end(struct agent *agent, pid_t pid, struct fault *fault, struct error *detail)
{
    struct starter *starter;
    DL_SEARCH_SCALAR(agent->starters, starter, pid, pid);
    if (!starter)
        return;
    int status = newborn_failure(starter->newborn, detail);
    if (status)
        *fault = (struct fault){CAUSE_CANNOT_RUN, fault->rank, status, detail->text};
    drop_starter(agent, starter);
}

/* Only a program that has just been seen to start is not waited for, since one that cannot start may need the
 * shell instead, and should stop a large launch at once. Takes the command if it returns a process id. */
static pid_t start_ahead(struct agent *agent, const struct step_spec *step, const struct spawn *spawn,
                         struct command *command)
{
    int count = 0;
    struct starter *starter, *next;
    DL_FOREACH_SAFE (agent->starters, starter, next) {
        if (newborn_has_left(starter->newborn))
            drop_starter(agent, starter);
        else
            count++;
    }
    pid_t pid = 0;
    bool is_known = agent->last_program && agent->last_step == step &&
                    strcmp(agent->last_program, spawn->argv[0]) == 0 &&
                    !(spawn->as_bash && step->programs->workdir);
    struct newborn *newborn = is_known && count < MOST_STARTERS ? spawn_ahead(spawn, &pid) : NULL;
    if (!newborn)
        return 0;
    starter = xcalloc(1, sizeof *starter);
    *starter = (struct starter){pid, newborn, *command};
    *command = (struct command){0};
    DL_APPEND(agent->starters, starter);
    return pid;
}

/* `doors` is NULL for what is no task. */
static pid_t run_command(struct agent *agent, const struct attempt_facts *facts, int rank,
                         struct command *command, const int stdio[3], const int doors[MOST_DOORS],
                         struct error *error)
{
    bool stays = strcmp(agent->folder, command->workdir) == 0;
    struct spawn spawn = {.argv = command->argv.items,
                          .env = command->env,
                          .path = command->path,
                          .searches_workdir = facts->job->direct,
                          .as_bash = command->unshelled,
                          .workdir = stays ? NULL : command->workdir,
                          .stdio = {stdio[0], stdio[1], stdio[2]},
                          .place = &facts->order.layout.tasks[rank],
                          .takes_terminal = facts->step->stdio.terminal,
                          .limits = facts->limits,
                          .limit_count = facts->limit_count,
                          .doors = doors,
                          .door_count = doors && doors[0] >= 0 ? MOST_DOORS : 0};
    pid_t pid = start_ahead(agent, facts->step, &spawn, command);
    if (pid > 0)
        return pid;
    pid = spawn_process(&spawn, error);
    free(agent->last_program);
    agent->last_step = facts->step;
    agent->last_program = pid > 0 ? xstrdup(spawn.argv[0]) : NULL;
    if (pid > 0 || !command->unshelled)
        return pid;

    strings_clear(&command->argv);
    script_shell_argv(command->unshelled, facts->step, &command->argv);
    spawn.argv = command->argv.items;
    spawn.as_bash = false;
    return spawn_process(&spawn, error);
}

/* The job's is for its task, and for the files and folders that are made for that. */
static void set_umask(const struct local_attempt *attempt, int mask)
{
    if (attempt->job->spec.umask != attempt->agent->umask)
        umask((mode_t)mask);
}

void task_start(struct local_attempt *attempt, int task)
{
    set_umask(attempt, attempt->job->spec.umask);
    int rank;
    const struct attempt_facts *facts = offspring_locate(attempt, task, &rank);
    struct error error;
    struct command command = {0};
    struct task_stdio stdio = {.fds = {-1, -1, -1}};
    pid_t pid = -NOT_RUNNABLE;
    if (command_build(&command, facts, rank, &error) == 0 &&
        stdio_open(attempt, task, &command, &stdio, &error) == 0) {
        int doors[MOST_DOORS];
        struct gauge *gauge = gauge_prepare(attempt->tally, task, doors);
        pid = run_command(attempt->agent, facts, rank, &command, stdio.fds, doors, &error);
        gauge_start(gauge, pid > 0 ? pid : 0);
    }
    set_umask(attempt, attempt->agent->umask);
    stdio_close(&stdio);
    command_clear(&command);
    attempt->live_tasks++;
    if (pid < 0) {
        attempt_task_ended(attempt, &(struct fault){CAUSE_CANNOT_RUN, task, -pid, error.text});
        return;
    }
    attempt->tasks[task].pid = pid;
    attempt->tasks[task].alive = true;
    reaper_add(attempt, pid, CHILD_TASK, task);
}

int task_start_probe(struct local_attempt *attempt)
{
    struct error ignored;
    struct command command = {0};
    int null_fd = attempt->agent->null_fd;
    pid_t pid = -1;
    if (command_build_aside(&command, &attempt->facts, &attempt->facts.step->ready, &ignored) == 0)
        pid = run_command(attempt->agent, &attempt->facts, 0, &command, (int[]){null_fd, null_fd, null_fd},
                          NULL, &ignored);
    command_clear(&command);
    if (pid < 0)
        return -1;
    reaper_add(attempt, pid, CHILD_PROBE, NO_RANK);
    return 0;
}

static int start_guest(struct local_attempt *attempt, int orders, struct error *error)
{
    struct command command = {0};
    int log = command_build_aside(&command, &attempt->facts, &(struct program_spec){0}, error) < 0
                  ? -1
                  : stdio_open_pipe(attempt, 0, STDERR_FILENO, error);
    pid_t pid = -1;
    if (log >= 0) {
        strings_adopt(&command.argv, sibling_program("musterd"));
        strings_add(&command.argv, "node");
        strings_add(&command.argv, number_format(attempt->position).text);
        pid = run_command(attempt->agent, &attempt->facts, 0, &command,
                          (int[]){orders, attempt->agent->null_fd, log}, NULL, error);
        close(log);
    }
    command_clear(&command);
    if (pid > 0)
        reaper_add(attempt, pid, CHILD_STRAY, NO_RANK);
    return pid > 0 ? 0 : -1;
}

void task_start_guest(struct local_attempt *attempt, const struct buffer *orders)
{
    if (!attempt->stands_by || attempt->signal || attempt->is_over)
        return;
    struct error error;
    int fd = memory_file(orders->data, orders->length);
    if (fd < 0)
        error_format(&error, "cannot hand a nested agent its orders: %s", strerror(errno));
    if (fd < 0 || start_guest(attempt, fd, &error) < 0)
        attempt_break(attempt, error.text);
    if (fd >= 0)
        close(fd);
}

int task_start_server(void *context, int fd, struct error *error)
{
    struct local_attempt *attempt = context;
    /* Open MPI 5 has the server print its ranks' complaints. */
    int log = stdio_open_pipe(attempt, 0, STDERR_FILENO, error);
    if (log < 0)
        return -1;
    char *program = sibling_program("muster-pmix");
    struct spawn spawn = {
        .argv = (char *[]){program, NULL}, .env = environ, .path = "", .stdio = {fd, log, log}};
    pid_t pid = spawn_process(&spawn, error);
    free(program);
    close(log);
    if (pid < 0)
        return -1;
    reaper_add(attempt, pid, CHILD_SERVER, NO_RANK);
    return 0;
}
