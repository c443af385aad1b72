/* What a step takes from those that it needs with `each`: their indices, and their lists' variables. */
#pragma once

#include "workflows/reader.h"

/* Settles a step's indices and `list_steps`, once those of the steps that it needs are settled. */
void inherit(struct draft *draft);
