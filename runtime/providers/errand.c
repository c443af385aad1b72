#include "runtime/providers/errand.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/signals.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"
#include "runtime/link/ticket.h"
#include "runtime/providers/processes.h"

#define PATIENCE_MS 30000
#define LONGEST_PAUSE_MS 20
#define LONGEST_ANSWER (4 << 20)
#define TAIL_BYTES 700
#define TAIL_LINES 4

static size_t size_of(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 ? (size_t)file.st_size : 0;
}

static void append_end(int fd, size_t most, struct buffer *out)
{
    size_t size = size_of(fd);
    size_t wanted = MIN(size, most);
    ssize_t length = pread(fd, buffer_reserve(out, wanted), wanted, (off_t)(size - wanted));
    buffer_commit(out, length > 0 ? (size_t)length : 0);
}

static void append_tail(int fd, struct buffer *out)
{
    struct buffer text = {0};
    struct strings lines = {0};
    /* It takes more than it shows, so as to know a ticket whose start is cut off. */
    append_end(fd, 2 * (size_t)TAIL_BYTES, &text);
    for (size_t i = 0; i < text.length; i++)
        if ((unsigned char)text.data[i] < ' ' && !(text.data[i] == '\n' || text.data[i] == '\r'))
            text.data[i] = ' ';
    if (text.length > 0)
        ticket_hide_keys(text.data);
    strings_split(&lines, buffer_text(&text) + text.length - MIN(text.length, TAIL_BYTES), "\r\n");
    for (size_t i = lines.count - MIN(lines.count, TAIL_LINES); i < lines.count; i++)
        buffer_printf(out, "%s%s", lines.items[i], i + 1 < lines.count ? " | " : "");
    strings_clear(&lines);
    buffer_clear(&text);
}

void errand_log_tail(const char *log, struct buffer *out)
{
    int fd = open(log, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return;
    append_tail(fd, out);
    close(fd);
}

/* Files, unlike pipes, go on taking the output of what a command leaves behind. Returns -1 with errno. */
static int open_stdio(const struct errand *errand, int *stdio)
{
    if ((stdio[STDIN_FILENO] = memory_file(buffer_text(&errand->input), errand->input.length)) < 0)
        return -1;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        stdio[fd] = errand->log ? open(errand->log, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600)
                                : memory_file("", 0);
        if (stdio[fd] < 0)
            return -1;
    }
    return 0;
}

/* Returns the exit status or -1, and says how it ended. It looks at intervals, so as to take no signal from
 * the rest of the process. */
static int await(pid_t pid, const int *stdio, int64_t patience_ms, struct error *outcome)
{
    int64_t deadline = now_ms() + patience_ms;
    int status = 0;
    pid_t ended;
    for (int pause_ms = 1; (ended = waitpid(pid, &status, WNOHANG)) == 0;
         pause_ms = MIN(pause_ms + 1, LONGEST_PAUSE_MS)) {
        bool is_late = now_ms() > deadline;
        if (is_late || size_of(stdio[STDOUT_FILENO]) + size_of(stdio[STDERR_FILENO]) > LONGEST_ANSWER) {
            kill(-pid, SIGKILL);
            while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
                continue;
            return is_late
                       ? error_set(outcome, "it had not ended after %s", duration_format(patience_ms).text)
                       : error_set(outcome, "it printed more than %s", size_format(LONGEST_ANSWER).text);
        }
        poll(NULL, 0, pause_ms);
    }
    if (ended < 0)
        return error_set(outcome, "cannot wait for it: %s", strerror(errno));
    if (WIFSIGNALED(status))
        return error_set(outcome, "killed by %s", signal_name(WTERMSIG(status)).text);
    error_format(outcome, "exit status %d", WEXITSTATUS(status));
    return WEXITSTATUS(status);
}

static int run_on(struct errand *errand, const int *stdio, struct error *error)
{
    char *const *argv = errand->argv.items;
    pid_t pid;
    int failure = command_spawn(argv, errand->env.count ? errand->env.items : environ, stdio, &pid);
    if (failure)
        return error_set(error, "cannot run %s: %s", argv[0], strerror(failure));
    struct error outcome;
    int status = await(pid, stdio, errand->patience_ms ? errand->patience_ms : PATIENCE_MS, &outcome);
    if (!errand->log)
        append_end(stdio[STDOUT_FILENO], LONGEST_ANSWER, &errand->answer);
    if (status == 0)
        return 0;
    struct buffer said = {0};
    append_tail(stdio[size_of(stdio[STDERR_FILENO]) ? STDERR_FILENO : STDOUT_FILENO], &said);
    error_format(error, "%s failed: %s (%s)", argv[0], said.length ? said.data : "it gave no reason",
                 outcome.text);
    buffer_clear(&said);
    return status;
}

int errand_run(struct errand *errand, struct error *error)
{
    int stdio[] = {-1, -1, -1};
    int status = open_stdio(errand, stdio) == 0
                     ? run_on(errand, stdio, error)
                     : error_set(error, "cannot keep the output of %s in %s: %s", errand->argv.items[0],
                                 errand->log ? errand->log : "memory", strerror(errno));
    for (size_t i = 0; i < COUNT_OF(stdio) && stdio[i] >= 0; i++)
        close(stdio[i]);
    return status;
}

int errand_finish(struct errand *errand, struct error *error)
{
    int status = errand_run(errand, error);
    errand_clear(errand);
    return status == 0 ? 0 : -1;
}

int errand_ask(char *const *argv, struct buffer *answer, struct error *error)
{
    struct errand errand = {0};
    strings_extend(&errand.argv, argv);
    int status = errand_run(&errand, error);
    buffer_append(answer, buffer_text(&errand.answer), errand.answer.length);
    errand_clear(&errand);
    return status == 0 ? 0 : -1;
}

static bool is_plain(const char *word)
{
    for (const char *next = word; *next; next++)
        if (!isalnum((unsigned char)*next) && !strchr("/._-+,:@=%", *next))
            return false;
    return *word;
}

void shell_words_append(const struct strings *words, struct buffer *out)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *mark = is_plain(words->items[i]) ? "" : "'";
        buffer_printf(out, "%s%s", i ? " " : "", mark);
        for (const char *next = words->items[i]; *next; next++)
            buffer_printf(out, *next == '\'' ? "'\\%c'" : "%c", *next);
        buffer_append_text(out, mark);
    }
}

void errand_describe(const struct errand *errand, struct buffer *out)
{
    shell_words_append(&errand->argv, out);
    if (errand->input.length)
        buffer_printf(out, " <<'END'\n%sEND", errand->input.data);
    buffer_append_text(out, "\n");
}

void errand_clear(struct errand *errand)
{
    strings_clear(&errand->argv);
    strings_clear(&errand->env);
    buffer_clear(&errand->input);
    buffer_clear(&errand->answer);
}
