#include "runtime/model/queue.h"

#define LONGEST_TURN 32
#define MOST_KEPT_WAITING 16

/* A job that joins is new, and goes last; or it has run before, which only those near the front do. */
static void insert_job(struct model *model, struct job *job)
{
    struct job *later = model->queue && model->queue->queue_prev->turn > job->turn ? model->queue : NULL;
    while (later && later->turn < job->turn)
        later = later->queue_next;
    DL_PREPEND_ELEM2(model->queue, later, job, queue_prev, queue_next);
}

void queue_keep(struct model *model, struct step *step, bool belongs)
{
    struct job *job = step->job;
    LIST_KEEP(job->queue, step, prev, next, belongs);
    if (job->queue && !job->queue_prev)
        insert_job(model, job);
    else
        LIST_KEEP(model->queue, job, queue_prev, queue_next, job->queue);
}

static bool is_narrower_array(const struct step *step, const struct step *than)
{
    return step->wanted.of[RESOURCE_CORES] < than->wanted.of[RESOURCE_CORES] && !step->needs_each &&
           !idset_is_empty(&step->startable) &&
           idset_range(&step->startable, 0).first < idset_last(&step->startable);
}

/* Once narrow work has a wide step's place, cores stand idle until it has been cleared again. So against
 * nothing but that, a turn is long. */
static bool keeps_turn(const struct step *step)
{
    int count = 0;
    for (const struct step *other = step->next; other; other = other->next)
        if (++count > MOST_KEPT_WAITING || !is_narrower_array(other, step))
            return false;
    return count > 0 && step->starts_in_turn < LONGEST_TURN;
}

void queue_count_start(struct step *step)
{
    step->starts_in_turn++;
    if (keeps_turn(step))
        return;
    step->starts_in_turn = 0;
    LIST_KEEP(step->job->queue, step, prev, next, false);
}

struct step *queue_first(const struct model *model)
{
    return model->queue ? model->queue->queue : NULL;
}

struct step *queue_next(const struct step *step)
{
    const struct job *later = step->job->queue_next;
    return step->next ? step->next : later ? later->queue : NULL;
}

void queue_keep_delayed(struct model *model, struct step *step)
{
    bool belongs = step->retries && step->retries->due_ms > model->now_ms;
    if (belongs && step->delayed_prev && step->due_ms == step->retries->due_ms)
        return;
    LIST_KEEP(model->delayed, step, delayed_prev, delayed_next, false);
    if (!belongs)
        return;
    step->due_ms = step->retries->due_ms;
    struct step *earlier = model->delayed ? model->delayed->delayed_prev : NULL;
    while (earlier && earlier->due_ms > step->due_ms)
        earlier = earlier == model->delayed ? NULL : earlier->delayed_prev;
    DL_APPEND_ELEM2(model->delayed, earlier, step, delayed_prev, delayed_next);
}
