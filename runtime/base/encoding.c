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
