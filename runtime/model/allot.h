/* Inside the model: a share of a step on one node, and the choice of the cores and GPUs that it needs. */
#pragma once

#include "runtime/model/model.h"

/* Whether it has placed its own tasks, and holds the whole of each of their nodes. */
bool allot_is_given(const struct step *step);
/* Whether only some choices of cores will do, so that having enough free is not enough. */
bool allot_is_particular(const struct step *step);

struct amounts allot_amounts(const struct step *step, struct share share);
/* For how many of the step's tasks these amounts would do, up to all of them. */
int allot_room(const struct step *step, const struct amounts *amounts);

/* For these two the amounts are known to suffice. Whether the share can be placed on the idle node: */
int allot_try_idle(struct step *step, struct share share, struct error *error);
/* And then whether it can be placed on what the node has free. */
bool allot_fits(const struct step *step, struct share share);

/* Fills a zeroed grant, which has yet to be taken, for a share that fits. */
void allot_propose(const struct step *step, struct share share, struct grant *grant);
/* Fills a zeroed layout with where the tasks of an index that has these parts started, with `cores` each. */
void allot_place(const struct step *step, int cores, const struct part *parts, size_t count,
                 struct layout *layout);
/* For such a layout that names no node, as one for a single node need not. */
void allot_name_nodes(const struct part *parts, size_t count, struct layout *layout);
