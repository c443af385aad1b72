/* The `needs` key: which steps wait for which. */
#pragma once

#include "workflows/reader.h"

void needs_read(struct draft *draft, const struct entry *entry);

/* Reports cycles, once every step has been read. */
void needs_check(struct reader *reader);
