/* Makes sure that the last owner of a job or of an instance has gone, before it is succeeded. */
#pragma once

#include "launcher/session.h"
#include "runtime/model/history.h"

/* Fills a zeroed origin, and leaves that owner in `session->owner`. Fails while the job runs. An owner on
 * another machine is watched for a heartbeat, for up to a minute, unless `forced`. */
int takeover_read_origin(struct session *session, int64_t job, bool forced, struct origin *origin,
                         struct error *error);

/* The same for the standing instance. */
int takeover_instance(struct session *session, bool forced, struct error *error);
