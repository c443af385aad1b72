/* The keys that give indices as numbers. */
#pragma once

#include "workflows/reader.h"

key_reader indices_read;
key_reader indices_read_start;
key_reader indices_read_count;

/* Gives the step `count` indices, from its `start`. */
void indices_number(struct draft *draft, int64_t count, struct position at);
