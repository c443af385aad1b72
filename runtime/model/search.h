/* Inside the model: finds the nodes for one index. */
#pragma once

#include "runtime/model/shape.h"

struct search {
    struct step *step;
    enum view view;
    struct choice *choice; /* receives the result, with the largest shares first */
    uint64_t holds;        /* leaves what nodes hold under this mark; 0 for none */
    bool is_thorough;      /* tries every node, however many turn out not to suit */
    struct node *first;    /* must have the first share, unless it is NULL */
    /* Unless it is NULL, has the last word on each share, which has just been added to the choice.
     * It must leave the bins of this view alone. */
    bool (*accepts)(const struct step *step, const struct choice *choice);
};

bool search_nodes(const struct search *search);

/* Brings the step's `is_possible`, `fits_one_node` and `ignores_ends` up to date. Searches and shapes depend
 * on the last two. */
void search_assess(struct step *step);
/* Whether it is not to start on the present nodes, even once they are idle. Nodes that end before its timeout
 * count only in an instance that cannot grow. */
bool search_is_hopeless(struct step *step);

void choice_add(struct choice *choice, struct share share);
/* A number that no node or pool is marked with yet. */
uint64_t mark_create(const struct model *model);
