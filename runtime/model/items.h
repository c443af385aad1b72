/* The variables that differ between a step's indices: rows of values, or every combination of some lists. */
#pragma once

#include "runtime/base/wire.h"

#define ITEM_VARIABLE "MUSTER_ITEM"
/* No name that a user gives to a list's variable starts so. */
#define OWN_PREFIX "MUSTER_"
#define MOST_COLUMNS 4096
/* Linux passes no longer variable to a program. */
#define MOST_VARIABLE_BYTES ((size_t)128 << 10)

/* A zeroed one has no names. */
struct items {
    struct strings names;
    /* For a matrix, how many values each name has, and the values come name by name. Otherwise empty, and
     * they come row by row. */
    int64_t *choices;
    size_t choice_count;

    struct buffer values; /* each ends with a NUL */
    uint32_t *starts;     /* of each value */
    size_t value_count;
};

/* The value has no NUL in it, and all of them together stay under 4 GB. */
void items_add_value(struct items *items, const char *value, size_t length);
/* The number of rows or combinations, which the maker has kept within 2^63-1. */
int64_t items_count(const struct items *items);
/* Sets the variables of the row or combination at `position`, from 0. */
void items_variables(const struct items *items, int64_t position, struct strings *env);

void items_transfer(struct wire *wire, struct items *items);
void items_clear(struct items *items);
