/* Requests to resize, from commands and from tasks. One is answered when the model has granted it, the nodes
 * have rebound its tasks, and that is on disk. Its values are absolute, so one that is sent again after a
 * crash is simply carried out again.
 */
#include "runtime/controller/resizes.h"

#include <stdlib.h>

#include "runtime/controller/commits.h"
#include "runtime/controller/nodes.h"
#include "runtime/controller/orders.h"
#include "runtime/controller/polls.h"

/* After a crash, once the nodes are back, a queued request keeps its place this long for whoever asked. */
#define RECLAIM_MS 1000

struct resizing {
    int64_t token;
    int64_t client;         /* its number, or 0 for a task's */
    int64_t incarnation;    /* of that task's node */
    bool is_granted;        /* and waits for the model's orders to go out */
    int64_t passed_limit;   /* a memory limit below the memory that it asks for, or 0: its answer's number */
    struct buffer deferred; /* the request, while it must wait */
    struct resizing *prev, *next;
};

static void destroy(struct resizing *resizing)
{
    buffer_clear(&resizing->deferred);
    free(resizing);
}

static struct resizing *find(const struct controller *controller, int64_t token)
{
    struct resizing *resizing;
    DL_SEARCH_SCALAR(controller->resizings, resizing, token, token);
    return resizing;
}

/* Frees it, which must be out of the list. */
static void answer(struct controller *controller, struct resizing *resizing, const char *failure)
{
    struct message message = {
        .type = MESSAGE_RESIZE, .serial = resizing->token, .number = resizing->passed_limit};
    buffer_append_text(&message.tail, failure ? failure : "");
    struct sequel sequel = {SEQUEL_ANSWER, resizing->incarnation, .number = resizing->client,
                            .message = message};
    if (controller && (failure || controller->stall || !controller->store)) {
        sequel_answer(controller, &sequel);
    } else if (controller) {
        commit_then(controller, sequel);
        commit_now(controller);
        sequel.message.tail = (struct buffer){0};
    }
    buffer_clear(&sequel.message.tail);
    destroy(resizing);
}

void resizes_conclude(struct controller *controller, int64_t token, const char *failure)
{
    struct resizing *resizing = find(controller, token);
    if (resizing && !failure) {
        resizing->is_granted = true;
    } else if (resizing) {
        DL_DELETE(controller->resizings, resizing);
        answer(controller, resizing, failure);
    }
}

static void note_limit(struct resizing *resizing, const struct resize *resize, struct holding holding)
{
    holding = resize_holding(resize, holding);
    if (holding.memory_limit_bytes > 0 && holding.memory_limit_bytes < holding.memory_bytes)
        resizing->passed_limit = holding.memory_limit_bytes;
}

static void find_passed_limit(struct resizing *resizing, const struct model *model,
                              const struct resize *resize)
{
    const struct attempt *own =
        resize->target == RESIZE_ATTEMPT ? model_attempt(model, resize->serial) : NULL;
    if (own)
        note_limit(resizing, resize, own->holding);
    const struct job *job = resize->target == RESIZE_STEPS ? model_job(model, resize->job) : NULL;
    for (size_t i = 0; job && i < job->spec.step_count; i++) {
        const struct step *step = &job->steps[i];
        if (step->ended || (resize->step != NO_STEP && (size_t)resize->step != i))
            continue;
        if (resize_is_lasting(resize))
            note_limit(resizing, resize, step->upcoming);
        for (const struct attempt *attempt = step->attempts; attempt; attempt = attempt->next)
            if (resize_is_lasting(resize) || idset_contains(&resize->indices, attempt->index))
                note_limit(resizing, resize, attempt->holding);
    }
}

bool resizes_apply(struct controller *controller, const struct message *entry)
{
    if (entry->code) {
        model_withdraw_resize(controller->model, entry->serial);
        return true;
    }
    struct resize resize = {0};
    struct error error = {"the request arrived damaged"};
    struct wire wire = message_reader(entry);
    resize_transfer(&wire, &resize);
    resize.token = entry->serial;
    enum resize_result result =
        wire_finish(&wire) ? model_resize(controller->model, &resize, &error) : RESIZE_REFUSED;
    struct resizing *resizing = find(controller, entry->serial);
    if (resizing && result != RESIZE_REFUSED && resize.memory_bytes.is_set)
        find_passed_limit(resizing, controller->model, &resize);
    resize_clear(&resize);
    controller->has_resized = true;
    if (result != RESIZE_QUEUED)
        resizes_conclude(controller, entry->serial, result == RESIZE_GRANTED ? NULL : error.text);
    return true;
}

static void withdraw(struct controller *controller, int64_t token)
{
    enact(controller, &(struct message){.type = MESSAGE_RESIZE, .serial = token, .code = true});
    struct resizing *resizing = find(controller, token);
    if (!resizing)
        return;
    DL_DELETE(controller->resizings, resizing);
    destroy(resizing);
}

/* Withdrawing one may decide others, so the search starts again. */
static void on_reclaims_over(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct controller *controller = context;
    for (const struct waiter *waiter = controller->model->waiters; waiter;) {
        bool is_claimed = find(controller, waiter->resize.token);
        if (!is_claimed)
            withdraw(controller, waiter->resize.token);
        waiter = is_claimed ? waiter->next : controller->model->waiters;
    }
}

/* Work that the controller does not know to have started may hold what is asked for, or be its target. */
static bool must_wait(const struct controller *controller)
{
    return controller->is_behind || controller->model->followers;
}

static void take(struct controller *controller, const struct message *request, int64_t client,
                 int64_t incarnation)
{
    if (request->code) {
        withdraw(controller, request->serial);
        return;
    }
    struct resizing *resizing = find(controller, request->serial);
    if (!resizing) {
        resizing = xcalloc(1, sizeof *resizing);
        DL_APPEND(controller->resizings, resizing);
    }
    buffer_clear(&resizing->deferred);
    *resizing = (struct resizing){request->serial, client, incarnation, .prev = resizing->prev,
                                  .next = resizing->next};
    orders_recall_followers(controller);
    if (must_wait(controller))
        buffer_append(&resizing->deferred, request->tail.data, request->tail.length);
    else
        enact(controller, request);
}

void resizes_serve(const struct client *client, const struct message *request)
{
    take(client->controller, request, client->number, 0);
}

/* A node may have come by ticket, and so speaks only for the attempts that it runs. */
void resizes_hear(struct agent_peer *peer, const struct message *request)
{
    struct resize resize = {0};
    struct wire wire = message_reader(request);
    resize_transfer(&wire, &resize);
    const struct attempt *attempt =
        resize.target == RESIZE_ATTEMPT ? model_attempt(peer->controller->model, resize.serial) : NULL;
    resize_clear(&resize);
    if (request->code || (attempt && attempt_part(attempt, peer->node) >= 0)) {
        take(peer->controller, request, 0, peer->incarnation);
        return;
    }
    struct message refusal = {.type = MESSAGE_RESIZE, .serial = request->serial};
    buffer_append_text(&refusal.tail, "its attempt has ended");
    peer_send(peer, &refusal);
}

void resizes_forget_client(const struct client *client)
{
    struct resizing *resizing, *next;
    DL_FOREACH_SAFE (client->controller->resizings, resizing, next)
        if (resizing->client == client->number)
            withdraw(client->controller, resizing->token);
}

void resizes_refit(struct controller *controller, const struct attempt *attempt, struct agent_peer *only)
{
    struct message refit = {.type = MESSAGE_REFIT, .serial = attempt->serial};
    struct wire wire = wire_writer(&refit.tail);
    struct holding holding = attempt->holding;
    holding_transfer(&wire, &holding);
    if (attempt->step->spec->layout.size == 0) {
        struct layout layout = {0};
        attempt_place(attempt, &layout);
        layout_transfer(&wire, &layout);
        layout_clear(&layout);
    }
    for (size_t i = 0; i < attempt->part_count; i++)
        idset_add(&controller->refitted, attempt->parts[i].grant.node->id);
    if (only)
        peer_send(only, &refit);
    else
        orders_send(controller, attempt, &refit);
}

void resizes_take_up_deferred(struct controller *controller)
{
    if (must_wait(controller))
        return;
    struct resizing *resizing, *next;
    DL_FOREACH_SAFE (controller->resizings, resizing, next) {
        struct message request = {
            .type = MESSAGE_RESIZE, .serial = resizing->token, .tail = resizing->deferred};
        resizing->deferred = (struct buffer){0};
        if (request.tail.length > 0)
            enact(controller, &request);
        buffer_clear(&request.tail);
    }
}

static void on_refitted(struct controller *controller, void *context, const char *failure, bool is_whole)
{
    answer(controller, context,
           failure || is_whole ? failure : "it was granted, but a node has not said that it is done");
}

/* Nodes that were refitted for a request before a crash are so again when they are back, and then answer. */
void resizes_confirm(struct controller *controller)
{
    static const struct poll_handler handler = {NULL, on_refitted};
    struct resizing *resizing, *next;
    DL_FOREACH_SAFE (controller->resizings, resizing, next) {
        if (!resizing->is_granted)
            continue;
        DL_DELETE(controller->resizings, resizing);
        poll_start(controller, &controller->refitted, &(struct message){.code = QUESTION_REFITTED},
                   2 * controller->settings.timing.node_timeout_ms, &handler, resizing);
    }
    if (controller->absent > 0)
        return;
    idset_clear(&controller->refitted);
    if (controller->model->waiters && !controller->reclaims_over) {
        controller->reclaims_over = must(evtimer_new(controller->base, on_reclaims_over, controller));
        timer_set(controller->reclaims_over, RECLAIM_MS);
    }
}

void resizes_destroy(struct controller *controller)
{
    struct resizing *resizing, *next;
    DL_FOREACH_SAFE (controller->resizings, resizing, next)
        destroy(resizing);
    event_close(controller->reclaims_over);
    idset_clear(&controller->refitted);
}
