/* The end of an attempt's output, about as a terminal would have left it. */
#pragma once

#include "launcher/session.h"
#include "runtime/link/account.h"

/* Appends a few KB at most, with no NUL, no colour codes and no line that was written over. Lines are
 * labelled if the step has several tasks. */
int last_output_fetch(struct session *session, const struct job_status *status, const struct account *account,
                      struct buffer *out, struct error *error);
