/* The instance among whose tasks this command runs. */
#pragma once

#include "launcher/session.h"

/* Whether that is the job's, or with 0 the standing one. */
bool enclosing_is(struct session *session, int64_t job);
/* The job by which to reach it if it is a private one of this state folder, or else 0. */
int64_t enclosing_private_job(struct session *session);
