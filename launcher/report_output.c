#include "launcher/report_output.h"

#include <string.h>

#include "runtime/link/logs.h"

#define MOST_BYTES 2000
#define MOST_LINES 15

struct screen {
    struct buffer text;
    size_t line_start;
    bool has_returned; /* so that the next character starts its line afresh */
    int rank;          /* of the open line */
};

/* Of the control sequence at `at`, or 0. */
static size_t sequence_length(const char *at)
{
    if (at[0] != '\033' || at[1] != '[')
        return 0;
    size_t length = 2 + strspn(at + 2, "0123456789;:?");
    return at[length] >= '@' && at[length] <= '~' ? length + 1 : 0;
}

static void end_line(struct screen *screen)
{
    buffer_append_text(&screen->text, "\n");
    screen->line_start = screen->text.length;
    screen->has_returned = false;
}

static void put(struct screen *screen, const char *at, bool is_labelled)
{
    if (screen->has_returned)
        screen->text.length = screen->line_start;
    screen->has_returned = false;
    if (is_labelled && screen->text.length == screen->line_start)
        buffer_printf(&screen->text, "%d: ", screen->rank);
    if (*at)
        buffer_append(&screen->text, at, 1);
    else
        buffer_append_text(&screen->text, "\\x00");
}

static void show(struct screen *screen, const struct message *piece, bool is_labelled)
{
    if (piece->rank != screen->rank && screen->text.length > screen->line_start)
        end_line(screen);
    screen->rank = piece->rank;
    const char *bytes = buffer_text(&piece->tail);
    for (size_t i = 0; i < piece->tail.length; i++) {
        size_t hidden = sequence_length(bytes + i);
        if (hidden > 0)
            i += hidden - 1;
        else if (bytes[i] == '\r')
            screen->has_returned = true;
        else if (bytes[i] == '\n')
            end_line(screen);
        else
            put(screen, bytes + i, is_labelled);
    }
}

static void append_last_lines(const struct buffer *text, bool is_cut, struct buffer *out)
{
    const char *all = buffer_text(text);
    size_t end = text->length;
    while (end > 0 && all[end - 1] == '\n')
        end--;
    size_t start = end;
    for (int lines = 1; start > 0 && (all[start - 1] != '\n' || lines++ < MOST_LINES);)
        start--;
    if (start > 0 || is_cut)
        buffer_append_text(out, start > 0 ? "…\n" : "…");
    buffer_append(out, all + start, end - start);
}

int last_output_fetch(struct session *session, const struct job_status *status, const struct account *account,
                      struct buffer *out, struct error *error)
{
    struct logs_request wanted = {
        .step = account->step, .attempt = account->attempt, .last_bytes = MOST_BYTES};
    idset_add(&wanted.indices, account->index);
    struct message request = {.type = MESSAGE_LOGS, .job = status->id};
    struct wire wire = wire_writer(&request.tail);
    logs_request_transfer(&wire, &wanted);
    struct answer answer = {0};
    int result = session_ask(session, &request, &answer, error);
    struct screen screen = {0};
    size_t bytes = 0;
    for (size_t i = answer.output_count; i-- > 0;) {
        show(&screen, &answer.output[i], status->steps[account->step].tasks > 1);
        bytes += answer.output[i].tail.length;
    }
    append_last_lines(&screen.text, bytes >= MOST_BYTES, out);
    buffer_clear(&screen.text);
    answer_clear(&answer);
    buffer_clear(&request.tail);
    idset_clear(&wanted.indices);
    return result;
}
