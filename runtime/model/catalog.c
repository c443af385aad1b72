#include "runtime/model/catalog.h"

#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "runtime/model/spec.h"

/* A total stops here, which is beyond all that a job can ask for. */
#define MOST_TOTAL (INT64_MAX / 2)

const char *bin_group(const struct bin *bin)
{
    return bin->nodes->facts.group;
}

const struct bin *bin_after_group(const struct bin *bin)
{
    const struct bin *next = bin->next;
    while (next && strcmp(bin_group(next), bin_group(bin)) == 0)
        next = next->next;
    return next;
}

static int compare_groups(const char *a, const char *b)
{
    int order = strcmp(a, b);
    if (order == 0)
        return 0;
    return strcmp(a, HOME_GROUP) == 0 ? -1 : strcmp(b, HOME_GROUP) == 0 ? 1 : order;
}

/* Fewer GPUs come before fewer cores, so that other work keeps off the nodes that have some free. */
static int compare_contents(const struct bin *a, const struct bin *b)
{
    static const enum resource order[] = {RESOURCE_GPUS, RESOURCE_CORES, RESOURCE_MEMORY};
    if (a->is_idle != b->is_idle)
        return a->is_idle - b->is_idle;
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (a->amounts.of[order[i]] != b->amounts.of[order[i]])
            return a->amounts.of[order[i]] < b->amounts.of[order[i]] ? -1 : 1;
    if (a->ends_ms != b->ends_ms)
        return a->ends_ms < b->ends_ms ? -1 : 1;
    return (a->build > b->build) - (a->build < b->build);
}

static void leave_bin(struct node *node, enum view view)
{
    struct bin *bin = node->filings[view].bin;
    node->filings[view].bin = NULL;
    DL_DELETE2(bin->nodes, node, filings[view].prev, filings[view].next);
    if (--bin->count > 0)
        return;
    DL_DELETE(node->catalog->bins[view], bin);
    free(bin);
}

static struct bin *find_bin(struct bin **bins, const struct bin *like, const char *group)
{
    struct bin *later = *bins;
    for (; later; later = later->next) {
        int order = compare_groups(group, bin_group(later));
        order = order ? order : compare_contents(like, later);
        if (order == 0)
            return later;
        if (order < 0)
            break;
    }
    struct bin *bin = xreallocarray(NULL, 1, sizeof *bin);
    *bin = *like;
    DL_PREPEND_ELEM(*bins, later, bin);
    return bin;
}

/* A busy node that has just changed comes first in its bin, since a search may try only the first few. */
static void join_bin(struct node *node, enum view view, const struct bin *like)
{
    struct bin *bin = find_bin(&node->catalog->bins[view], like, node->facts.group);
    node->filings[view].bin = bin;
    bin->count++;
    if (view == VIEW_FREE && !bin->is_idle)
        DL_PREPEND2(bin->nodes, node, filings[view].prev, filings[view].next);
    else
        DL_APPEND2(bin->nodes, node, filings[view].prev, filings[view].next);
}

/* Rounded, so that the nodes of one allocation share bins although each tells its end for itself. */
static int64_t rounded_end(const struct node *node)
{
    return node->facts.ends_ms ? node->facts.ends_ms / 1000 * 1000 : INT64_MAX;
}

void catalog_file(struct node *node)
{
    bool is_overdrawn = node->state == NODE_UP && node->free.of[RESOURCE_MEMORY] < 0;
    node->catalog->overdrawn += is_overdrawn - node->is_overdrawn;
    node->is_overdrawn = is_overdrawn;
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        struct bin like = {
            .amounts = node_amounts(node, view), .build = node->build, .ends_ms = rounded_end(node)};
        int64_t cores = like.amounts.of[RESOURCE_CORES];
        like.is_idle = cores == node->offered.of[RESOURCE_CORES];
        bool belongs = node->state == NODE_UP && cores > 0 &&
                       (view != VIEW_FREE || (node->is_reachable && !is_overdrawn));
        const struct bin *bin = node->filings[view].bin;
        if (bin && belongs && compare_contents(bin, &like) == 0)
            continue;
        if (bin)
            leave_bin(node, view);
        if (belongs)
            join_bin(node, view, &like);
    }
}

int64_t catalog_count(const struct catalog *catalog, struct amounts *offered)
{
    int64_t count = 0;
    for (const struct bin *bin = catalog->bins[VIEW_OFFERED]; bin; bin = bin->next) {
        count += bin->count;
        for (int i = 0; offered && i < RESOURCE_COUNT; i++)
            offered->of[i] +=
                MIN(bin->amounts.of[i], (MOST_TOTAL - offered->of[i]) / bin->count) * bin->count;
    }
    return count;
}

bool catalog_has_ends(const struct catalog *catalog)
{
    const struct bin *bin = catalog->bins[VIEW_OFFERED];
    while (bin && bin->ends_ms == INT64_MAX)
        bin = bin->next;
    return bin;
}
