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

/* Overlapping strides, and needs of kind `each`, turn a few characters into many ranges. This many, in all.
 */
#define MOST_SPELLED_RANGES 2000000

#define MOST_NAME_BYTES 200

#define MOST_COMBINATIONS 1000000000000
/* The lists that give one step its variables. A chain of steps could otherwise gather them without end. */
#define MOST_LISTS 64
#define MOST_LICENSES 1000000000
#define MOST_RETRIES 1000000

/* How many known names are compared with mistyped ones, in all. */
#define MOST_COMPARISONS 500000

/* All that `config set` has changed in an instance, as YAML. */
#define MOST_CHANGED_BYTES ((size_t)256 << 10)
