#include "runtime/wireup/node_names.h"

#include <stdlib.h>
#include <string.h>

/* Without the underscore, so that no host keeps a name that is made up for another. */
#define LABEL_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

/* The libraries drop a name's domain, so only what comes before it tells two hosts apart. */
struct label {
    const char *host;
    size_t length;
    size_t node;
};

static int compare_labels(const void *one, const void *other)
{
    const struct label *a = one, *b = other;
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return memcmp(a->host, b->host, a->length);
}

static bool will_do(const struct label *sorted, size_t count, size_t i)
{
    const char *host = sorted[i].host;
    return sorted[i].length > 0 && host[strspn(host, LABEL_LETTERS ".")] == '\0' &&
           (i == 0 || compare_labels(&sorted[i - 1], &sorted[i]) != 0) &&
           (i + 1 == count || compare_labels(&sorted[i], &sorted[i + 1]) != 0);
}

struct strings node_names(const struct layout *layout)
{
    size_t count = (size_t)layout->node_count;
    struct strings names = {0};
    struct label *labels = xcalloc(count, sizeof *labels);
    for (size_t node = 0; node < count; node++) {
        const char *host = layout->nodes[node].host;
        labels[node] = (struct label){host, strspn(host, LABEL_LETTERS), node};
        strings_add(&names, host);
    }
    qsort(labels, count, sizeof *labels, compare_labels);
    for (size_t i = 0; i < count; i++) {
        const struct label *label = &labels[i];
        if (will_do(labels, count, i))
            continue;
        free(names.items[label->node]);
        names.items[label->node] = xasprintf("%.*s_%zu", (int)label->length, label->host, label->node);
    }
    free(labels);
    return names;
}
