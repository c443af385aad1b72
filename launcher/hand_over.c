#include "launcher/hand_over.h"

#include <inttypes.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/attach.h"
#include "launcher/takeover.h"
#include "launcher/venue.h"
#include "runtime/base/system.h"
#include "runtime/keeper/children.h"
#include "runtime/keeper/watch.h"
#include "runtime/link/limits.h"
#include "runtime/link/submission.h"
#include "runtime/model/expand.h"
#include "runtime/store/folder.h"

const struct option_spec resume_option_table[] = {
    {"--redo", "STEP[/INDICES]", "Run finished work again, and what depends on it", option_list,
     offsetof(struct start, choices.redo)},
    {"--keep", "STEP", "Keep a step's finished indices although it has changed", option_list,
     offsetof(struct start, choices.keep)},
    {"--force", NULL, "Take the job over from another machine without waiting for proof of death",
     option_flag, offsetof(struct start, forced)},
    {0},
};

void start_clear(struct start *start)
{
    overrides_clear(&start->overrides);
    strings_clear(&start->choices.redo);
    strings_clear(&start->choices.keep);
}

static char *absolute(const char *path)
{
    char *here = working_folder();
    char *joined = path_join(here, path);
    free(here);
    return joined;
}

static void describe_origin(const struct start *start, const char *path, const struct job_spec *job,
                            struct origin *origin)
{
    /* Through the job's own folder, so that every spelling of the path gives the same file. */
    bool is_stream = starts_with(path, "/dev/") && !starts_with(path, job->folder);
    strings_adopt(&origin->parts[ORIGIN_FILE],
                  is_stream ? xstrdup(path) : path_join(job->folder, basename(path)));
    if (start->overrides.config)
        strings_adopt(&origin->parts[ORIGIN_CONFIG], absolute(start->overrides.config));
    strings_extend(&origin->parts[ORIGIN_ENV], job->env.items);
    strings_extend(&origin->parts[ORIGIN_PARAMS], job->params.items);
    strings_extend(&origin->parts[ORIGIN_INDICES], start->overrides.indices.items);
    strings_extend(&origin->parts[ORIGIN_ON_FAILURE], start->overrides.on_failure.items);
    strings_printf(&origin->parts[ORIGIN_UMASK], "%03o", (unsigned)limits_own_umask());
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* What makes two runs the same job, for --continue. It is stored, so its form is part of the state's format.
 */
static char *make_key(struct origin *origin)
{
    static const enum origin_part parts[] = {ORIGIN_FILE, ORIGIN_PARAMS, ORIGIN_INDICES};
    struct strings *params = &origin->parts[ORIGIN_PARAMS];
    if (params->count > 1)
        qsort(params->items, params->count, sizeof *params->items, by_text);
    struct buffer key = {0};
    for (size_t p = 0; p < COUNT_OF(parts); p++) {
        const struct strings *texts = &origin->parts[parts[p]];
        for (size_t i = 0; i < texts->count; i++)
            buffer_printf(&key, "%zu:%s\n", strlen(texts->items[i]), texts->items[i]);
        buffer_append_text(&key, "\n");
    }
    return buffer_take(&key);
}

bool start_goes_to_instance(const struct start *start)
{
    return (start->detached || !getenv(MARK_VARIABLE)) &&
           venue_may_be_standing(&start->resources, start->overrides.config) &&
           state_has_instance(start->state);
}

/* The variable that shows an enclosing allocation, which would take a detached job with it; or NULL. */
static const char *enclosing_allocation(void)
{
    static const char *const variables[] = {"SLURM_JOB_ID", "PBS_JOBID",         "LSB_JOBID",
                                            "FLUX_JOB_ID",  "FLUX_ENCLOSING_ID", MARK_VARIABLE};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (getenv(variables[i]))
            return variables[i];
    return NULL;
}

static int prepare(const struct start *start, struct venue *venue, struct error *error)
{
    if (!venue->is_standing && start->detached && enclosing_allocation())
        return error_set(
            error,
            "this is inside an allocation (%s is set), and a detached job would die with it: use "
            "\"muster run\", or \"muster start\" first",
            enclosing_allocation());
    if (!venue->is_standing && resources_allocation(&start->resources, &venue->setup.allocation, error) < 0)
        return -1;
    venue->setup.is_detached = start->detached;
    venue->session->signals = (struct signal_source){watch_signals(error), watch_next};
    return venue->session->signals.fd < 0 ? -1 : 0;
}

static int hand_over(const struct start *start, struct venue *venue, struct submission *submission)
{
    submission->attached = !start->detached;
    submission->is_sole = start->continues;
    env_set(&submission->spec.env, STATE_VARIABLE, venue->session->state);
    struct error error;
    if (prepare(start, venue, &error) < 0) {
        say("%s", error.text);
        return EXIT_MUSTER;
    }
    if (!venue->is_standing && venue_start(venue, &start->resources, &submission->spec) < 0)
        return EXIT_MUSTER;
    return venue_submit(venue, submission, false);
}

/* Opens the venue, whose settings the file is read with. Says why if it fails. */
static int load(struct start *start, struct venue *venue, struct session *session, bool is_standing,
                const char *path, char *const *env, struct submission *submission)
{
    if (venue_open(venue, session, is_standing, start->overrides.config, env) < 0)
        return -1;
    start->overrides.settings = &venue->setup.settings;
    if (workflow_file_load(path, &start->overrides, env, &submission->spec) < 0)
        return -1;
    describe_origin(start, path, &submission->spec, &submission->origin);
    return 0;
}

/* What belongs to an allocation or a login is the present one's, since the old one's would mislead the tasks.
 */
static bool is_of_the_moment(const char *entry)
{
    static const char *const prefixes[] = {"SLURM",
                                           "SRUN_",
                                           "PBS_",
                                           "LSB_",
                                           "LSF_",
                                           "FLUX_",
                                           "MUSTER_",
                                           "SSH_",
                                           "TMPDIR=",
                                           "HOSTNAME=",
                                           "DISPLAY=",
                                           "KRB5CCNAME=",
                                           "XDG_RUNTIME_DIR=",
                                           "CUDA_VISIBLE_DEVICES=",
                                           "ROCR_VISIBLE_DEVICES=",
                                           "HIP_VISIBLE_DEVICES=",
                                           "GPU_DEVICE_ORDINAL=",
                                           "ZE_AFFINITY_MASK="};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(entry, prefixes[i]))
            return true;
    return false;
}

/* The job's own come first, so that what the command line gives now overrides them. */
static void restore_overrides(struct workflow_overrides *overrides, struct origin *origin)
{
    strings_clear(&overrides->params);
    strings_clear(&overrides->indices);
    strings_extend(&overrides->params, origin->parts[ORIGIN_PARAMS].items);
    strings_extend(&overrides->indices, origin->parts[ORIGIN_INDICES].items);
    struct strings *actions = &origin->parts[ORIGIN_ON_FAILURE];
    for (size_t i = 0; i < overrides->on_failure.count; i++)
        if (actions->count == 0 ||
            strcmp(actions->items[actions->count - 1], overrides->on_failure.items[i]) != 0)
            strings_add(actions, overrides->on_failure.items[i]);
    strings_clear(&overrides->on_failure);
    strings_extend(&overrides->on_failure, actions->items);
    if (!overrides->config && origin->parts[ORIGIN_CONFIG].count)
        overrides->config = origin->parts[ORIGIN_CONFIG].items[0];
    overrides->resuming = true;
}

int start_again(struct start *start, struct session *session, int64_t job)
{
    struct error error;
    struct origin old = {0};
    struct submission submission = {.resumed_job = job, .choices = start->choices};
    start->choices = (struct resume_choices){0};
    int status = EXIT_MUSTER;
    if (takeover_read_origin(session, job, start->forced, &old, &error) < 0) {
        say("%s", error.text);
    } else {
        struct strings *env = &old.parts[ORIGIN_ENV];
        env_remove_if(env, is_of_the_moment);
        for (char **entry = environ; *entry; entry++)
            if (is_of_the_moment(*entry))
                strings_add(env, *entry);
        /* The job's own --config must not take it past a standing instance's queue and licence pools. */
        bool is_standing = start_goes_to_instance(start);
        restore_overrides(&start->overrides, &old);
        if (old.parts[ORIGIN_UMASK].count)
            umask((mode_t)strtol(old.parts[ORIGIN_UMASK].items[0], NULL, 8));
        const char *path = old.parts[ORIGIN_FILE].items[0];
        submission.owner_generation = session->owner.generation;
        struct venue venue;
        if (load(start, &venue, session, is_standing, path, env->count ? env->items : (char *[]){NULL},
                 &submission) == 0)
            status = hand_over(start, &venue, &submission);
        status = venue_close(&venue, false, status);
    }
    submission_clear(&submission);
    origin_clear(&old);
    return status;
}

static int start_in(struct start *start, struct session *session, const char *path)
{
    struct venue venue;
    struct submission submission = {0};
    int status = EXIT_MUSTER;
    int64_t job = 0;
    if (load(start, &venue, session, start_goes_to_instance(start), path, environ, &submission) == 0) {
        submission.key = make_key(&submission.origin);
        job = start->continues ? state_newest_job(session->state, submission.key) : 0;
        status = job ? 0 : hand_over(start, &venue, &submission);
    }
    status = venue_close(&venue, start->detached && status == 0, status);
    submission_clear(&submission);
    if (job)
        say("continuing job %" PRId64, job);
    return job ? start_again(start, session, job) : status;
}

int start_file(struct start *start, const char *path)
{
    struct session session;
    struct error error;
    int status = EXIT_MUSTER;
    if (session_open(&session, start->state, &error) < 0)
        say("%s", error.text);
    else
        status = start_in(start, &session, path);
    session_close(&session);
    return status;
}
