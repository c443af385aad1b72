#include "workflows/source.h"

#include <stdint.h>
#include <string.h>

#include "runtime/base/encoding.h"

#define NOT_UTF8 (-1)

struct character {
    int32_t code;
    int size;
};

static struct character decode(const char *text)
{
    unsigned char lead = (unsigned char)*text;
    if (lead < 0x80)
        return (struct character){lead, 1};
    uint32_t code;
    size_t size = utf8_decode(text, &code);
    return size > 0 ? (struct character){(int32_t)code, (int)size} : (struct character){NOT_UTF8, 1};
}

static bool ends_line(int32_t code)
{
    return code == '\n' || code == '\r' || code == 0x85 || code == 0x2028 || code == 0x2029;
}

/* Not a control, a no-break or zero-width space, a line separator or a change of writing direction. */
static bool is_visible(int32_t code)
{
    static const int32_t hidden[][2] = {{NOT_UTF8, 0x1f}, {0x7f, 0xa0},     {0x200b, 0x200b},
                                        {0x200e, 0x200f}, {0x2028, 0x202f}, {0x2060, 0x206f},
                                        {0xfeff, 0xfeff}};
    for (size_t i = 0; i < COUNT_OF(hidden) && code >= hidden[i][0]; i++)
        if (code <= hidden[i][1])
            return false;
    return true;
}

/* Appends the file's first `length` bytes as UTF-8, up to any flaw, which is as far as libyaml reads. */
static void append_text(struct buffer *out, const struct buffer *file, size_t length)
{
    struct decoded decoded = text_decode(file, length);
    buffer_append(out, decoded.text, decoded.length);
    buffer_clear(&decoded.converted);
}

/* Moves `at` over the character at `text`, and returns its size. */
static size_t advance(struct position *at, const char *text)
{
    struct character character = decode(text);
    if (ends_line(character.code))
        *at = (struct position){at->line + 1, 1};
    else
        at->column++;
    return text[0] == '\r' && text[1] == '\n' ? 2 : (size_t)character.size;
}

void source_clear(struct source *source)
{
    buffer_clear(&source->text);
    source->line = 0;
}

struct position source_position(const struct source *source, size_t offset)
{
    struct buffer before = {0};
    append_text(&before, source->bytes, offset < source->bytes->length ? offset : source->bytes->length);
    struct position at = {1, 1};
    for (size_t i = 0; i < before.length;)
        i += advance(&at, before.data + i);
    buffer_clear(&before);
    return at;
}

char *source_line(struct source *source, int line)
{
    if (source->line == 0)
        append_text(&source->text, source->bytes, source->bytes->length);
    if (source->line == 0 || source->line > line) {
        source->line = 1;
        source->line_offset = 0;
    }
    const char *text = buffer_text(&source->text);
    struct position at = {source->line, 1};
    while (at.line < line && source->line_offset < source->text.length)
        source->line_offset += advance(&at, text + source->line_offset);
    source->line = line;

    const char *start = text + source->line_offset;
    const char *end = start;
    while (*end && !ends_line(decode(end).code))
        end += decode(end).size;
    return xstrndup(start, (size_t)(end - start));
}

const char *line_from_column(const char *line, int column)
{
    for (; *line && column > 1; column--)
        line += decode(line).size;
    return line;
}

static void append_escape(struct buffer *out, const char *text, int32_t code)
{
    if (code == '\t' || code == '\n')
        buffer_append_text(out, code == '\t' ? "\\t" : "\\n");
    else if (code < 0x80)
        buffer_printf(out, "\\x%02x", (unsigned char)*text);
    else
        buffer_printf(out, "\\u%04x", (unsigned)code);
}

int append_printable(struct buffer *out, const char *text, int most)
{
    int written = 0;
    for (; *text && most > 0; most--) {
        struct character character = decode(text);
        size_t before = out->length;
        if (is_visible(character.code)) {
            buffer_append(out, text, (size_t)character.size);
            written++;
        } else {
            append_escape(out, text, character.code);
            written += (int)(out->length - before);
        }
        text += character.size;
    }
    return written;
}

bool is_printable(const char *text)
{
    while (*text && is_visible(decode(text).code))
        text += decode(text).size;
    return !*text;
}
