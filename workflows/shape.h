/* The keys that say how many tasks an index has, and on which nodes. */
#pragma once

#include "workflows/reader.h"

key_reader shape_read_tasks;
key_reader shape_read_nodes;
key_reader shape_read_tasks_per_node;
key_reader shape_read_group;
key_reader shape_read_span_groups;

/* Checks the counts against each other, and works out those that were not given. */
void shape_settle(struct draft *draft);

/* The most tasks of one index that a node may get. */
int shape_most_on_a_node(const struct draft *draft);
