#include "runtime/model/shortage.h"

#include <inttypes.h>
#include <sys/param.h>

#include "runtime/model/allot.h"
#include "runtime/model/shape.h"

bool shortage_has_nodes(const struct step *step)
{
    return region_next(step, VIEW_OFFERED, &(struct region){0});
}

/* The node, if just one is up and the step asks for no more. */
static struct node *only_node(const struct step *step)
{
    const struct catalog *catalog = &step->job->model->catalog;
    struct shape shape = shape_of(step);
    return catalog_count(catalog, NULL) == 1 && shape.large_count + shape.small_count <= 1
               ? catalog->bins[VIEW_OFFERED]->nodes
               : NULL;
}

/* Of the region that comes nearest to having room. */
static struct census best_census(const struct step *step, struct shape shape, enum view view)
{
    struct census best = {0};
    for (struct region region = {0}; region_next(step, view, &region);) {
        struct census census = shape_census(step, shape, region);
        int64_t gain = shape.large ? census.small_nodes - best.small_nodes : 0;
        if (!best.nodes || gain > 0 || (gain == 0 && census.room > best.room)) {
            amounts_raise(&census.most, &best.most);
            best = census;
        }
        amounts_raise(&best.most, &census.most);
    }
    return best;
}

/* "4 cores and 2 GPUs". */
static void add_amounts(struct buffer *out, const struct step *step, int tasks)
{
    const int64_t *each = step->per_task.of;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        bool is_last = resource == RESOURCE_MEMORY || !each[RESOURCE_MEMORY];
        if (each[resource] > 0)
            buffer_printf(out, "%s%s",
                          resource == RESOURCE_CORES ? ""
                          : is_last                  ? " and "
                                                     : ", ",
                          resource_format(resource, each[resource] * tasks).text);
    }
}

/* "3 nodes with 4 cores each, and 2 have that much". */
static void add_demand(struct buffer *out, const struct step *step, struct shape shape,
                       const struct census *census, const char *suffix)
{
    if (!shape.large) {
        buffer_printf(out, "room for %d tasks of ", step->width);
        add_amounts(out, step, 1);
        buffer_printf(out, ", and the nodes have room for %" PRId64 "%s", census->room, suffix);
        return;
    }
    bool lacks_large = census->small_nodes >= shape.large_count + shape.small_count || !shape.small_count;
    int wanted = shape.large_count + (lacks_large ? 0 : shape.small_count);
    int64_t able = lacks_large ? census->large_nodes : census->small_nodes;
    buffer_printf(out, "%d node%s with ", wanted, wanted == 1 ? "" : "s");
    add_amounts(out, step, lacks_large ? shape.large : shape.small);
    buffer_printf(out, "%s, and %s %s that much%s", wanted == 1 ? "" : " each",
                  able ? number_format(able).text : "none", able > 1 ? "have" : "has", suffix);
}

static int check_one_node(const struct step *step, const struct node *node, struct error *error)
{
    const int64_t *wanted = step->wanted.of;
    const int64_t *offered = node->offered.of;
    const char *plural = step->width == 1 ? "" : "s";
    if (wanted[RESOURCE_CORES] > offered[RESOURCE_CORES])
        return error_set(error,
                         "each index needs %" PRId64 " cores (%d task%s of %d), and the node offers %" PRId64
                         "; lower \"tasks\" or \"cores\", or run unbound with --node-cores %" PRId64,
                         wanted[RESOURCE_CORES], step->width, plural, step->upcoming.cores,
                         offered[RESOURCE_CORES], wanted[RESOURCE_CORES]);
    if (wanted[RESOURCE_GPUS] > offered[RESOURCE_GPUS])
        return error_set(error,
                         "each index needs %s (%d task%s of %d), and the node offers %" PRId64
                         "; lower \"gpus\", or run it where there are more",
                         resource_format(RESOURCE_GPUS, wanted[RESOURCE_GPUS]).text, step->width, plural,
                         step->spec->placement.gpus_per_task, offered[RESOURCE_GPUS]);
    if (wanted[RESOURCE_MEMORY] > offered[RESOURCE_MEMORY])
        return error_set(
            error,
            "each index needs %s (%d task%s of %s), and the node offers %s; lower \"memory\", or "
            "set --node-memory",
            resource_format(RESOURCE_MEMORY, wanted[RESOURCE_MEMORY]).text, step->width, plural,
            size_format(step->upcoming.memory_bytes).text, size_format(offered[RESOURCE_MEMORY]).text);
    return 0;
}

static int check_amounts(const struct step *step, struct error *error)
{
    static const char *const keys[RESOURCE_COUNT] = {"cores", "gpus", "memory"};
    struct shape shape = shape_of(step);
    struct census census = best_census(step, shape, VIEW_OFFERED);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (step->per_task.of[resource] > census.most.of[resource])
            return error_set(error, "each task needs %s, and no node offers more than %s; lower \"%s\"",
                             resource_format(resource, step->per_task.of[resource]).text,
                             resource_format(resource, census.most.of[resource]).text, keys[resource]);
    if (shape_may_fit(step, VIEW_OFFERED))
        return 0;
    struct region all = {step->job->model->catalog.bins[VIEW_OFFERED]};
    struct census spanning = shape_census(step, shape, all);
    bool is_confined = spanning.nodes > census.nodes;
    struct buffer text = {0};
    add_demand(&text, step, shape, &census,
               !is_confined        ? ""
               : step->spec->group ? " in its group"
                                   : " in one group");
    error_format(error, "each index needs %s; %s", buffer_text(&text),
                 !step->spec->group && census_allows(step, shape, &spanning)
                     ? "set \"span-groups\" if there is a network between the groups"
                     : "ask for less, or add nodes");
    buffer_clear(&text);
    return -1;
}

/* The amounts are there, so it is the mapping or the binding. */
static void explain_placement(struct step *step, struct error *error)
{
    int large = shape_of(step).large;
    for (struct region region = {0}; region_next(step, VIEW_OFFERED, &region);) {
        for (const struct bin *bin = region.first; bin != region.end; bin = bin->next) {
            int room = allot_room(step, &bin->amounts);
            if (room >= MAX(large, 1) &&
                allot_try_idle(step, (struct share){bin->nodes, large ? large : room}, error) < 0)
                return;
        }
    }
    error_format(error, "too few nodes suit its \"map-by\" and \"bind-to\"; change those");
}

static void explain_given(const struct step *step, struct error *error)
{
    const struct layout *layout = &step->spec->layout;
    error_format(error, "its node is not up");
    for (int i = 0; layout->nodes && i < layout->node_count; i++) {
        const struct node *node = model_node(step->job->model, layout->nodes[i].id);
        if (!node || node->state != NODE_UP) {
            error_format(error, "its tasks are placed on node %" PRId64 " (%s), which is %s",
                         layout->nodes[i].id, layout->nodes[i].host,
                         node ? node_state_name(node->state) : "gone");
            return;
        }
    }
}

static int check_claims(const struct step *step, struct error *error)
{
    for (const struct claim *claim = step->claims; claim < step->claims + step->claim_count; claim++)
        if (claim->count > claim->pool->total)
            return error_set(error,
                             "each index needs %" PRId64 " of the licence %s, and its pool has %" PRId64,
                             claim->count, claim->pool->name, claim->pool->total);
    return 0;
}

void shortage_explain(struct step *step, struct error *error)
{
    const struct step_spec *spec = step->spec;
    const struct node *only = only_node(step);
    if (check_claims(step, error) < 0)
        return;
    if (allot_is_given(step))
        explain_given(step, error);
    else if (step->width == 0)
        error_format(error, "it does not say how many tasks it has");
    else if (spec->nodes > step->width)
        error_format(error, "%d nodes are more than its %d tasks; raise \"tasks\"", spec->nodes, step->width);
    else if (!shortage_has_nodes(step) && spec->group)
        error_format(error, "no node of the group \"%s\" is up; `muster nodes` lists the groups",
                     spec->group);
    else if (!shortage_has_nodes(step))
        error_format(error, "there is no node");
    else if ((only ? check_one_node(step, only, error) : check_amounts(step, error)) == 0)
        explain_placement(step, error);
}

static char *name_licence(const struct step *step)
{
    for (size_t i = 0; i < step->claim_count; i++) {
        const struct claim *claim = &step->claims[i];
        if (claim->count > claim->pool->free)
            return xasprintf("needs %" PRId64 " of the licence %s, with %" PRId64 " free%s", claim->count,
                             claim->pool->name, MAX(claim->pool->free, 0),
                             claim->pool->withheld ? "; a lost node may still be using some" : "");
    }
    return NULL;
}

static void add_excess(struct buffer *out, const struct catalog *catalog)
{
    if (catalog->excess_bytes > 0)
        buffer_printf(out, "; running work uses %s more memory than it reserved",
                      size_format(catalog->excess_bytes).text);
}

static char *name_on_one_node(const struct step *step, const struct node *node)
{
    struct amounts wanted = allot_is_given(step) ? node->offered : step->wanted;
    enum resource resource = 0;
    while (resource < RESOURCE_COUNT && wanted.of[resource] <= node->free.of[resource])
        resource++;
    if (resource == RESOURCE_COUNT)
        return node->is_reachable ? NULL : xstrdup("waits to hear from its node");
    struct buffer text = {0};
    if (wanted.of[resource] == 0)
        buffer_printf(&text, "its node's memory is overdrawn by %s",
                      size_format(-node->free.of[resource]).text);
    else
        buffer_printf(&text, "needs %s, with %s free", resource_format(resource, wanted.of[resource]).text,
                      resource_format(resource, MAX(node->free.of[resource], 0)).text);
    if (resource == RESOURCE_MEMORY)
        add_excess(&text, node->catalog);
    return buffer_take(&text);
}

static void add_memory_troubles(struct buffer *out, const struct step *step)
{
    const struct catalog *catalog = &step->job->model->catalog;
    if (catalog->overdrawn > 0)
        buffer_printf(out, "; the memory of %" PRId64 " node%s is overdrawn", catalog->overdrawn,
                      catalog->overdrawn == 1 ? "" : "s");
    if (catalog->overdrawn > 0 || step->per_task.of[RESOURCE_MEMORY] > 0)
        add_excess(out, catalog);
}

static void add_short_lived(struct buffer *out, const struct step *step)
{
    int64_t count = 0;
    for (struct region region = {0};
         !step->ignores_ends && region_next(step, VIEW_FREE, &region) && !region.spans;)
        for (const struct bin *bin = region.first; bin != region.end; bin = bin->next)
            count += shape_outlasts(step, bin) ? bin->count : 0;
    if (count > 0)
        buffer_printf(out, "; its timeout of %s would outlast the allocation of %" PRId64 " node%s",
                      duration_format(step->upcoming.timeout_ms).text, count, count == 1 ? "" : "s");
}

char *shortage_now(const struct step *step)
{
    char *licence = name_licence(step);
    if (licence)
        return licence;
    const struct node *only = only_node(step);
    if (only)
        return name_on_one_node(step, only);
    struct buffer text = {0};
    if (allot_is_given(step)) {
        buffer_append_text(&text, "needs the whole of each of its nodes");
    } else if (!shape_may_fit(step, VIEW_FREE)) {
        struct census census = best_census(step, shape_of(step), VIEW_FREE);
        buffer_append_text(&text, "needs ");
        add_demand(&text, step, shape_of(step), &census, shape_of(step).large ? " free" : "");
        add_short_lived(&text, step);
        add_memory_troubles(&text, step);
    }
    int64_t unreachable = step->job->model->unreachable;
    if (text.length > 0 && unreachable > 0)
        buffer_printf(&text, "; %" PRId64 " %s out of reach", unreachable,
                      unreachable == 1 ? "node is" : "nodes are");
    return text.length > 0 ? buffer_take(&text) : NULL;
}
