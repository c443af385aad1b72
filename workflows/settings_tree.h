/* Settings as plain data, in which layers can be merged and written out. Every scalar is a string, or null
 * where nothing was written. The functions that return a tree give a new reference. */
#pragma once

#include <jansson.h>

#include "workflows/yaml_node.h"

json_t *settings_tree_built_in(void);

/* Writes every alias out, so the node's weight must be affordable. */
json_t *settings_tree_of_value(const struct yaml_node *node);
/* Only the known keys of a layer, whose root is a map or NULL. */
json_t *settings_tree_of_layer(const struct yaml_node *root);

/* Lays `strong` over `tree` as the reader does with layers, and releases it. */
void settings_tree_merge(json_t *tree, json_t *strong);

void settings_tree_write_yaml(json_t *tree, struct buffer *out);
