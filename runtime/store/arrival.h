/* Inside the recorder: how a job comes to be one of its tenants. Each may follow a crash at any point of an
 * earlier try, so each goes by what it finds in the job's folder. */
#pragma once

#include "runtime/store/tenant.h"

/* Fills in the answer to a RECORD_CLAIM. */
int arrival_claim(struct tenants *tenants, const struct message *request, struct message *answer,
                  struct error *error);
/* `stall` is why nothing can be written, or NULL. It does not stand in the way of a repeat. */
int arrival_begin(struct tenants *tenants, const struct message *request, const char *stall,
                  struct error *error);
/* `run` may be 0. */
void arrival_adopt(struct tenants *tenants, int64_t job, int64_t run);
/* The tenant that a RECORD_END is for, which takes no more records. */
struct tenant *arrival_find_ending(struct tenants *tenants, int64_t job);
