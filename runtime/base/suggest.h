/* "Did you mean": finds the known word that is nearest to a mistyped one. */
#pragma once

struct suggestion {
    const char *typed;
    const char *best; /* NULL while nothing is near enough */
    int distance;
};

/* Start from `{.typed = word}` and offer each known word. `candidate` must outlive the suggestion. */
void suggestion_offer(struct suggestion *suggestion, const char *candidate);
