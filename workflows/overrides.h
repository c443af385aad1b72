/* What the command line changes in a workflow. */
#pragma once

#include "workflows/reader.h"
#include "workflows/workflow.h"

/* Applies them to a job whose parameters and steps have been read. */
void overrides_apply(struct reader *reader, const struct workflow_overrides *overrides);
