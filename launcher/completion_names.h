/* Offers the names that only a state folder, an instance or a workflow file knows. These only read, and offer
 * nothing where that fails. `state` is the option's value, or NULL. */
#pragma once

#include "launcher/completion_offers.h"

void complete_job(struct offers *offers, const char *state);
void complete_target(struct offers *offers, const char *state);
/* `job` is an id or "last". */
void complete_job_step(struct offers *offers, const char *state, const char *job, const char *ending);

void complete_node(struct offers *offers, const char *state);
void complete_burst(struct offers *offers, const char *state, const char *ending);
void complete_pool(struct offers *offers, const char *state, const char *ending);

/* The names in a file's `steps` or `params`. The rest of the file need not be right. */
void complete_from_file(struct offers *offers, const char *path, const char *top_key, const char *ending);
