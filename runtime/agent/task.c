/* Starts an attempt's processes. */
#include "runtime/agent/internal.h"

#include <unistd.h>

#include "runtime/agent/script.h"
#include "runtime/base/system.h"

#define CANNOT_RUN 126

static pid_t run_command(const struct agent *agent, const struct attempt_facts *facts, int rank,
                         struct command *command, const int stdio[3], struct error *error)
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
                          .file_limit = &agent->file_limit};
    pid_t pid = spawn_process(&spawn, error);
    if (pid > 0 || !command->unshelled)
        return pid;

    strings_clear(&command->argv);
    script_shell_argv(command->unshelled, facts->step, &command->argv);
    spawn.argv = command->argv.items;
    spawn.as_bash = false;
    return spawn_process(&spawn, error);
}

void task_start(struct local_attempt *attempt, int task)
{
    int rank;
    const struct attempt_facts *facts = offspring_locate(attempt, task, &rank);
    struct error error;
    struct command command = {0};
    struct task_stdio stdio = {.fds = {-1, -1, -1}};
    pid_t pid = -CANNOT_RUN;
    if (command_build(&command, facts, rank, &error) == 0 &&
        stdio_open(attempt, task, &command, &stdio, &error) == 0)
        pid = run_command(attempt->agent, facts, rank, &command, stdio.fds, &error);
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
    if (command_build_probe(&command, &attempt->facts, &ignored) == 0)
        pid = run_command(attempt->agent, &attempt->facts, 0, &command, (int[]){null_fd, null_fd, null_fd},
                          &ignored);
    command_clear(&command);
    if (pid < 0)
        return -1;
    reaper_add(attempt, pid, CHILD_PROBE, NO_RANK);
    return 0;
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
