/* A hash table from names to positions in an array. A zeroed table is empty. It borrows the names. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define FEW_NAMES 8

/* Private. Most tables are tiny, so the first few names need no allocation. */
struct names {
    struct {
        const char *name;
        size_t position;
    } few[FEW_NAMES];
    size_t few_count;
    struct name *head;
};

/* `name` must not be there yet. */
void names_add(struct names *names, const char *name, size_t position);
/* `position` may be NULL. */
bool names_find(const struct names *names, const char *name, size_t *position);
void names_clear(struct names *names);

struct suggestion;

/* Offers names while `*allowance` lasts. It keeps many errors among many names from taking quadratic time. */
void names_offer(const struct names *names, struct suggestion *suggestion, size_t *allowance);
