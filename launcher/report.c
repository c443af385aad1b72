#include "launcher/report.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/commands.h"
#include "launcher/report_timeline.h"
#include "launcher/usage_walk.h"
#include "runtime/base/system.h"

static void add_account(void *context, const struct account *account)
{
    struct report *report = context;
    step_usage_add(&report->steps[account->step], account);
    step_usage_add(&report->all, account);
    timeline_add(report->timeline, account);
    failures_add(report->failures, account);
}

static int fetch_chronicle(struct session *session, int64_t job, struct chronicle *chronicle,
                           struct error *error)
{
    struct answer answer = {0};
    if (session_ask(session, &(struct message){.type = MESSAGE_CHRONICLE, .job = job}, &answer, error) < 0)
        return -1;
    struct wire wire = message_reader(&answer.last);
    chronicle_transfer(&wire, chronicle);
    answer_clear(&answer);
    return wire_finish(&wire) ? 0
                              : error_set(error, "the job's times are damaged: \"muster usage\" needs none");
}

static int gather(struct session *session, const struct target *target, struct report *report,
                  struct error *error)
{
    if (session_status(session, MESSAGE_STATUS, target->job, &report->status, error) < 0 ||
        fetch_chronicle(session, target->job, &report->chronicle, error) < 0)
        return -1;
    report->status.id = target->job;
    report->is_live = !state_is_final(report->status.state) || session->is_orphaned;
    report->steps = xcalloc(report->status.step_count, sizeof *report->steps);
    report->timeline = timeline_create(&report->chronicle, report->is_live);
    report->failures = failures_create(&report->status);
    if (usage_walk(session, target, &report->status, add_account, report, error) < 0)
        return -1;
    timeline_finish(report->timeline);
    failures_finish(report->failures, session);
    return 0;
}

static void report_clear(struct report *report)
{
    failures_destroy(report->failures);
    timeline_destroy(report->timeline);
    free(report->steps);
    chronicle_clear(&report->chronicle);
    job_status_clear(&report->status);
}

/* These two return an errno, or 0. */
static int write_to(int fd, const struct buffer *page)
{
    if (fd < 0)
        return errno;
    int cause = write_all(fd, page->data, page->length) < 0 ? errno : 0;
    return close(fd) < 0 && !cause ? errno : cause;
}

/* A file is replaced whole or not at all, through any link, and is open to no more people than it was. */
static int save(const char *file, const struct buffer *page)
{
    struct stat old;
    bool exists = stat(file, &old) == 0;
    if (strcmp(file, "-") == 0)
        return write_to(dup(STDOUT_FILENO), page);
    if (exists && !S_ISREG(old.st_mode))
        return write_to(open(file, O_WRONLY | O_CLOEXEC), page);
    char *real = realpath(file, NULL);
    const char *path = real ? real : file;
    char *draft = xasprintf("%.*s.muster-%s", (int)(basename(path) - path), path, token_create().text);
    int cause = write_to(
        open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? old.st_mode & 0666 : 0666), page);
    if (!cause && rename(draft, path) < 0)
        cause = errno;
    if (cause)
        unlink(draft);
    free(draft);
    free(real);
    return cause;
}

/* As when the workflow's name is typed after -o. */
static bool would_spoil(const char *file)
{
    struct stat old;
    char *real = realpath(file, NULL);
    bool spoils = real && stat(real, &old) == 0 && S_ISREG(old.st_mode) && old.st_size > 0 &&
                  !strcasestr(basename(real), ".htm");
    free(real);
    return spoils;
}

static int make_report(struct session *session, struct target *target, void *context, struct error *error)
{
    const char *file = *(const char **)context;
    if (target->step_name)
        return error_set(error, "a report covers a whole job: give only %" PRId64, target->job);
    if (would_spoil(file))
        return error_set(error, "%s exists, and only an .html file is replaced: give -o another name", file);
    struct report report = {0};
    struct buffer page = {0};
    int result = gather(session, target, &report, error);
    if (result == 0) {
        report_print(&report, &page);
        int cause = save(file, &page);
        if (cause)
            result = error_set(error, "cannot write %s: %s; give -o another place", file, strerror(cause));
    }
    buffer_clear(&page);
    report_clear(&report);
    return result;
}

int command_report(char **arguments)
{
    static const struct option_spec output_option_table[] = {
        {"-o, --output", "FILE", "Write the page there; - is stdout", option_text, 0}, {0}};
    const char *state = NULL;
    const char *file = NULL;
    const char *job;
    const struct command_line line = {
        "muster report", "[OPTIONS] JOB -o FILE",
        "Writes one HTML page: a job's steps, its timeline by node, what it used, and its failures.",
        "last -o report.html",
        (struct option_group[]){
            {"Options", output_option_table, &file}, {NULL, state_option_table, &state}, {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &job, 1, 1);
    if (parsed == PARSE_GO_ON && !(file && *file))
        parsed = options_refuse(&line, "name the file to write, as in -o report.html");
    return parsed == PARSE_GO_ON ? target_run(state, job, make_report, &file) : options_exit_status(parsed);
}
