/* Inside the model: which work a resize concerns, and what it takes of each node and pool. */
#pragma once

#include "runtime/model/model.h"

/* Fills in the serials of a new waiter, or says which of its attempts is not running. */
int bill_find_attempts(const struct model *model, struct waiter *waiter, struct error *error);
/* Draws up the waiter's bill afresh. Fails if its target has ended, or if it could never be met. */
int bill_draw(struct model *model, struct waiter *waiter, struct error *error);
void bill_clear(struct bill *bill);

/* The first line for which too little is free, besides what is promised under that mark; or NULL. */
const struct line *bill_shortfall(const struct bill *bill, uint64_t promise_mark);
void bill_promise(const struct bill *bill, uint64_t promise_mark);

int64_t line_total(const struct line *line);
/* "needs 2 cores more on node 3 (n3), with 1 core free". */
void line_explain(const struct line *line, struct error *error);
