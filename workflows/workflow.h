/* Turns a workflow file into a checked job description. Starts nothing. */
#pragma once

#include "runtime/model/settings.h"

/* What the command line changes, each entry as typed. A later entry overrides an earlier one. */
struct workflow_overrides {
    struct strings params;     /* --set NAME=VALUE */
    struct strings indices;    /* --indices STEP=SET */
    struct strings on_failure; /* --on-failure [STEP=]ACTION; the form with a step wins */
    const char *config;        /* --config FILE, or NULL */

    /* An instance's settings, or NULL. They replace all the files, `config` among them. */
    const struct settings *settings;

    /* The job exists already. So `params` and `indices` that the file no longer declares are passed over, and
     * files of items are not looked at, since the job may have stored them. */
    bool resuming;
};

/* Fills a zeroed `job`. `env` is the submitter's environment, which also locates the user's settings.
 * On failure, leaves `job` empty and appends every error to `report`, ready to print. */
int workflow_load(const char *path, const struct workflow_overrides *overrides, char *const *env,
                  struct job_spec *job, struct buffer *report);

/* The same for text that has been read from `path`. */
int workflow_parse(const char *path, const struct buffer *text, const struct workflow_overrides *overrides,
                   char *const *env, struct job_spec *job, struct buffer *report);
