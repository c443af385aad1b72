/* Inside the model: nodes come and go. */
#pragma once

#include "runtime/model/model.h"

/* Puts a new node, whose state is set, among the model's or the retired. */
void nodes_enter(struct model *model, struct node *node);
void nodes_lose(struct model *model, struct node *node);
void nodes_clear(struct model *model, struct node *node);
void nodes_drain(struct model *model, struct node *node);
/* Takes a node that is not up out of the model. It lasts for as long as parts refer to it. */
void nodes_retire(struct model *model, struct node *node);

/* Has the steps looked at again that might have become possible, or else impossible. */
void nodes_reassess(struct model *model, bool has_grown);

bool nodes_may_dismiss(const struct model *model, const struct node *node);
/* For when one of its parts has ended. */
void nodes_review(struct model *model, struct node *node);
/* For when a part that refers to it is destroyed. */
void nodes_unrefer(struct model *model, struct node *node);

/* The address of a node that gives its own as `address`, which may be NULL. */
const char *nodes_address(const struct model *model, const char *address);
