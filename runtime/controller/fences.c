#include "runtime/controller/fences.h"

#include <stdlib.h>
#include <utlist.h>

struct fence {
    int64_t number;
    size_t part_count;
    struct buffer *parts;
    struct idset entered;
    size_t missing;
    struct fence *next;
};

static void drop(struct fences *fences, struct fence *fence)
{
    LL_DELETE(fences->open, fence);
    for (size_t i = 0; i < fence->part_count; i++)
        buffer_clear(&fence->parts[i]);
    idset_clear(&fence->entered);
    free(fence->parts);
    free(fence);
}

bool fences_enter(struct fences *fences, struct message *part, size_t position, size_t count)
{
    struct fence *fence;
    LL_SEARCH_SCALAR(fences->open, fence, number, part->number);
    if (!fence) {
        fence = xcalloc(1, sizeof *fence);
        *fence = (struct fence){part->number, count, xcalloc(count, sizeof *fence->parts), .missing = count};
        LL_PREPEND(fences->open, fence);
    }
    if (idset_contains(&fence->entered, (int64_t)position))
        return false;
    idset_add(&fence->entered, (int64_t)position);
    fence->parts[position] = part->tail;
    part->tail = (struct buffer){0};
    if (--fence->missing > 0)
        return false;
    for (size_t i = 0; i < count; i++)
        buffer_append(&part->tail, fence->parts[i].data, fence->parts[i].length);
    drop(fences, fence);
    return true;
}

void fences_clear(struct fences *fences)
{
    for (struct fence *fence = fences->open, *next; fence; fence = next) {
        next = fence->next;
        drop(fences, fence);
    }
}
