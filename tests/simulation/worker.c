/* An agent whose tasks are scripts: they fence, write to each other, read input, print, resize, and end.
 * Each checks what it is given. */
#include "runtime/agent/reserve.h"
#include "runtime/link/usage.h"
#include "runtime/model/start.h"
#include "tests/simulation/simulation.h"

#define LETTER_BYTES (40 << 10)

struct briefing {
    bool is_known;
    bool knows_step[MOST_STEPS];
    int64_t window, cost, credited;
};

struct chore {
    struct worker *worker;
    struct deed *deed;
    struct plan *plan;
    const struct step_spec *step;
    int position;
    struct idset ranks; /* that live */
    struct event *timer;

    int rounds; /* of a fence and a letter, the same on every node */
    int entered, fenced, heard;
    bool reads;
    int64_t asked, read;
    int outputs;
    struct petition *petition; /* that its tasks wait for */
    bool is_ready, is_over, is_retired, is_eventful;
    int signal;
    struct chore *prev, *next;
};

struct worker {
    struct event_base *process;
    struct link *link;
    struct life *life;
    const struct node_facts *facts;
    struct briefing jobs[MOST_JOBS];
    struct chore *chores;
    struct reserve *reserve;
    bool is_leaving;
};

static void tell(struct chore *chore, struct message message)
{
    if (message.type != MESSAGE_ATTEMPT_ENDED && (message.type != MESSAGE_TASK_ENDED || message.code)) {
        chore->is_eventful = true;
        reserve_return(chore->worker->reserve, 0);
    }
    message.serial = chore->deed->serial;
    link_send(chore->worker->link, &message);
}

static void wake(const struct chore *chore)
{
    timer_set(chore->timer, draw_delay(sim.task_ms));
}

static void review_leaving(struct worker *worker)
{
    if (worker->is_leaving && !worker->chores) {
        worker->is_leaving = false;
        link_send(worker->link, &(struct message){.type = MESSAGE_FAREWELL});
    }
}

static void free_cores(const struct chore *chore)
{
    chore->deed->parts[chore->position].cores = 0;
}

static void chore_destroy(struct chore *chore)
{
    if (chore->petition)
        petition_withdraw(chore->petition);
    free_cores(chore);
    DL_DELETE(chore->worker->chores, chore);
    idset_clear(&chore->ranks);
    event_free(chore->timer);
    free(chore);
}

static void kill_chore(struct chore *chore, int signal)
{
    if (chore->is_over && chore->is_retired)
        chore_destroy(chore);
    else if (!chore->is_over && (!chore->signal || signal == SIGKILL)) {
        chore->signal = signal;
        chore->outputs = MIN(chore->outputs, 1);
        if (signal == SIGKILL)
            free_cores(chore);
        wake(chore);
    }
}

/* Returns false if it has to wait for credit. */
static bool print(struct chore *chore)
{
    struct briefing *job = &chore->worker->jobs[chore->deed->job];
    if (job->is_known && job->cost - job->credited >= job->window) {
        sim.sights[SIGHT_FULL_WINDOW]++;
        return false;
    }
    struct message output = {.type = MESSAGE_OUTPUT,
                             .job = chore->deed->job,
                             .step = chore->deed->step,
                             .value = one_in(20) ? OUTPUT_MID_LINE : OUTPUT_MORE};
    size_t length = 1 + (size_t)draw((int64_t)chore->plan->output_bytes);
    memset(buffer_reserve(&output.tail, length), 'x', length);
    buffer_commit(&output.tail, length);
    output.number = job->cost += output_cost(&output);
    chore->deed->parts[chore->position].output_end = output.number;
    link_send(chore->worker->link, &output);
    chore->outputs--;
    return true;
}

static void write_fence_part(struct buffer *out, const struct chore *chore, int position, int round)
{
    buffer_printf(out, "%" PRId64 ".%d.%d ", chore->deed->serial, position, round);
}

static void enter_round(struct chore *chore)
{
    struct message letter = {.type = MESSAGE_PEER,
                             .step = chore->position,
                             .rank = (chore->position + 1) % chore->deed->part_count};
    buffer_printf(&letter.tail, "%-*d", one_in(4) ? LETTER_BYTES : 1, chore->entered);
    tell(chore, letter);
    struct message fence = {.type = MESSAGE_FENCE};
    write_fence_part(&fence.tail, chore, chore->position, chore->entered++);
    tell(chore, fence);
}

static void on_fence(struct chore *chore, const struct message *fence)
{
    struct buffer expected = {0};
    for (int position = 0; position < chore->deed->part_count; position++)
        write_fence_part(&expected, chore, position, chore->fenced);
    REQUIRE(chore->fenced++ < chore->entered && strcmp(expected.data, buffer_text(&fence->tail)) == 0,
            "a fence gives \"%s\" for \"%s\"", buffer_text(&fence->tail), expected.data);
    buffer_clear(&expected);
    sim.sights[SIGHT_FENCE]++;
}

static void ask_to_resize(struct chore *chore)
{
    struct message request;
    chore->petition =
        petition_create((struct resize){.target = RESIZE_ATTEMPT, .serial = chore->deed->serial}, &request);
    link_send(chore->worker->link, &request);
}

static void withdraw(struct chore *chore)
{
    if (!chore->petition)
        return;
    link_send(
        chore->worker->link,
        &(struct message){.type = MESSAGE_RESIZE, .serial = chore->petition->resize.token, .code = true});
    petition_withdraw(chore->petition);
    chore->petition = NULL;
}

static void write_usage(struct wire *wire)
{
    struct usage usage = {.wall_ms = draw(1000), .cpu_us = draw(1000000)};
    usage_note_gatherer(&usage, GATHERER_PROC);
    usage_transfer(wire, &usage);
}

static void end_task(struct chore *chore)
{
    withdraw(chore);
    int rank = (int)idset_next(&chore->ranks, IDSET_NONE);
    int code = chore->signal ? chore->signal : one_in(sim.failure_odds) ? 1 + (int)draw(9) : 0;
    idset_remove(&chore->ranks, rank);
    chore->deed->good_tasks += code == 0;
    if (idset_is_empty(&chore->ranks))
        free_cores(chore);
    tell(chore, (struct message){.type = MESSAGE_TASK_ENDED,
                                 .rank = rank,
                                 .value = chore->signal ? CAUSE_SIGNAL : CAUSE_EXIT,
                                 .code = code});
}

static void review_reserve(const struct worker *worker)
{
    for (const struct chore *chore = worker->chores; chore; chore = chore->next)
        if (reserve_can_follow(worker->reserve, chore->deed->job, chore->deed->step))
            return;
    reserve_return(worker->reserve, 0);
}

static struct chore *chore_create(struct worker *worker, const struct message *start);

static void follow(const struct chore *earlier, struct message *follower)
{
    truth_follow(follower, earlier->worker->life);
    struct chore *chore = chore_create(earlier->worker, follower);
    idset_add(&chore->ranks, 0);
    chore->deed->parts->holding = earlier->deed->parts->holding;
    truth_start(chore->deed, 0, earlier->worker->life, chore->deed->parts->holding.cores);
    buffer_clear(&follower->tail);
}

static void end_chore(struct chore *chore)
{
    struct worker *worker = chore->worker;
    free_cores(chore);
    bool is_plain = sim.has_followers && !chore->is_eventful && !chore->signal;
    struct message follower = {0};
    if (is_plain && reserve_can_follow(worker->reserve, chore->deed->job, chore->deed->step))
        follower = reserve_take(worker->reserve, 1);
    struct message end = {.type = MESSAGE_ATTEMPT_ENDED, .code = is_plain, .index = follower.serial};
    struct wire wire = wire_writer(&end.tail);
    write_usage(&wire);
    tell(chore, end);
    chore->is_over = true;
    if (follower.serial)
        follow(chore, &follower);
    if (chore->deed->part_count == 1 || chore->is_retired)
        chore_destroy(chore);
    review_reserve(worker);
    review_leaving(worker);
}

/* Returns false if it has to wait for a message. */
static bool run_tasks(struct chore *chore)
{
    if (chore->fenced < chore->entered || chore->heard < chore->entered)
        return false;
    if (chore->read < chore->asked || (chore->step->is_batch && chore->position > 0))
        return false;
    if (chore->petition) {
        if (!one_in(6))
            return false;
        withdraw(chore);
    } else if (one_in(sim.resize_odds)) {
        ask_to_resize(chore);
    } else if (one_in(3 * sim.resize_odds)) {
        tell(chore, (struct message){.type = MESSAGE_MEASURED, .index = draw(4) * MEMORY_UNIT});
        sim.sights[SIGHT_MEASUREMENT]++;
    } else if (chore->entered < chore->rounds) {
        enter_round(chore);
    } else if (chore->reads) {
        link_send(chore->worker->link, &(struct message){.type = MESSAGE_INPUT_WANTED,
                                                         .job = chore->deed->job,
                                                         .number = ++chore->asked});
    } else if (!chore->step->service) {
        end_task(chore);
    } else if (one_in(sim.failure_odds)) {
        tell(chore, (struct message){.type = MESSAGE_FAULT, .value = CAUSE_ABORT, .code = 1});
        return false;
    } else if (chore->position == 0 && !chore->is_ready) {
        chore->is_ready = dossier_of(chore->deed->job)->was_ready[chore->deed->step] = true;
        tell(chore, (struct message){.type = MESSAGE_READY, .code = 4000});
    } else {
        return false;
    }
    return true;
}

static void on_move(void *context)
{
    struct chore *chore = context;
    bool stands_by = chore->step->is_batch && chore->position > 0 && !chore->signal;
    bool has_tasks = stands_by || !idset_is_empty(&chore->ranks);
    if (chore->is_over)
        return;
    if (chore->outputs > 0 && (!has_tasks || !chore->signal)) {
        if (print(chore))
            wake(chore);
    } else if (!has_tasks) {
        end_chore(chore);
    } else if (chore->signal) {
        end_task(chore);
        wake(chore);
    } else if (run_tasks(chore)) {
        wake(chore);
    }
}

static int cores_at(const struct layout *layout, int position)
{
    int cores = 0;
    for (size_t rank = 0; rank < layout->size; rank++)
        cores += layout->tasks[rank].node == position ? layout->tasks[rank].cores : 0;
    return cores;
}

static void on_refit(struct chore *chore, const struct message *refit)
{
    chore->is_eventful = true;
    struct holding holding = {0};
    struct layout layout = {0};
    struct wire wire = message_reader(refit);
    holding_transfer(&wire, &holding);
    layout_transfer(&wire, &layout);
    REQUIRE(wire_finish(&wire), "a refit is damaged");
    chore->deed->parts[chore->position].holding = holding;
    truth_refit(chore->deed, chore->position, cores_at(&layout, chore->position));
    layout_clear(&layout);
}

static void answer_poll(const struct worker *worker, const struct message *question)
{
    struct message answer = {.type = MESSAGE_POLL, .number = question->number};
    struct wire wire = wire_writer(&answer.tail);
    for (const struct chore *chore = worker->chores; chore; chore = chore->next) {
        if (question->code != QUESTION_USAGE || chore->deed->job != question->job)
            continue;
        wire_int64(&wire, &chore->deed->serial);
        write_usage(&wire);
        answer.value++;
    }
    link_send(worker->link, &answer);
}

static void take_place(struct chore *chore, const struct message *start)
{
    struct start_order order = {0};
    struct wire wire = message_reader(start);
    start_order_transfer(&wire, &order);
    const struct layout *layout = &order.layout;
    for (int i = 0; layout->nodes && i < layout->node_count; i++)
        chore->position = layout->nodes[i].id == chore->worker->facts->id ? i : chore->position;
    int cores = cores_at(layout, chore->position);
    for (size_t rank = 0; rank < layout->size; rank++)
        if (layout->tasks[rank].node == chore->position && (!chore->step->is_batch || rank == 0))
            idset_add(&chore->ranks, (int64_t)rank);
    chore->deed->parts[chore->position].holding = order.holding;
    start_order_clear(&order);
    truth_start(chore->deed, chore->position, chore->worker->life, cores);
}

static struct chore *chore_create(struct worker *worker, const struct message *start)
{
    struct deed *deed = deed_find(start->serial);
    REQUIRE(deed && deed->job == start->job && deed->step == start->step && deed->index == start->index &&
                deed->number == start->value,
            "attempt %" PRId64 " is started, but was never granted", start->serial);
    REQUIRE(worker->jobs[start->job].is_known && worker->jobs[start->job].knows_step[start->step],
            "attempt %" PRId64 " comes before its job or step", start->serial);
    struct plan *plan = dossier_of(start->job)->plan;
    struct chore *chore = xcalloc(1, sizeof *chore);
    *chore = (struct chore){worker, deed, plan, &plan->spec.steps[start->step], .outputs = (int)draw(4)};
    chore->timer = process_timer(worker->process, on_move, chore);
    DL_APPEND(worker->chores, chore);
    chore->rounds = deed->part_count > 1 && !chore->step->is_batch ? (int)(deed->serial % 4) : 0;
    wake(chore);
    return chore;
}

static void on_start(struct worker *worker, const struct message *start)
{
    struct chore *chore = chore_create(worker, start);
    take_place(chore, start);
    int reader = chore->step->stdio.stdin_rank;
    chore->reads = chore->plan->spec.direct && (reader == STDIN_ALL || idset_contains(&chore->ranks, reader));
}

static void on_input(struct chore *chore, const struct message *piece)
{
    bool is_end = chore->asked > chore->plan->input_pieces;
    REQUIRE(++chore->read == chore->asked &&
                strtoll(buffer_text(&piece->tail), NULL, 10) == (is_end ? 0 : chore->asked),
            "\"%s\" is given as piece %" PRId64 " of the input", buffer_text(&piece->tail), chore->asked);
    chore->reads = !is_end;
    sim.sights[SIGHT_INPUT]++;
}

static void tell_chore(struct chore *chore, const struct message *message)
{
    bool is_named = message->serial == chore->deed->serial;
    if (message->type == MESSAGE_LEAVE || (is_named && message->type == MESSAGE_RETIRE)) {
        chore->is_retired = true;
        /* Its output may have been waiting for credit, which no longer counts. */
        if (!chore->is_over)
            wake(chore);
        kill_chore(chore, message->type == MESSAGE_LEAVE ? message->code : SIGKILL);
        return;
    }
    if (is_named && message->type == MESSAGE_KILL) {
        kill_chore(chore, message->code);
        return;
    }
    if (message->type == MESSAGE_RESIZE && chore->petition &&
        chore->petition->resize.token == message->serial) {
        petition_hear(chore->petition, message);
        chore->petition = NULL;
        wake(chore);
    }
    if (is_named && message->type == MESSAGE_REFIT)
        on_refit(chore, message);
    else if (is_named && message->type == MESSAGE_FENCE)
        on_fence(chore, message);
    else if (is_named && message->type == MESSAGE_PEER)
        REQUIRE(strtol(buffer_text(&message->tail), NULL, 10) == chore->heard++,
                "a message between the nodes of attempt %" PRId64 " is lost or repeated", message->serial);
    else if (message->job != chore->deed->job)
        return;
    else if (message->type == MESSAGE_INPUT && !chore->signal)
        on_input(chore, message);
    wake(chore);
}

static void on_message(void *context, struct message *message)
{
    struct worker *worker = context;
    struct briefing *job = &worker->jobs[message->job];
    if (message->type == MESSAGE_FOLLOWER) {
        reserve_add(worker->reserve, message, 1);
        review_reserve(worker);
        return;
    }
    if (message->type == MESSAGE_RECALL || message->type == MESSAGE_KILL || message->type == MESSAGE_LEAVE ||
        message->type == MESSAGE_FORGET)
        reserve_return(worker->reserve, message->type == MESSAGE_RECALL ? message->serial : 0);
    if (message->type == MESSAGE_JOB)
        *job = (struct briefing){.is_known = true, .window = message->value};
    else if (message->type == MESSAGE_STEP)
        job->knows_step[message->step] = job->is_known;
    else if (message->type == MESSAGE_FORGET)
        job->is_known = false;
    else if (message->type == MESSAGE_CREDIT)
        job->credited = MAX(job->credited, message->number);
    else if (message->type == MESSAGE_START)
        on_start(worker, message);
    else if (message->type == MESSAGE_POLL)
        answer_poll(worker, message);
    for (size_t i = 0; message->type == MESSAGE_LEAVE && i < MOST_JOBS; i++)
        worker->jobs[i].is_known = false;
    worker->is_leaving |= message->type == MESSAGE_LEAVE;
    struct chore *chore, *next;
    DL_FOREACH_SAFE (worker->chores, chore, next)
        if (message->type != MESSAGE_START && message->type != MESSAGE_STEP)
            tell_chore(chore, message);
    review_leaving(worker);
}

struct worker *worker_create(struct event_base *process, struct link *link, struct life *life,
                             const struct node_facts *facts)
{
    static const struct link_handler handler = {on_message};
    struct worker *worker = xcalloc(1, sizeof *worker);
    *worker = (struct worker){process, link, life, facts, .reserve = reserve_create(process, link)};
    link_listen(link, &handler, worker);
    return worker;
}

/* What a node has said is lost with it if the controller falls too, even when its tasks had ended. Those who
 * wait for that are ended only by their step's timeout. */
bool worker_time_out(struct worker *worker)
{
    for (struct chore *chore = worker->chores; chore; chore = chore->next) {
        if (chore->is_over || MIN(chore->fenced, chore->heard) >= chore->entered ||
            !deed_has_lost_a_node(chore->deed))
            continue;
        tell(chore, (struct message){.type = MESSAGE_FAULT, .rank = NO_RANK, .value = CAUSE_TIMEOUT});
        kill_chore(chore, SIGTERM);
        return true;
    }
    return false;
}

bool worker_is_idle(const struct worker *worker)
{
    for (size_t i = 0; i < MOST_JOBS; i++)
        if (worker->jobs[i].is_known)
            return false;
    return !worker->chores;
}

void worker_destroy(struct worker *worker)
{
    struct chore *chore, *next;
    DL_FOREACH_SAFE (worker->chores, chore, next)
        chore_destroy(chore);
    reserve_destroy(worker->reserve);
    link_destroy(worker->link);
    free(worker);
}
