#include "launcher/report_html.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/printable.h"

#define HOUR_MS INT64_C(3600000)
#define LONGEST_CHARACTER 4

void html_text(struct buffer *out, const char *text, size_t most)
{
    static const char *const entities[256] = {
        ['"'] = "&#34;", ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;"};
    char *start = xstrndup(text, strnlen(text, most + LONGEST_CHARACTER));
    struct buffer plain = {0};
    printable_append_lines(&plain, start);
    size_t limit = out->length + most;
    for (size_t i = 0; i + 1 < plain.length; i++) {
        unsigned char byte = (unsigned char)plain.data[i];
        bool starts_character = (byte & 0xc0) != 0x80;
        if (starts_character && out->length >= limit) {
            buffer_append_text(out, "…");
            break;
        }
        if (entities[byte])
            buffer_append_text(out, entities[byte]);
        else
            buffer_append(out, &byte, 1);
    }
    buffer_clear(&plain);
    free(start);
}

void html_index(struct buffer *out, const struct step_status *step, int64_t index, size_t most)
{
    html_text(out, step->name, most);
    if (step->indexed)
        buffer_printf(out, "/%" PRId64, index);
}

void html_badge(struct buffer *out, enum state state)
{
    buffer_printf(out, "<span class=\"badge %s\">%s</span>", state_name(state), state_name(state));
}

void html_note(struct buffer *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    buffer_printf(out, "<p class=note>%s</p>\n", text);
    free(text);
}

void html_key(struct buffer *out, const char *class, const char *text)
{
    buffer_printf(out, "<span><i class=\"%s\"></i>", class);
    html_text(out, text, 40);
    buffer_append_text(out, "</span>");
}

struct quantity count_format(uint64_t count)
{
    char digits[LONGEST_NUMBER + 1];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct quantity result = {{0}};
    char *to = result.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *to++ = ',';
        *to++ = digits[i];
    }
    return result;
}

struct quantity span_format(int64_t ms)
{
    return duration_format(ms - ms % (ms >= 24 * HOUR_MS ? HOUR_MS : ms >= HOUR_MS ? 60000 : 1));
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
