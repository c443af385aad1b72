/* Connects a task's stdin, stdout and stderr. */
#include "runtime/agent/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "runtime/base/system.h"

static int fail_to_make(const char *what, struct error *error)
{
    return error_set(error, "cannot make %s: %s%s", what, strerror(errno),
                     errno == EMFILE ? " (each task takes two; see \"ulimit -Hn\")" : "");
}

static void on_stream_ended(void *context)
{
    struct local_attempt *attempt = context;
    attempt->open_streams--;
    attempt_review(attempt);
}

static void on_copy_failed(void *context, const char *why)
{
    attempt_break(context, why);
}

static enum stream_mode stream_mode(const struct local_attempt *attempt)
{
    const struct stdio_spec *stdio = &attempt->facts.step->stdio;
    if (stdio->labelled && stdio->terminal != TERMINAL_INTERACTIVE)
        return STREAM_LINES;
    return attempt->task_count == 1 ? STREAM_RAW : STREAM_PROMPTS;
}

static const struct stream_handler handler = {on_stream_ended, on_copy_failed};

static struct message label_for(const struct local_attempt *attempt, int rank, int which)
{
    return (struct message){.type = MESSAGE_OUTPUT,
                            .serial = attempt->facts.number,
                            .job = attempt->facts.job_id,
                            .step = attempt->step_number,
                            .index = attempt->facts.index,
                            .rank = rank,
                            .code = which};
}

static void adopt_stream(struct local_attempt *attempt, struct stream *stream)
{
    *ARRAY_PUSH(attempt->streams, attempt->stream_count) = stream;
    attempt->open_streams++;
}

static void add_stream(struct local_attempt *attempt, int fd, int rank, int which)
{
    struct message label = label_for(attempt, rank, which);
    adopt_stream(attempt,
                 stream_create(attempt->job->output, fd, &label, stream_mode(attempt), &handler, attempt));
}

/* A kept pipe takes two of the agent's descriptors, which every new task copies, so a large world has none.
 */
static bool keeps_pipes(const struct local_attempt *attempt)
{
    return !attempt->facts.job->direct && attempt->task_count == 1;
}

int stdio_open_pipe(struct local_attempt *attempt, int rank, int which, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_to_make("a pipe for its output", error);
    add_stream(attempt, ends[0], rank, which);
    return ends[1];
}

static int open_output(struct local_attempt *attempt, int rank, int which, struct error *error)
{
    if (!keeps_pipes(attempt))
        return stdio_open_pipe(attempt, rank, which, error);
    struct message label = label_for(attempt, rank, which);
    int writer;
    struct stream *stream =
        stream_create_kept(attempt->job->output, &writer, &label, stream_mode(attempt), &handler, attempt);
    if (!stream)
        return fail_to_make("a pipe for its output", error);
    adopt_stream(attempt, stream);
    return writer;
}

/* Open MPI 4's layout, with ranks padded so that they sort. */
static int open_copy(const struct local_attempt *attempt, int rank, int which, struct error *error)
{
    const struct attempt_facts *facts = &attempt->facts;
    char *root = path_join(facts->job->folder, facts->step->stdio.copy_folder);
    int width = snprintf(NULL, 0, "%zu", facts->order.layout.size);
    /* Each node numbers the tasks that it spawns for itself. */
    bool is_shared = (size_t)rank >= facts->order.layout.size && attempt->position > 0;
    char *folder =
        xasprintf(is_shared ? "%s/1/rank.%0*d.%d" : "%s/1/rank.%0*d", root, width, rank, attempt->position);
    char *path = path_join(folder, which == STDOUT_FILENO ? "stdout" : "stderr");
    int fd = make_folders(folder) < 0 ? -1 : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        error_format(error, "cannot write %s: %s", path, strerror(errno));
    free(path);
    free(folder);
    free(root);
    return fd;
}

/* Has the newest stream copied to a file, if that was asked for. */
static int copy_newest(struct local_attempt *attempt, int rank, int which, struct error *error)
{
    const struct stdio_spec *stdio = &attempt->facts.step->stdio;
    if (!stdio->copy_folder)
        return 0;
    int fd = open_copy(attempt, rank, which, error);
    if (fd >= 0)
        stream_copy_to(attempt->streams[attempt->stream_count - 1], fd, stdio->copy_only);
    return fd < 0 ? -1 : 0;
}

static void set_window(int terminal, struct window window)
{
    ioctl(terminal, TIOCSWINSZ, &(struct winsize){.ws_row = window.rows, .ws_col = window.columns});
}

void stdio_resize(const struct local_attempt *attempt, struct window window)
{
    for (size_t i = 0; i < attempt->stream_count; i++)
        set_window(stream_fd(attempt->streams[i]), window);
}

/* Returns the task's end, or -1. */
static int open_terminal(struct local_attempt *attempt, int rank, struct error *error)
{
    const struct stdio_spec *stdio = &attempt->facts.step->stdio;
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    int terminal =
        master < 0 || unlockpt(master) < 0 ? -1 : ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (terminal < 0) {
        fail_to_make("a terminal", error);
        if (master >= 0)
            close(master);
        return -1;
    }
    /* Output that goes to a file or a pipe keeps its bytes, with no carriage returns added. */
    struct termios modes;
    if (stdio->terminal == TERMINAL_OUTPUT && tcgetattr(terminal, &modes) == 0) {
        modes.c_oflag &= ~(tcflag_t)OPOST;
        tcsetattr(terminal, TCSANOW, &modes);
    }
    set_window(master, stdio->window);
    add_stream(attempt, master, rank, STDOUT_FILENO);
    stream_keep_open(attempt->streams[attempt->stream_count - 1]);
    return terminal;
}

static void feed(struct local_attempt *attempt, int fd)
{
    const struct agent *agent = attempt->agent;
    if (!attempt->input)
        attempt->input = input_create(agent->base, agent->link, attempt->facts.job_id);
    input_add(attempt->input, fd);
}

/* A single reader in the launch's own process inherits its stdin, and so takes no more of it than a local
 * program would. */
static int open_stdin(struct local_attempt *attempt, int rank, int terminal, struct error *error)
{
    const struct stdio_spec *stdio = &attempt->facts.step->stdio;
    bool is_member = (size_t)rank < attempt->facts.order.layout.size;
    if (!is_member || (stdio->stdin_rank != STDIN_ALL && stdio->stdin_rank != rank))
        return attempt->agent->null_fd;
    if (stdio->terminal == TERMINAL_INTERACTIVE) {
        int master = fcntl(stream_fd(attempt->streams[attempt->stream_count - 1]), F_DUPFD_CLOEXEC, 0);
        if (master < 0)
            return fail_to_make("a terminal", error);
        feed(attempt, master);
        return terminal;
    }
    if (stdio->stdin_rank == rank && attempt->agent->whereabouts == AGENT_IN_COMMAND)
        return STDIN_FILENO;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_to_make("a pipe for its input", error);
    feed(attempt, ends[1]);
    return ends[0];
}

static int open_file(struct local_attempt *attempt, int rank, int which, struct command *command,
                     struct error *error)
{
    const struct attempt_facts *facts = &attempt->facts;
    if ((size_t)rank >= facts->order.layout.size)
        return attempt->first_files[which - 1];
    char *path = command_path(command, facts, facts->step->stdio.files[which - 1], error);
    struct file_request request = {path, attempt->step_number, facts->index, facts->number};
    int fd = path ? files_open(&attempt->files, &attempt->job->file_users, &request, error) : -1;
    free(path);
    if (facts->order.layout.tasks[rank].local_rank == 0)
        attempt->first_files[which - 1] = fd;
    return fd;
}

/* A lone task writes to its file itself. Several go through the agent, which merges them by lines. */
static int connect_file(struct local_attempt *attempt, int rank, int which, struct command *command,
                        struct task_stdio *stdio, struct error *error)
{
    int file = open_file(attempt, rank, which, command, error);
    if (file < 0 || attempt->task_count == 1)
        return stdio->fds[which] = file;
    stdio->is_own[which] = true;
    if ((stdio->fds[which] = stdio_open_pipe(attempt, rank, which, error)) < 0)
        return -1;
    int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return fail_to_make("a descriptor for its output", error);
    stream_merge_into(attempt->streams[attempt->stream_count - 1], copy, attempt->node_count > 1);
    return 0;
}

static int connect_output(struct local_attempt *attempt, int rank, int which, struct command *command,
                          struct task_stdio *stdio, struct error *error)
{
    const struct stdio_spec *spec = &attempt->facts.step->stdio;
    if (spec->files[which - 1])
        return connect_file(attempt, rank, which, command, stdio, error);
    stdio->is_own[which] = !keeps_pipes(attempt);
    stdio->fds[which] =
        spec->terminal ? open_terminal(attempt, rank, error) : open_output(attempt, rank, which, error);
    return stdio->fds[which] < 0 ? -1 : copy_newest(attempt, rank, which, error);
}

int stdio_open(struct local_attempt *attempt, int rank, struct command *command, struct task_stdio *stdio,
               struct error *error)
{
    const struct stdio_spec *spec = &attempt->facts.step->stdio;
    int *fds = stdio->fds;
    if (connect_output(attempt, rank, STDOUT_FILENO, command, stdio, error) < 0 ||
        (fds[0] = open_stdin(attempt, rank, fds[1], error)) < 0)
        return -1;
    stdio->is_own[0] = fds[0] != STDIN_FILENO && fds[0] != attempt->agent->null_fd && fds[0] != fds[1];
    if (!spec->terminal && !spec->merged)
        return connect_output(attempt, rank, STDERR_FILENO, command, stdio, error) < 0 ? -1 : 0;
    fds[2] = fds[1];
    return 0;
}

void stdio_close(const struct task_stdio *stdio)
{
    for (int i = 0; i < 3; i++)
        if (stdio->is_own[i] && stdio->fds[i] >= 0)
            close(stdio->fds[i]);
}
