/* Reads the `bursts` setting. In each layer, a burst that names its provider replaces the earlier one of its
 * name, and any other changes only the keys that it has. */
#pragma once

#include "runtime/model/settings.h"
#include "workflows/keys.h"

extern const struct key_table burst_keys;

/* Whether a burst of that provider may have `key`, which is one of those. */
bool burst_takes_key(enum burst_provider provider, const struct key *key);

/* What the layers have said so far. It borrows their nodes. A zeroed one is empty. */
struct burst_drafts {
    struct burst_draft *items;
    size_t count;
};

void bursts_gather(struct burst_drafts *drafts, const struct yaml_node *map, struct diagnostics *list);
/* Checks them, and adds them to `settings`. */
void bursts_finish(const struct burst_drafts *drafts, struct settings *settings, struct diagnostics *list);
