/* Counts failed attempts by step and reason, and shows some of each kind with the end of their output. */
#include "launcher/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "launcher/report_output.h"
#include "runtime/base/signals.h"

#define MOST_KINDS 20
#define MOST_SHOWN 24
#define MOST_OF_A_KIND 5
#define INDICES_WIDTH 40
/* Once escaped. More than last_output_fetch() can give, since the end matters most. */
#define MOST_OUTPUT_BYTES 13000

struct sample {
    struct account account; /* without its other nodes */
    bool is_shown;
    struct buffer output;
    char *trouble; /* why that cannot be read */
};

struct kind {
    int step;
    struct quantity reason;
    uint64_t count;
    struct idset indices; /* the first ones */
    struct sample samples[MOST_OF_A_KIND];
};

struct kinds {
    struct kind items[MOST_KINDS];
    size_t count;
    uint64_t attempts;
    uint64_t unlisted;
};

enum fate {
    FINAL,
    RETRIED,
    FATE_COUNT
};

struct failures {
    const struct job_status *status;
    struct kinds fates[FATE_COUNT];
    struct sample first; /* the one that the job's verdict names */
    int first_step;
    int64_t first_index;
    struct account pending; /* until the next account tells whether it was its index's last; or attempt 0 */
    uint64_t shown;
};

struct quantity failure_reason(const struct account *account)
{
    static const char *const words[][2] = {
        {"timeout", "timed out"}, {"out-of-memory", "ran out of memory"}, {"node-lost", "lost a node"}};
    const char *cause = account->cause ? account->cause : "exit";
    struct quantity reason = {"exited with status "};
    if (strcmp(cause, "signal") == 0 && account->exit_code > 128)
        snprintf(reason.text, sizeof reason.text, "was killed by %.20s",
                 signal_name(account->exit_code - 128).text);
    else
        *number_write(reason.text + strlen(reason.text), account->exit_code) = '\0';
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(cause, words[i][0]) == 0)
            snprintf(reason.text, sizeof reason.text, "%s", words[i][1]);
    return reason;
}

struct failures *failures_create(const struct job_status *status)
{
    struct failures *failures = xcalloc(1, sizeof *failures);
    failures->status = status;
    failures->first_step = NO_STEP;
    const char *target = status->failed_target ? status->failed_target : "";
    size_t length = strcspn(target, "/");
    for (size_t i = 0; i < status->step_count; i++)
        if (strncmp(status->steps[i].name, target, length) == 0 && !status->steps[i].name[length])
            failures->first_step = (int)i;
    failures->first_index = target[length] ? strtoll(target + length + 1, NULL, 10) : 0;
    return failures;
}

static void sample_clear(struct sample *sample)
{
    account_clear(&sample->account);
    buffer_clear(&sample->output);
    free(sample->trouble);
}

void failures_destroy(struct failures *failures)
{
    if (!failures)
        return;
    for (struct kinds *kinds = failures->fates; kinds < failures->fates + FATE_COUNT; kinds++) {
        for (struct kind *kind = kinds->items; kind < kinds->items + kinds->count; kind++) {
            idset_clear(&kind->indices);
            for (size_t i = 0; i < MOST_OF_A_KIND; i++)
                sample_clear(&kind->samples[i]);
        }
    }
    sample_clear(&failures->first);
    account_clear(&failures->pending);
    free(failures);
}

/* NULL for a new one, once there are too many. */
static struct kind *find_kind(struct kinds *kinds, const struct account *account)
{
    struct quantity reason = failure_reason(account);
    for (size_t i = kinds->count; i-- > 0 && kinds->items[i].step == account->step;)
        if (strcmp(kinds->items[i].reason.text, reason.text) == 0)
            return &kinds->items[i];
    if (kinds->count == MOST_KINDS)
        return NULL;
    kinds->items[kinds->count] = (struct kind){account->step, reason};
    return &kinds->items[kinds->count++];
}

static void settle(struct failures *failures, bool was_last)
{
    struct account *account = &failures->pending;
    if (account->attempt == 0)
        return;
    const struct idset *failed = &failures->status->steps[account->step].indices[STATE_FAILED];
    bool is_final = was_last && idset_contains(failed, account->index);
    struct kinds *kinds = &failures->fates[is_final ? FINAL : RETRIED];
    struct kind *kind = find_kind(kinds, account);
    struct sample *sample = kind && kind->count < MOST_OF_A_KIND ? &kind->samples[kind->count] : NULL;
    if (is_final && account->step == failures->first_step && account->index == failures->first_index)
        sample = &failures->first;
    kinds->attempts++;
    kinds->unlisted += !kind;
    if (kind)
        kind->count++;
    if (kind && idset_range_count(&kind->indices) < INDICES_WIDTH)
        idset_add(&kind->indices, account->index);
    if (sample)
        sample->account = *account;
    else
        account_clear(account);
    *account = (struct account){0};
}

void failures_add(struct failures *failures, const struct account *account)
{
    struct account *pending = &failures->pending;
    settle(failures, account->step != pending->step || account->index != pending->index);
    if (account->state != STATE_FAILED || account->attempt <= 0 || account->index < 0)
        return;
    *pending = *account;
    pending->other_nodes = (struct idset){0};
    pending->cause = account->cause ? xstrdup(account->cause) : NULL;
    pending->values = account->values ? xstrdup(account->values) : NULL;
}

static void fetch(struct failures *failures, struct sample *sample, struct session *session)
{
    if (sample->account.attempt == 0 || failures->shown == MOST_SHOWN)
        return;
    failures->shown++;
    sample->is_shown = true;
    struct error error;
    if (last_output_fetch(session, failures->status, &sample->account, &sample->output, &error) < 0)
        sample->trouble = xstrdup(error.text);
}

/* Each kind gets one before any gets two, and one that was tried again gets no more. */
void failures_finish(struct failures *failures, struct session *session)
{
    settle(failures, true);
    fetch(failures, &failures->first, session);
    for (size_t round = 0; round < MOST_OF_A_KIND; round++)
        for (enum fate fate = FINAL; fate <= (round == 0 ? RETRIED : FINAL); fate++)
            for (size_t i = 0; i < failures->fates[fate].count; i++)
                fetch(failures, &failures->fates[fate].items[i].samples[round], session);
}

static void print_kinds(const struct failures *failures, enum fate fate, struct buffer *out)
{
    const struct kinds *kinds = &failures->fates[fate];
    const char *outcome = fate == FINAL ? "failed" : "tried again";
    for (const struct kind *kind = kinds->items; kind < kinds->items + kinds->count; kind++) {
        const struct step_status *step = &failures->status->steps[kind->step];
        char *indices = idset_brief(&kind->indices, INDICES_WIDTH);
        buffer_append_text(out, "<tr><td>");
        html_text(out, step->name, 40);
        buffer_printf(out, "<td class=left>%s<td class=left>%s<td>%s<td class=left><code>%s</code>\n",
                      kind->reason.text, outcome, count_format(kind->count).text,
                      step->indexed ? indices : "");
        free(indices);
    }
    if (kinds->unlisted > 0)
        buffer_printf(out, "<tr><td colspan=2><i>other steps and reasons</i><td class=left>%s<td>%s<td>\n",
                      outcome, count_format(kinds->unlisted).text);
}

static void print_node(const struct chronicle *chronicle, const struct account *account, struct buffer *out)
{
    const char *host = NULL;
    for (size_t i = 0; i < chronicle->stay_count; i++) {
        const struct stay *stay = &chronicle->stays[i];
        if (stay->node == account->node && stay->run == account->run &&
            (!host || stay->joined_ms <= account->started_ms))
            host = stay->host;
    }
    if (!host)
        return;
    buffer_printf(out, " · node %" PRId64 " (", account->node);
    html_text(out, host, 255);
    buffer_printf(out, ") · %s", span_format(MAX(account->ended_ms - account->started_ms, 0)).text);
}

static void print_sample(const struct report *report, const struct sample *sample, const char *remark,
                         struct buffer *out)
{
    if (!sample->is_shown)
        return;
    const struct account *account = &sample->account;
    const struct step_status *step = &report->status.steps[account->step];
    buffer_append_text(out, "<article><h3>");
    html_index(out, step, account->index, 100);
    buffer_printf(out, " %s <small>%sattempt %d", failure_reason(account).text, remark, account->attempt);
    print_node(&report->chronicle, account, out);
    buffer_append_text(out, "</small></h3>");
    if (account->values) {
        buffer_append_text(out, "<p><code>");
        html_text(out, account->values, 1100);
        buffer_append_text(out, "</code></p>");
    }
    if (sample->output.length > 0) {
        buffer_append_text(out, "<pre>\n");
        html_text(out, sample->output.data, MOST_OUTPUT_BYTES);
        buffer_printf(out, "</pre><p class=note><code>muster logs %" PRId64 "/", report->status.id);
        html_index(out, step, account->index, 100);
        buffer_printf(out, " --attempt %d</code></p>", account->attempt);
    } else {
        buffer_append_text(out, "<p class=note>");
        html_text(out, sample->trouble ? sample->trouble : "No output is stored.", 600);
        buffer_append_text(out, "</p>");
    }
    buffer_append_text(out, "</article>\n");
}

void failures_print(const struct failures *failures, const struct report *report, struct buffer *out)
{
    uint64_t attempts = failures->fates[FINAL].attempts + failures->fates[RETRIED].attempts;
    if (attempts == 0)
        return;
    buffer_append_text(out,
                       "<section id=failures><h2>Failures</h2>\n<div class=wide><table><tr><th>Step"
                       "<th class=left>Reason<th class=left>Outcome<th>Attempts<th class=left>Indices\n");
    print_kinds(failures, FINAL, out);
    print_kinds(failures, RETRIED, out);
    buffer_append_text(out, "</table></div>\n");
    if (failures->shown < attempts)
        html_note(out, "Of the %s failed attempts, %" PRIu64 " are shown here with their last output.",
                  count_format(attempts).text, failures->shown);
    print_sample(report, &failures->first, "the first failure · ", out);
    for (enum fate fate = FINAL; fate < FATE_COUNT; fate++)
        for (size_t i = 0; i < failures->fates[fate].count; i++)
            for (size_t n = 0; n < MOST_OF_A_KIND; n++)
                print_sample(report, &failures->fates[fate].items[i].samples[n],
                             fate == FINAL ? "" : "tried again · ", out);
    buffer_append_text(out, "</section>\n");
}
