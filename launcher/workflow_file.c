#include "launcher/workflow_file.h"

#include <stddef.h>

const struct option_spec override_option_table[] = {
    {"--set", "NAME=VALUE", "Give a parameter this value", option_list,
     offsetof(struct workflow_overrides, params)},
    {"--indices", "STEP=SET", "Run these indices of a step, such as solve=3,7,10-19", option_list,
     offsetof(struct workflow_overrides, indices)},
    {"--on-failure", "[STEP=]ACTION", "ignore, kill-index, kill-step or kill-job", option_list,
     offsetof(struct workflow_overrides, on_failure)},
    {"--config", "FILE", "Read these settings, after the system's and the user's", option_text,
     offsetof(struct workflow_overrides, config)},
    {0},
};

int workflow_file_load(const char *path, const struct workflow_overrides *overrides, char *const *env,
                       struct job_spec *job)
{
    struct buffer report = {0};
    int result = workflow_load(path, overrides, env, job, &report);
    fputs(buffer_text(&report), stderr);
    buffer_clear(&report);
    return result;
}

void overrides_clear(struct workflow_overrides *overrides)
{
    strings_clear(&overrides->params);
    strings_clear(&overrides->indices);
    strings_clear(&overrides->on_failure);
}
