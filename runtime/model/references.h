/* Inside the model: pointers on a wire, as ids. Reading one that leads nowhere fails the wire and gives NULL.
 */
#pragma once

#include "runtime/model/model.h"

struct job *job_refer(struct wire *wire, const struct model *model, struct job *job);
struct step *step_refer(struct wire *wire, const struct model *model, struct step *step);
struct attempt *attempt_refer(struct wire *wire, const struct model *model, struct attempt *attempt);
struct part *part_refer(struct wire *wire, const struct model *model, struct part *part);
/* The node may be a retired one. */
struct node *node_refer(struct wire *wire, const struct model *model, struct node *node);
