/* Gets the overview of a job, or of all that is live in a state folder. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "launcher/watch.h"
#include "runtime/store/folder.h"

/* How many ended jobs are looked at again in each round. */
#define MOST_REVISITS 50
#define SET_WIDTH 40

/* Fills the overview and returns 1, or for a job that has ended fills the status and returns 0. */
static int ask(struct session *session, int64_t job, enum status_form form, struct overview_request *request,
               struct overview *overview, struct job_status *status, struct error *error)
{
    struct message message = {.type = MESSAGE_STATUS, .job = job, .code = (int)form};
    struct answer answer = {0};
    struct wire wire = wire_writer(&message.tail);
    overview_request_transfer(&wire, request);
    int result = session_ask(session, &message, &answer, error);
    buffer_clear(&message.tail);
    if (result < 0)
        return -1;
    bool is_brief = answer.last.code != STATUS_IN_FULL;
    wire = message_reader(&answer.last);
    if (is_brief)
        overview_transfer(&wire, overview);
    else
        job_status_transfer(&wire, status);
    answer_clear(&answer);
    if (wire_finish(&wire))
        return is_brief;
    overview_clear(overview);
    return error_set(error, "the status of job %" PRId64 " arrived damaged", job);
}

static struct headway headway_of_job(const struct job_status *status)
{
    struct headway headway = {status->id, xstrdup(status->name), status->state};
    for (size_t i = 0; i < status->step_count; i++)
        step_status_tally(&status->steps[i], &headway.progress);
    return headway;
}

static struct headway headway_of_step(int64_t job, const struct step_status *step)
{
    struct headway headway = {job, xstrdup(step->name), step->state,
                              .why = step->why ? xstrdup(step->why) : NULL};
    step_status_tally(step, &headway.progress);
    if (!headway.why && step->indexed && headway.progress.indices[STATE_FAILED] > 0) {
        char *failed = idset_brief(&step->indices[STATE_FAILED], SET_WIDTH);
        headway.why = xasprintf("failed: %s", failed);
        free(failed);
    }
    return headway;
}

static int digest(struct job_status *status, struct target *target, struct overview *overview,
                  struct error *error)
{
    overview->job = headway_of_job(status);
    overview->exit_code = status->exit_code;
    strings_extend(&overview->notes, status->verdict.items);
    if (status->step_count > 0 && target_narrow(target, status, error) < 0)
        return -1;
    for (size_t i = 0; i < status->step_count; i++) {
        if (target->step_name && (size_t)target->step != i)
            continue;
        *ARRAY_PUSH(overview->rows, overview->row_count) = headway_of_step(status->id, &status->steps[i]);
        overview->rows_by_state[status->steps[i].state]++;
    }
    return 0;
}

static bool has_indices(const struct headway *headway)
{
    return state_of_progress(&headway->progress, STATE_COUNT) != STATE_COUNT;
}

/* Only a full status can say what is wrong with a target, or that its job awaits adoption. Indices that a
 * file has yet to give cannot be judged, and a step that has them is waiting. */
static bool needs_full_status(const struct target *target, const struct overview *overview)
{
    const struct headway *row = overview->rows;
    return target->step_name &&
           (overview->row_count == 0 || (!has_indices(row) && row->state != STATE_WAITING) ||
            (!has_indices(row) && target->step == EVERY_STEP));
}

int gather_job(struct session *session, struct target *target, int64_t most_rows, struct overview *overview,
               struct error *error)
{
    struct overview_request request = {most_rows, target->step_name, target->indices};
    struct job_status status = {0};
    int result = ask(session, target->job, STATUS_OF_STEPS, &request, overview, &status, error);
    bool is_in_doubt =
        result > 0 ? needs_full_status(target, overview) : result == 0 && status.state == STATE_INTERRUPTED;
    session->is_orphaned = false;
    if (is_in_doubt) {
        overview_clear(overview);
        job_status_clear(&status);
        result = session_status(session, MESSAGE_STATUS, target->job, &status, error);
    }
    if (result < 0 && session->owner.state == OWNER_ELSEWHERE) {
        /* Its store can be read once it has ended. */
        overview->job = (struct headway){target->job, xstrdup(""), STATE_RUNNING};
        strings_add(&overview->notes, error->text);
        result = 1;
    }
    result = result == 0 ? digest(&status, target, overview, error) : result;
    job_status_clear(&status);
    if (result < 0)
        return -1;
    const struct headway *watched =
        target->step_name && overview->row_count ? overview->rows : &overview->job;
    return state_is_final(watched->state) && !session->is_orphaned;
}

static void merge(struct overview *whole, struct overview *part)
{
    for (size_t i = 0; i < part->row_count; i++)
        *ARRAY_PUSH(whole->rows, whole->row_count) = part->rows[i];
    part->row_count = 0;
    bool is_first = true;
    for (int state = 0; state < NODE_STATE_COUNT; state++) {
        is_first &= whole->nodes_by_state[state] == 0;
        whole->nodes_by_state[state] += part->nodes_by_state[state];
    }
    /* Ids tell nodes apart only within one instance. */
    overview_drop_nodes(whole);
    if (is_first) {
        whole->nodes = part->nodes;
        whole->node_count = part->node_count;
        part->nodes = NULL;
        part->node_count = 0;
    }
    for (int state = 0; state < STATE_COUNT; state++)
        whole->rows_by_state[state] += part->rows_by_state[state];
    amounts_add(&whole->all_nodes.offered, &part->all_nodes.offered, 1);
    amounts_add(&whole->all_nodes.held, &part->all_nodes.held, 1);
    strings_extend(&whole->failures, part->failures.items);
    strings_extend(&whole->notes, part->notes.items);
}

static void add_row(struct overview *overview, struct headway headway)
{
    *ARRAY_PUSH(overview->rows, overview->row_count) = headway;
    overview->rows_by_state[headway.state]++;
}

/* Of that job's private instance, or with 0 of the standing one. Returns whether that lives. */
static bool add_instance(struct session *session, int64_t job, int64_t most_rows, struct overview *overview)
{
    struct overview part = {0};
    struct job_status ended = {0};
    struct error error;
    int result =
        ask(session, job, STATUS_OF_JOBS, &(struct overview_request){most_rows}, &part, &ended, &error);
    bool is_alive = session->owner.state != OWNER_NONE;
    if (result > 0)
        merge(overview, &part);
    else if (result < 0 && is_alive && job)
        add_row(overview, (struct headway){job, xstrdup(""), STATE_RUNNING, .why = xstrdup(error.text)});
    else if (result < 0 && is_alive)
        strings_add(&overview->notes, error.text);
    overview_clear(&part);
    job_status_clear(&ended);
    return is_alive;
}

static void visit(struct session *session, struct lookout *lookout, int64_t job)
{
    free(session_find_owner(session, job));
    if (session->owner.state != OWNER_NONE && !session->owner.is_standing)
        idset_add(&lookout->private_jobs, job);
}

/* Looks at every new job, and at a few of the others. */
static void find_private_jobs(struct session *session, struct lookout *lookout)
{
    for (int i = 0; i < MOST_REVISITS; i++) {
        lookout->revisited = idset_next(&lookout->seen, lookout->revisited);
        if (lookout->revisited == IDSET_NONE)
            break;
        visit(session, lookout, lookout->revisited);
    }
    struct idset jobs = {0};
    state_list_jobs(session->state, &jobs);
    for (int64_t job = IDSET_NONE; (job = idset_next(&jobs, job)) != IDSET_NONE;)
        if (!idset_contains(&lookout->seen, job))
            visit(session, lookout, job);
    idset_clear(&lookout->seen);
    lookout->seen = jobs;
}

/* How the jobs that were last shown have ended. Returns whether they all really have. */
static bool add_outcomes(struct session *session, const struct idset *jobs, struct overview *overview)
{
    bool have_ended = true;
    for (int64_t job = IDSET_NONE; (job = idset_next(jobs, job)) != IDSET_NONE;) {
        struct job_status status = {0};
        struct error error;
        if (session_status(session, MESSAGE_STATUS, job, &status, &error) < 0) {
            strings_add(&overview->notes, error.text);
        } else {
            struct headway headway = headway_of_job(&status);
            headway.why = status.verdict.count ? xstrdup(status.verdict.items[0]) : NULL;
            add_row(overview, headway);
            have_ended &= state_is_final(status.state) && !session->is_orphaned;
        }
        job_status_clear(&status);
    }
    return have_ended;
}

static int by_job(const void *one, const void *other)
{
    int64_t left = ((const struct headway *)one)->job;
    int64_t right = ((const struct headway *)other)->job;
    return (left > right) - (left < right);
}

void gather_folder(struct session *session, struct lookout *lookout, int64_t most_rows,
                   struct overview *overview)
{
    find_private_jobs(session, lookout);
    add_instance(session, 0, most_rows, overview);
    for (int64_t job = IDSET_NONE; (job = idset_next(&lookout->private_jobs, job)) != IDSET_NONE;) {
        free(session_find_owner(session, job));
        if (session->owner.state == OWNER_NONE || session->owner.is_standing ||
            !add_instance(session, job, most_rows, overview))
            idset_remove(&lookout->private_jobs, job);
    }
    if (overview->row_count == 0) {
        lookout->is_over = add_outcomes(session, &lookout->shown, overview);
        return;
    }
    qsort(overview->rows, overview->row_count, sizeof *overview->rows, by_job);
    idset_clear(&lookout->shown);
    for (size_t i = 0; i < overview->row_count; i++)
        idset_add(&lookout->shown, overview->rows[i].job);
}

void lookout_clear(struct lookout *lookout)
{
    idset_clear(&lookout->seen);
    idset_clear(&lookout->private_jobs);
    idset_clear(&lookout->shown);
}
