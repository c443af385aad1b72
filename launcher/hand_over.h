/* What run, submit and resume share: hands a workflow to an instance, as a new job or an old one. */
#pragma once

#include "launcher/resources.h"
#include "launcher/session.h"
#include "launcher/workflow_file.h"
#include "runtime/model/resume.h"

struct start {
    struct workflow_overrides overrides;
    struct resource_options resources;
    const char *state;
    struct resume_choices choices;
    bool forced;
    bool continues;
    bool detached;
};

/* Sets a struct start. */
extern const struct option_spec resume_option_table[];

/* Whether the standing instance takes the job. Inside a task, an attached one nests in that task instead. */
bool start_goes_to_instance(const struct start *start);

/* Each returns the exit status. */
int start_file(struct start *start, const char *path);
int start_again(struct start *start, struct session *session, int64_t job);

void start_clear(struct start *start);
