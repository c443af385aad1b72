#include "launcher/word_file.h"

#include <string.h>

#include "runtime/base/buffer.h"

#define FILE_LIMIT (64 << 20)
#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static void split_line(char *line, struct strings *words)
{
    char *kept = line;
    for (const char *next = line; *next && *next != '#';) {
        size_t blanks = strspn(next, BLANKS);
        next += blanks;
        if (blanks == 0)
            *kept++ = *next++;
        else if (*next != '=' && kept > line && kept[-1] != '=')
            *kept++ = ' ';
    }
    *kept = '\0';
    strings_split(words, line, " ");
}

/* Cuts off the first line, which ends in LF, CRLF or CR. Leaves NULL after the last. */
static char *next_line(char **text)
{
    bool has_both = starts_with(*text + strcspn(*text, "\r\n"), "\r\n");
    char *line = strsep(text, "\r\n");
    if (has_both)
        ++*text;
    return line;
}

static int read_lines(const char *path, char *text, line_reader *read, void *context, struct error *error)
{
    bool is_empty = true;
    for (int number = 1; text; number++) {
        struct strings words = {0};
        split_line(next_line(&text), &words);
        is_empty &= words.count == 0;
        int result = words.count ? read(context, &words, error) : 0;
        strings_clear(&words);
        if (result < 0)
            return error_set(error, "%s:%d: %s", path, number, error->text);
    }
    return is_empty ? error_set(error, "%s has no entries", path) : 0;
}

int word_file_read(const char *path, line_reader *read, void *context, struct error *error)
{
    struct buffer text = {0};
    int result = buffer_read_file(&text, path, FILE_LIMIT, error);
    if (result == 0 && strlen(buffer_text(&text)) != text.length)
        result = error_set(error, "%s is not plain text: save it as UTF-8", path);
    if (result == 0 && starts_with(buffer_text(&text), BYTE_ORDER_MARK))
        buffer_drop(&text, strlen(BYTE_ORDER_MARK));
    if (result == 0)
        result = read_lines(path, text.data, read, context, error);
    buffer_clear(&text);
    return result;
}
