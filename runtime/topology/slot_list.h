/* Lists of CPUs by logical number, as rank files and --cpu-list have them: "13", "1,3-5" or "*" count over
 * the machine, and "0:1-2", "0:*" or "0:1;1:0,2" within packages. */
#pragma once

#include "runtime/base/error.h"

#define SLOT_ANY (-1)

struct slot_range {
    int package; /* or SLOT_ANY */
    int first;
    int last; /* or SLOT_ANY, for all that there are */
};

struct slot_list {
    struct slot_range *ranges;
    size_t count;
};

/* Fills a zeroed list, whose `ranges` the caller frees even on failure. */
int slot_list_parse(struct slot_list *list, const char *text, struct error *error);
int slot_list_check(const char *text, struct error *error);
