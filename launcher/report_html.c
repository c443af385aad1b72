#include "launcher/report_html.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/encoding.h"

#define REPLACEMENT "\xef\xbf\xbd"
#define HOUR_MS INT64_C(3600000)

static bool is_printable(struct character character)
{
    int32_t code = character.code;
    int shortest = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    return code == '\n' || code == '\t' ||
           (character_is_visible(code) && character.size == shortest && code <= 0x10ffff &&
            (code < 0xd800 || code > 0xdfff));
}

/* NULL for one that stands for itself. */
static const char *spelling_of(struct character character)
{
    static const char *const entities[] = {['"'] = "&#34;", ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;"};
    if (!is_printable(character))
        return REPLACEMENT;
    return (size_t)character.code < COUNT_OF(entities) ? entities[character.code] : NULL;
}

void html_text(struct buffer *out, const char *text, size_t most)
{
    for (size_t used = 0; *text;) {
        struct character character = character_decode(text);
        const char *spelling = spelling_of(character);
        size_t size = spelling ? strlen(spelling) : (size_t)character.size;
        used += size;
        if (used > most) {
            buffer_append_text(out, "…");
            return;
        }
        buffer_append(out, spelling ? spelling : text, size);
        text += character.size;
    }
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
