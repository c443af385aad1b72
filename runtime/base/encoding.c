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

const char *next_line(const char *text)
{
    text += strcspn(text, LINE_ENDS);
    text += *text == '\r';
    return text + (*text == '\n');
}

struct character character_decode(const char *text)
{
    unsigned char lead = (unsigned char)*text;
    if (lead < 0x80)
        return (struct character){lead, 1};
    if (lead < 0xc2 || lead > 0xf4)
        return (struct character){NOT_UTF8, 1};
    int size = 2 + (lead >= 0xe0) + (lead >= 0xf0);
    int32_t code = lead & (0x7f >> size);
    for (int i = 1; i < size; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return (struct character){NOT_UTF8, 1};
        code = code << 6 | (text[i] & 0x3f);
    }
    return (struct character){code, size};
}

bool character_is_visible(int32_t code)
{
    static const int32_t hidden[][2] = {{NOT_UTF8, 0x1f}, {0x7f, 0xa0},     {0x200b, 0x200b},
                                        {0x200e, 0x200f}, {0x2028, 0x202f}, {0x2060, 0x206f},
                                        {0xfeff, 0xfeff}};
    for (size_t i = 0; i < COUNT_OF(hidden) && code >= hidden[i][0]; i++)
        if (code <= hidden[i][1])
            return false;
    return true;
}
