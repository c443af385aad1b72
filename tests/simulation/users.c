/* Commands. Each makes one request, and makes it again to every new controller until it has its answer. */
#include <stdio.h>

#include "launcher/inflow.h"
#include "tests/simulation/simulation.h"

struct user {
    struct place place;
    struct event_base *process;
    struct link *link;
    struct message request;
    bool is_done;
    struct petition *petition;

    /* A submitter's: */
    struct plan *plan;
    struct inflow *inflow;
    int64_t last_piece;
    bool is_stalled;
    struct user *next;
};

static struct user *users;

static void finish(struct user *user)
{
    trace("%s is done", user->place.name);
    user->is_done = true;
    link_destroy(user->link);
    user->link = NULL;
    if (user->inflow)
        inflow_destroy(user->inflow);
    user->inflow = NULL;
}

static void on_room(void *context)
{
    struct user *user = context;
    user->is_stalled = false;
    if (user->link)
        inflow_credit(user->inflow, user->link);
}

static void show(void *context, struct message *output)
{
    struct user *user = context;
    truth_follow_output(&user->plan->shown[life_find(output->node)->number], output, "a command");
    if (!user->is_stalled)
        process_later(user->process, one_in(30) ? draw(1000) : 0, on_room, user);
    user->is_stalled = true;
}

/* As feeder.c does, it keeps only the last piece. */
static void feed(struct user *user, int64_t number)
{
    user->last_piece += number != user->last_piece;
    struct message piece = {.type = MESSAGE_INPUT, .number = user->last_piece};
    if (piece.number <= user->plan->input_pieces)
        buffer_append_number(&piece.tail, piece.number);
    link_send(user->link, &piece);
}

static void on_accepted(struct user *user, int64_t job)
{
    struct plan *plan = user->plan;
    REQUIRE(!plan->id || plan->id == job, "job %" PRId64 " has become job %" PRId64, plan->id, job);
    plan->id = user->request.job = job;
    buffer_clear(&user->request.tail);
    if (!plan->is_attached)
        finish(user);
}

/* What a status shows as done is on disk, and so is a workflow's end. */
static enum state check_status(const struct message *message)
{
    struct job_status status = {0};
    struct wire wire = message_reader(message);
    job_status_transfer(&wire, &status);
    const struct dossier *dossier = dossier_of(status.id);
    bool is_stored = sim.has_store && !dossier->plan->spec.direct && !sim.has_stalled;
    for (size_t step = 0; is_stored && step < status.step_count; step++)
        for (int64_t index = 0; index < MOST_INDICES && !dossier->plan->spec.steps[step].service; index++)
            REQUIRE(!idset_contains(&status.steps[step].indices[STATE_DONE], index) ||
                        dossier->results[step][index].state == STATE_DONE,
                    "job %" PRId64 " shows as done what is not on disk", status.id);
    REQUIRE(!is_stored || message->type != MESSAGE_FINISHED ||
                (dossier->has_outcome && dossier->outcome == status.state && !dossier->is_owned),
            "the end of job %" PRId64 " is told, but is not on disk", status.id);
    enum state state = status.state;
    job_status_clear(&status);
    return state;
}

static void hear_as_submitter(struct user *user, struct message *message)
{
    struct plan *plan = user->plan;
    if (message->type == MESSAGE_ACCEPTED) {
        on_accepted(user, message->job);
    } else if (message->type == MESSAGE_OUTPUT) {
        inflow_add(user->inflow, message);
    } else if (message->type == MESSAGE_INPUT_WANTED) {
        feed(user, message->number);
    } else if (message->type == MESSAGE_FINISHED) {
        inflow_flush(user->inflow);
        plan->has_outcome = true;
        plan->outcome = check_status(message);
        finish(user);
    } else if (message->type == MESSAGE_REFUSED) {
        REQUIRE(!memmem(message->tail.data, message->tail.length, "damaged", 7), "a submission is damaged");
        REQUIRE(!plan->id || dossier_of(plan->id)->is_forgotten, "job %" PRId64 " is lost to its command",
                plan->id);
        finish(user);
    }
    if (user->link)
        inflow_credit(user->inflow, user->is_stalled ? NULL : user->link);
}

static void on_settings(struct user *user, const struct message *answer)
{
    if (answer->code) {
        finish(user);
        return;
    }
    struct settings settings = {0};
    struct wire wire = message_reader(answer);
    settings_transfer(&wire, &settings);
    settings.pools->count = 2 + draw(4);
    struct message change = {.type = MESSAGE_SETTINGS, .number = answer->number};
    wire = wire_writer(&change.tail);
    settings_transfer(&wire, &settings);
    settings_clear(&settings);
    link_send(user->link, &change);
}

static void dial(void *context);

static void dial_again(struct user *user, int64_t ms)
{
    link_destroy(user->link);
    user->link = NULL;
    process_later(user->process, ms, dial, user);
}

static void on_message(void *context, struct message *message)
{
    struct user *user = context;
    if (user->plan) {
        hear_as_submitter(user, message);
    } else if (message->type == MESSAGE_RESIZE) {
        petition_hear(user->petition, message);
        finish(user);
    } else if (message->type == MESSAGE_SETTINGS) {
        on_settings(user, message);
    } else if (message->type == MESSAGE_ASK_AGAIN && dossier_of(user->request.job)->is_owned) {
        dial_again(user, 200);
    } else {
        if (message->type == MESSAGE_STATUS || message->type == MESSAGE_FINISHED)
            check_status(message);
        finish(user);
    }
}

static void on_closed(void *context)
{
    dial_again(context, draw_delay(sim.latency_ms * 4));
}

static void dial(void *context)
{
    static const struct link_handler handler = {on_message, on_closed};
    struct user *user = context;
    if (user->is_done || sim.has_ended) {
        finish(user);
        return;
    }
    user->link = network_dial(user->process, &user->place);
    link_listen(user->link, &handler, user);
    send_hello(user->link);
    struct message request = message_copy(&user->request);
    link_send(user->link, &request);
}

static struct user *user_create(struct message request)
{
    struct user *user = xcalloc(1, sizeof *user);
    *user = (struct user){.process = process_create(), .request = request};
    int count;
    const struct user *other;
    LL_COUNT(users, other, count);
    snprintf(user->place.name, sizeof user->place.name, "user%d", count);
    user->request.serial = request.serial ? request.serial : 1000000 + count;
    LL_PREPEND(users, user);
    process_later(user->process, 0, dial, user);
    return user;
}

void user_submit(struct plan *plan)
{
    struct submission submission = {.key = "key", .attached = plan->is_attached, .spec = plan->spec};
    submission.origin.parts[ORIGIN_FILE] = (struct strings){(char *[]){"/plan.yaml", NULL}, 1};
    struct message request = {.type = MESSAGE_SUBMIT};
    struct wire wire = wire_writer(&request.tail);
    submission_transfer(&wire, &submission);
    struct user *user = user_create(request);
    user->plan = plan;
    user->inflow = inflow_create(user->process, show, user);
}

void user_cancel(int64_t job, int step, const struct idset *indices)
{
    struct message request = {.type = MESSAGE_CANCEL, .job = job, .step = step};
    struct idset borrowed = *indices;
    struct wire wire = wire_writer(&request.tail);
    wire_idset(&wire, &borrowed);
    dossier_of(job)->plan->was_stopped = true;
    user_create(request);
}

void user_ask_about_job(void)
{
    struct plan *plan = &sim.plans[draw(sim.plan_count)];
    static const int questions[] = {MESSAGE_STATUS, MESSAGE_WAIT, MESSAGE_LIVE_USAGE};
    struct idset indices = {0};
    int step = one_in(2) ? EVERY_STEP : (int)draw((int64_t)plan->spec.step_count);
    if (step != EVERY_STEP && one_in(2))
        idset_add(&indices, draw(plan->indices[step]));
    if (plan->id && one_in(3))
        user_cancel(plan->id, step, &indices);
    else if (plan->id)
        user_create((struct message){.type = questions[draw(COUNT_OF(questions))], .job = plan->id});
    idset_clear(&indices);
}

/* An attached command gets a signal, or is killed. */
void user_interrupt(void)
{
    for (struct user *user = users; user; user = user->next) {
        if (!user->plan || !user->plan->is_attached || user->is_done || user->request.code || one_in(2))
            continue;
        trace("%s is interrupted", user->place.name);
        user->plan->was_stopped = true;
        user->request.code = one_in(2) ? SIGINT : SIGTERM;
        if (one_in(3))
            finish(user);
        else if (user->link)
            link_send(user->link, &(struct message){.type = MESSAGE_STOP, .code = user->request.code});
        return;
    }
}

void user_resize_pool(void)
{
    user_create((struct message){.type = MESSAGE_SETTINGS});
}

static void user_resize(struct resize target)
{
    struct message request;
    struct petition *petition = petition_create(target, &request);
    user_create(request)->petition = petition;
}

/* Aims at the job, step or index of one of the latest attempts. */
void user_resize_work(void)
{
    const struct deed *deed = sim.deeds;
    while (deed && deed->next && one_in(2))
        deed = deed->next;
    if (!deed)
        return;
    struct resize target = {
        .target = RESIZE_STEPS, .job = deed->job, .step = one_in(4) ? NO_STEP : deed->step};
    if (target.step != NO_STEP && one_in(2))
        idset_add(&target.indices, deed->index);
    user_resize(target);
}

void user_resize_node(void)
{
    user_resize((struct resize){.target = RESIZE_NODE, .node = draw(sim.host_count)});
}

void user_withdraw_resize(void)
{
    for (struct user *user = users; user; user = user->next) {
        if (user->petition && !user->is_done) {
            petition_withdraw(user->petition);
            finish(user);
            return;
        }
    }
}

void user_drain(void)
{
    struct idset ids = {0};
    idset_add(&ids, draw(sim.host_count));
    struct message request = {.type = MESSAGE_DRAIN};
    struct wire wire = wire_writer(&request.tail);
    wire_idset(&wire, &ids);
    idset_clear(&ids);
    user_create(request);
}

void user_shut_down(enum shutdown how)
{
    user_create((struct message){.type = MESSAGE_SHUT_DOWN, .code = (int)how});
}

void users_check_done(void)
{
    for (const struct user *user = users; user; user = user->next)
        REQUIRE(user->is_done, "%s waits for ever, after a request of type %d", user->place.name,
                user->request.type);
}

void users_destroy(void)
{
    for (struct user *user; (user = users); free(user)) {
        users = user->next;
        buffer_clear(&user->request.tail);
        process_destroy(user->process);
    }
}
