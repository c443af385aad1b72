/* A hash table from names to positions in an array. A zeroed table is empty. It borrows the names. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Private. Open addressing, because chained buckets cost a workflow of 100,000 steps 0.15 s in cache misses.
 */
struct names {
    struct name *entries; /* in the order of adding */
    size_t count;
    struct slot *slots; /* NULL while there are so few that they are simply searched */
    size_t slot_count;  /* a power of two */
};

/* `name` must not be there yet. */
void names_add(struct names *names, const char *name, size_t position);
/* `position` may be NULL. */
bool names_find(const struct names *names, const char *name, size_t *position);
void names_clear(struct names *names);

struct suggestion;

/* Offers names while `*allowance` lasts. It keeps many errors among many names from taking quadratic time. */
void names_offer(const struct names *names, struct suggestion *suggestion, size_t *allowance);
