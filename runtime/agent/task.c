/* Starts an attempt's processes, and connects their descriptors. */
#include "runtime/agent/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "runtime/agent/script.h"
#include "runtime/base/system.h"

#define CANNOT_RUN 126

static void on_stream_ended(void *context)
{
    struct local_attempt *attempt = context;
    attempt->open_streams--;
    attempt_review(attempt);
}

static enum stream_mode stream_mode(const struct attempt_facts *facts)
{
    if (!facts->job->direct)
        return STREAM_LINES;
    return facts->order.layout.size == 1 ? STREAM_RAW : STREAM_PROMPTS;
}

/* Returns the task's end of a new pipe for its descriptor `which`, or -1. */
static int open_stream(struct local_attempt *attempt, int rank, int which, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_set(error, "cannot make a pipe for its output: %s%s", strerror(errno),
                         errno == EMFILE ? " (each task takes two; see \"ulimit -Hn\")" : "");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    struct message label = {.type = MESSAGE_OUTPUT,
                            .serial = attempt->serial,
                            .job = attempt->facts.job_id,
                            .step = attempt->step_number,
                            .index = attempt->facts.index,
                            .rank = rank,
                            .code = which};
    *ARRAY_PUSH(attempt->streams, attempt->stream_count) = stream_create(
        attempt->agent->output, ends[0], &label, stream_mode(&attempt->facts), on_stream_ended, attempt);
    attempt->open_streams++;
    return ends[1];
}

static pid_t run_command(const struct local_attempt *attempt, int rank, struct command *command,
                         const int stdio[3], struct error *error)
{
    const struct agent *agent = attempt->agent;
    bool stays = strcmp(agent->folder, command->workdir) == 0;
    struct spawn spawn = {.argv = command->argv.items,
                          .env = command->env,
                          .path = command->path,
                          .workdir = stays ? NULL : command->workdir,
                          .stdio = {stdio[0], stdio[1], stdio[2]},
                          .cpus = attempt->facts.order.layout.tasks[rank].cpus,
                          .file_limit = &agent->file_limit};
    pid_t pid = spawn_process(&spawn, error);
    if (pid > 0 || !command->skips_shell)
        return pid;
    const struct step_spec *step = attempt->facts.step;
    strings_clear(&command->argv);
    script_shell_argv(step->programs[0].script, step->name, &command->argv);
    spawn.argv = command->argv.items;
    return spawn_process(&spawn, error);
}

void task_start(struct local_attempt *attempt, int rank)
{
    struct error error;
    struct command command = {0};
    int stdio[3] = {attempt->facts.job->direct && rank == 0 ? STDIN_FILENO : attempt->agent->null_fd, -1, -1};
    pid_t pid = -CANNOT_RUN;
    if (command_build(&command, &attempt->facts, rank, &error) == 0 &&
        (stdio[1] = open_stream(attempt, rank, STDOUT_FILENO, &error)) >= 0 &&
        (stdio[2] = open_stream(attempt, rank, STDERR_FILENO, &error)) >= 0)
        pid = run_command(attempt, rank, &command, stdio, &error);
    for (int which = 1; which <= 2; which++)
        if (stdio[which] >= 0)
            close(stdio[which]);
    command_clear(&command);
    attempt->live_tasks++;
    if (pid < 0) {
        attempt_task_ended(attempt, &(struct fault){CAUSE_CANNOT_RUN, rank, -pid, error.text});
        return;
    }
    attempt->tasks[rank].pid = pid;
    attempt->tasks[rank].alive = true;
    reaper_add(attempt, pid, CHILD_TASK, rank);
}

int task_start_server(void *context, int fd, struct error *error)
{
    struct local_attempt *attempt = context;
    /* Open MPI 5 has the server print its ranks' complaints. */
    int log = open_stream(attempt, 0, STDERR_FILENO, error);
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
