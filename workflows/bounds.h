/* The limits on a workflow file. They bound time and memory, and docs/workflows.md lists them. */
#pragma once

#include <stddef.h>

#define MOST_FILE_BYTES ((size_t)32 << 20)
#define MOST_NODES 2000000
/* libyaml takes quadratic time over deep nesting. */
#define MOST_DEPTH 64

/* A node's weight is its size with every alias written out: its text, and this much for each node in it. */
#define NODE_WEIGHT 32
#define MOST_WEIGHT ((size_t)256 << 20)

/* Overlapping strides turn a few characters into many ranges. This many, in all steps together. */
#define MOST_SPELLED_RANGES 2000000

#define MOST_NAME_BYTES 200
/* Linux passes no longer variable to a program. */
#define MOST_VARIABLE_BYTES ((size_t)128 << 10)

/* How many known names are compared with mistyped ones, in all. */
#define MOST_COMPARISONS 500000
