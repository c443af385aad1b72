/* The answer to a shell. Its first line is a kind, a tab, and the word being typed. For "words", each further
 * line is a replacement for that word, a tab and a description. The replacement ends with a space if nothing
 * can be added to it. The shell itself finds "files", "folders", "hosts" and "programs".
 * Invariant: a replacement has no character that a shell or a terminal would interpret. */
#pragma once

#include "runtime/base/buffer.h"

struct offers {
    const char *kind;
    const char *word;
    const char *rest; /* the end of `word`, which offers must start with; what is before it stays */
    struct buffer lines;
};

/* Passes over a text that does not match, or that would need quotes. `ending` is " ", "" or a separator. */
void offers_add(struct offers *offers, const char *text, const char *ending, const char *help);
/* Offers each of these finished words, which spaces separate. NULL has none. */
void offers_add_choices(struct offers *offers, const char *choices);

/* If the rest has this separator, keeps all up to the first, and returns that part to free. Else NULL. */
char *offers_pass(struct offers *offers, char separator);

/* Prints and clears them. */
void offers_finish(struct offers *offers);
