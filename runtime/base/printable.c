#include "runtime/base/printable.h"

#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "runtime/base/encoding.h"

/* How the start of a text is shown. */
struct glyph {
    size_t length; /* of what it stands for */
    size_t width;
    char text[8];
};

/* The upper control characters, line separators, and the marks that change the direction of text. */
static bool is_command(uint32_t code)
{
    return code < 0xa0 || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* A character that the C library does not know counts as wide, so that a line is never too long. */
static size_t width_of(uint32_t code)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unicode);
    locale_t own = uselocale(unicode);
    int width = wcwidth((wchar_t)code);
    uselocale(own);
    return width < 0 ? 2 : (size_t)width;
}

static size_t plain_length(const char *text)
{
    size_t length = 0;
    while (text[length] >= ' ' && text[length] <= '~')
        length++;
    return length;
}

static struct glyph glyph_at(const char *text)
{
    if (*text >= ' ' && *text <= '~')
        return (struct glyph){1, 1, {*text}};
    uint32_t code = 0;
    struct glyph glyph = {.length = utf8_decode(text, &code)};
    if (glyph.length == 0) {
        glyph.length = 1;
        glyph.width = (size_t)snprintf(glyph.text, sizeof glyph.text, "\\x%02x", (unsigned char)*text);
    } else if (is_command(code)) {
        glyph.width = (size_t)snprintf(glyph.text, sizeof glyph.text, "\\u%04x", (uint16_t)code);
    } else {
        memcpy(glyph.text, text, glyph.length);
        glyph.width = width_of(code);
    }
    return glyph;
}

size_t printable_width(const char *text)
{
    size_t width = plain_length(text);
    for (text += width; *text;) {
        struct glyph glyph = glyph_at(text);
        width += glyph.width;
        text += glyph.length;
    }
    return width;
}

size_t printable_append(struct buffer *out, const char *text, size_t most)
{
    size_t width = plain_length(text);
    if (!text[width] && width <= most) {
        buffer_append(out, text, width);
        return width;
    }
    bool is_cut = most > 0 && printable_width(text) > most;
    for (width = 0; *text;) {
        struct glyph glyph = glyph_at(text);
        if (width + glyph.width + is_cut > most)
            break;
        buffer_append_text(out, glyph.text);
        width += glyph.width;
        text += glyph.length;
    }
    buffer_append(out, "~", is_cut);
    return width + is_cut;
}

void printable_append_lines(struct buffer *out, const char *text)
{
    while (*text) {
        struct glyph glyph = *text == '\n' || *text == '\t' ? (struct glyph){1, 0, {*text}} : glyph_at(text);
        buffer_append_text(out, glyph.text);
        text += glyph.length;
    }
    buffer_append_text(out, "\n");
}
