/* Makes a job's steps from `steps` and `defaults`. */
#pragma once

#include "workflows/reader.h"

/* Both are maps. `defaults` may be NULL. */
void steps_read(struct reader *reader, const struct node *steps, const struct node *defaults);
