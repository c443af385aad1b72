#include "runtime/wireup/pmi_line.h"

#include <limits.h>
#include <string.h>

#include "runtime/base/strlist.h"
#include "runtime/base/units.h"

int pmi_line_parse(struct pmi_line *line, const char *data, size_t length, struct error *error)
{
    if (length > PMI_LINE_LIMIT)
        return error_set(error, "the line is longer than %d bytes", PMI_LINE_LIMIT);
    if (memchr(data, '\0', length))
        return error_set(error, "the line holds a NUL byte");
    memcpy(line->text, data, length);
    line->text[length] = '\0';
    line->length = length;
    if (!starts_with(line->text, "cmd="))
        return error_set(error, "\"%.40s\" does not start with \"cmd=\"", line->text);
    for (size_t i = 0; i < length; i++) {
        if (line->text[i] == '\\')
            i++;
        else if (line->text[i] == ' ')
            line->text[i] = '\0';
    }
    return 0;
}

const char *pmi_line_get(const struct pmi_line *line, const char *name)
{
    size_t length = strlen(name);
    for (const char *field = line->text; field < line->text + line->length; field += strlen(field) + 1)
        if (strncmp(field, name, length) == 0 && field[length] == '=')
            return field + length + 1;
    return NULL;
}

int pmi_line_text(const struct pmi_line *line, const char *name, size_t limit, const char **text,
                  struct error *error)
{
    *text = pmi_line_get(line, name);
    if (!*text)
        return error_set(error, "\"%.40s\" lacks the field \"%s\"", line->text, name);
    if (strlen(*text) > limit)
        return error_set(error, "the field \"%s\" is longer than %zu bytes", name, limit);
    return 0;
}

int pmi_line_int(const struct pmi_line *line, const char *name, int *number, struct error *error)
{
    const char *text;
    int64_t value;
    if (pmi_line_text(line, name, sizeof "-2147483648", &text, error) < 0 ||
        number_parse(text, INT_MIN, INT_MAX, &value, error) < 0)
        return -1;
    *number = (int)value;
    return 0;
}
