#include "runtime/base/encoding.h"

#include <iconv.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/base/strlist.h"

#define UTF8_MARK "\xef\xbb\xbf"

static struct decoded from_utf16(char *bytes, size_t length)
{
    struct buffer out = {0};
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter != -1) {
        size_t room = 2 * length;
        char *end = buffer_reserve(&out, room);
        iconv(converter, &bytes, &length, &end, &room);
        buffer_commit(&out, (size_t)(end - out.data));
        iconv_close(converter);
    }
    return (struct decoded){buffer_text(&out), out.length, length > 0, out};
}

struct decoded text_decode(const struct buffer *file, size_t length)
{
    const char *bytes = buffer_text(file);
    if (starts_with(bytes, "\xff\xfe") || starts_with(bytes, "\xfe\xff"))
        return from_utf16(file->data, length);
    size_t mark = starts_with(bytes, UTF8_MARK) ? MIN(strlen(UTF8_MARK), length) : 0;
    return (struct decoded){.text = bytes + mark, .length = length - mark};
}

size_t utf8_decode(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (*bytes < 0xc0 || *bytes >= 0xf8)
        return 0;
    size_t length = *bytes >= 0xf0 ? 4 : *bytes >= 0xe0 ? 3 : 2;
    *code = *bytes & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

const char *next_line(const char *text)
{
    text += strcspn(text, LINE_ENDS);
    text += *text == '\r';
    return text + (*text == '\n');
}
