/* Inside the controller: what attempts have used. */
#pragma once

#include "runtime/controller/state.h"

/* `reported` is NULL for a lost part. For the last part, `figures` is not NULL, and gets the whole attempt's.
 */
void accounts_end_part(struct controller *controller, const struct attempt *attempt,
                       const struct buffer *reported, struct buffer *figures);
/* Answers a MESSAGE_LIVE_USAGE. */
void accounts_survey(const struct client *client, const struct charge *charge);
void accounts_transfer(struct wire *wire, struct controller *controller);
void accounts_destroy(struct controller *controller);
