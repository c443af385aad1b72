#include "launcher/completion_offers.h"

#include <stdio.h>
#include <string.h>

#include "runtime/base/strlist.h"

static bool is_plain(const char *text)
{
    return !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.+/=:,")];
}

void offers_add(struct offers *offers, const char *text, const char *ending, const char *help)
{
    if (starts_with(text, offers->rest) && is_plain(text) && is_plain(offers->word))
        buffer_printf(&offers->lines, "%.*s%s%s\t%s\n", (int)(offers->rest - offers->word), offers->word,
                      text, ending, help);
}

void offers_add_choices(struct offers *offers, const char *choices)
{
    struct strings words = {0};
    strings_split(&words, choices ? choices : "", " ");
    for (size_t i = 0; i < words.count; i++)
        offers_add(offers, words.items[i], " ", "");
    strings_clear(&words);
}

char *offers_pass(struct offers *offers, char separator)
{
    const char *start = offers->rest;
    const char *end = strchr(start, separator);
    if (!end)
        return NULL;
    offers->rest = end + 1;
    return xstrndup(start, (size_t)(end - start));
}

void offers_finish(struct offers *offers)
{
    printf("%s\t%s\n%s", offers->kind, is_plain(offers->word) ? offers->word : "",
           buffer_text(&offers->lines));
    buffer_clear(&offers->lines);
}
