#include "runtime/model/liens.h"

struct lien *lien_create(struct model *model)
{
    struct lien *lien = xcalloc(1, sizeof *lien);
    DL_APPEND(model->liens, lien);
    return lien;
}

static void withhold(const struct claim *claim, int times)
{
    claims_take(claim, 1, false, times);
    claim->pool->withheld += claim->count * times;
}

void lien_add_claim(struct lien *lien, struct claim claim)
{
    *ARRAY_PUSH(lien->claims, lien->claim_count) = claim;
    withhold(&claim, 1);
}

void lien_destroy(struct model *model, struct lien *lien)
{
    for (size_t i = 0; i < lien->claim_count; i++)
        withhold(&lien->claims[i], -1);
    DL_DELETE(model->liens, lien);
    idset_clear(&lien->nodes);
    free(lien->claims);
    free(lien);
}

void liens_keep(struct model *model, const struct attempt *attempt)
{
    struct lien *lien = NULL;
    for (size_t i = 0; attempt->claim_count > 0 && i < attempt->part_count; i++) {
        const struct part *part = &attempt->parts[i];
        if (!part->was_cut_off || part->grant.node->is_cleared)
            continue;
        lien = lien ? lien : lien_create(model);
        idset_add(&lien->nodes, part->grant.node->id);
    }
    for (size_t i = 0; lien && i < attempt->claim_count; i++)
        lien_add_claim(lien, attempt->claims[i]);
}

void liens_clear_node(struct model *model, int64_t id)
{
    struct lien *lien, *next;
    DL_FOREACH_SAFE (model->liens, lien, next) {
        idset_remove(&lien->nodes, id);
        if (idset_is_empty(&lien->nodes))
            lien_destroy(model, lien);
    }
}

bool liens_await(const struct model *model, int64_t id)
{
    const struct lien *lien = model->liens;
    while (lien && !idset_contains(&lien->nodes, id))
        lien = lien->next;
    return lien;
}

bool liens_delay(const struct step *step)
{
    for (size_t i = 0; i < step->claim_count; i++)
        if (step->claims[i].count > step->claims[i].pool->free && step->claims[i].pool->withheld > 0)
            return true;
    return false;
}
