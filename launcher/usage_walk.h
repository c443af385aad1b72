/* Goes through a target's attempts, running and ended, in the order of step, index and number. It holds only
 * those that run, and one page of the others. */
#pragma once

#include "launcher/target.h"
#include "runtime/link/account.h"

/* The account's step is one of the status's. */
typedef void account_visitor(void *context, const struct account *account);

/* `status` is the job's, and the session's last; the target has been narrowed. */
int usage_walk(struct session *session, const struct target *target, const struct job_status *status,
               account_visitor *visit, void *context, struct error *error);
