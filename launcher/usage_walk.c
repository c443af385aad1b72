/* The running attempts are asked for first, so one that ends meanwhile is in both answers and not in neither.
 */
#include "launcher/usage_walk.h"

#include <stdlib.h>

struct walk {
    const struct target *target;
    const struct job_status *status;
    bool is_over; /* so that nothing of the job can be running */
    account_visitor *visit;
    void *context;
    struct logs_request request;
    struct account *live;
    size_t live_count;
    size_t live_visited;
};

static int compare_accounts(const void *left, const void *right)
{
    const struct account *a = left;
    const struct account *b = right;
    if (a->step != b->step)
        return a->step < b->step ? -1 : 1;
    if (a->index != b->index)
        return a->index < b->index ? -1 : 1;
    return (a->attempt > b->attempt) - (a->attempt < b->attempt);
}

static void offer(const struct walk *walk, const struct account *account)
{
    const struct target *target = walk->target;
    if (account->step >= 0 && (size_t)account->step < walk->status->step_count &&
        (target->step == EVERY_STEP || target->step == account->step) &&
        (idset_is_empty(&target->indices) || idset_contains(&target->indices, account->index)))
        walk->visit(walk->context, account);
}

static int finish_answer(struct answer *answer, const struct wire *wire, struct error *error)
{
    bool is_whole = wire_finish(wire);
    answer_clear(answer);
    return is_whole ? 0 : error_set(error, "the job's usage arrived damaged: try again");
}

static int fetch_live(struct session *session, struct walk *walk, struct error *error)
{
    struct answer answer = {0};
    struct message request = {.type = MESSAGE_LIVE_USAGE, .job = walk->target->job};
    if (session_ask(session, &request, &answer, error) < 0)
        return -1;
    struct wire wire = message_reader(&answer.last);
    for (int64_t i = 0; i < answer.last.number && !wire.failed; i++)
        account_transfer(&wire, ARRAY_PUSH(walk->live, walk->live_count));
    if (walk->live_count > 0)
        qsort(walk->live, walk->live_count, sizeof *walk->live, compare_accounts);
    return finish_answer(&answer, &wire, error);
}

static void merge(struct walk *walk, struct account *stored)
{
    while (walk->live_visited < walk->live_count) {
        const struct account *live = &walk->live[walk->live_visited];
        int order = compare_accounts(live, stored);
        if (order > 0)
            break;
        walk->live_visited++;
        if (order < 0) {
            offer(walk, live);
        } else if (stored->state == STATE_RUNNING) {
            stored->tasks = live->tasks;
            stored->holding = live->holding;
            stored->usage = live->usage;
        }
    }
    if (stored->state == STATE_RUNNING && walk->is_over)
        stored->state = STATE_INTERRUPTED;
    if (stored->state == STATE_INTERRUPTED && !stored->cause)
        stored->cause = xstrdup("killed");
    /* That is the state in which it left its index, for the next attempt. */
    if (stored->state == STATE_WAITING)
        stored->state = STATE_FAILED;
    offer(walk, stored);
}

/* Returns 1 if another page follows. */
static int walk_page(struct session *session, struct walk *walk, struct error *error)
{
    struct message request = {.type = MESSAGE_USAGE, .job = walk->target->job};
    struct wire wire = wire_writer(&request.tail);
    logs_request_transfer(&wire, &walk->request);
    struct answer answer = {0};
    int result = session_ask(session, &request, &answer, error);
    buffer_clear(&request.tail);
    if (result < 0)
        return -1;
    idset_clear(&walk->request.indices);
    wire = message_reader(&answer.last);
    logs_request_transfer(&wire, &walk->request);
    for (int64_t i = 0; i < answer.last.number && !wire.failed; i++) {
        struct account account = {0};
        account_transfer(&wire, &account);
        if (!wire.failed)
            merge(walk, &account);
        account_clear(&account);
    }
    bool has_more = answer.last.code != 0;
    return finish_answer(&answer, &wire, error) < 0 ? -1 : has_more;
}

int usage_walk(struct session *session, const struct target *target, const struct job_status *status,
               account_visitor *visit, void *context, struct error *error)
{
    struct walk walk = {.target = target,
                        .status = status,
                        .is_over = state_is_final(status->state) && !session->is_orphaned,
                        .visit = visit,
                        .context = context,
                        .request = {.step = target->step, .attempt = EVERY_ATTEMPT}};
    idset_copy(&walk.request.indices, &target->indices);
    int result = !walk.is_over && fetch_live(session, &walk, error) < 0 ? -1 : 1;
    while (result > 0)
        result = walk_page(session, &walk, error);
    for (size_t i = 0; i < walk.live_count; i++) {
        if (result == 0 && i >= walk.live_visited)
            offer(&walk, &walk.live[i]);
        account_clear(&walk.live[i]);
    }
    free(walk.live);
    idset_clear(&walk.request.indices);
    return result;
}
