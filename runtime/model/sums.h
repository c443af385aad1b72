/* Inside the model: the sums that resizing keeps about one pool, or one resource of a node. */
#pragma once

#include <stdint.h>

/* A sum that holds under one mark, and is 0 under any other, so that none has to be reset. */
struct sum {
    uint64_t mark;
    int64_t value;
};

struct sums {
    struct sum promised; /* to the resizes that wait, under the model's `promise_mark` */
    struct sum line;     /* 1 + its position in the bill that is being drawn up */
    struct sum kept;     /* in a search for an impasse: by work that is not about to end */
    struct sum awaited;  /* likewise: by the resizes that are stuck */
};

static inline int64_t sum_get(const struct sum *sum, uint64_t mark)
{
    return sum->mark == mark ? sum->value : 0;
}

/* Returns the new value. */
static inline int64_t sum_add(struct sum *sum, uint64_t mark, int64_t amount)
{
    *sum = (struct sum){mark, sum_get(sum, mark) + amount};
    return sum->value;
}
