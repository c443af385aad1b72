#include "runtime/base/error.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/base/printable.h"

void error_format(struct error *error, const char *format, ...)
{
    struct error fresh;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    *error = fresh;
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    struct buffer line = {0};
    printable_append_lines(&line, text);
    fprintf(stderr, "muster: %s", buffer_text(&line));
    buffer_clear(&line);
    free(text);
}
