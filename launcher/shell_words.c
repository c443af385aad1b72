#include "launcher/shell_words.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/buffer.h"

#define BLANKS " \t\n"

/* Returns what follows the word. */
static const char *take_word(const char *at, struct buffer *word)
{
    const char *home = getenv("HOME");
    if (home && starts_with(at, "~/")) {
        buffer_append_text(word, home);
        at++;
    }
    for (char quote = 0; *at && (quote || !strchr(BLANKS, *at)); at++) {
        if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
            buffer_append(word, ++at, 1);
        else if (*at == quote)
            quote = 0;
        else if (!quote && strchr("'\"", *at))
            quote = *at;
        else
            buffer_append(word, at, 1);
    }
    return at;
}

void shell_words_split(struct strings *words, const char *line)
{
    do {
        while (*line && (strchr(BLANKS, *line) || starts_with(line, "\\\n")))
            line++;
        struct buffer word = {0};
        line = take_word(line, &word);
        strings_adopt(words, buffer_take(&word));
    } while (*line);
}
