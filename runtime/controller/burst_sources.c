/* Decides when to ask for nodes, how many, and at which ids. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "runtime/base/hash.h"
#include "runtime/base/hostlist.h"
#include "runtime/base/suggest.h"
#include "runtime/base/units.h"
#include "runtime/controller/bursts.h"
#include "runtime/controller/charges.h"
#include "runtime/controller/orders.h"
#include "runtime/controller/tickets.h"

#define REVIEW_MS 250
/* After one of a request's nodes has joined, for the others. */
#define GATHERING_MS 1000
#define FIRST_BACKOFF_MS 2000
#define LONGEST_BACKOFF_MS (15 * 60 * 1000)
#define LONGEST_NAME_PART 24

static uint64_t edition_of(const struct burst_settings *settings)
{
    struct burst_settings borrowed = *settings;
    struct buffer bytes = {0};
    struct wire wire = wire_writer(&bytes);
    burst_settings_transfer(&wire, &borrowed);
    uint64_t edition = hash_bytes(HASH_START, bytes.data, bytes.length);
    buffer_clear(&bytes);
    return edition;
}

void source_forget(struct burst_source *source)
{
    free(source->trouble);
    source->trouble = NULL;
    source->failures = 0;
    source->next_try_ms = 0;
    source->has_sample = false;
    source->lasts_ms = 0;
}

struct burst_source *source_of(struct controller *controller, const char *name)
{
    struct burst_source *source = controller->sources;
    while (source && strcmp(source->name, name) != 0)
        source = source->next;
    if (!source) {
        source = xcalloc(1, sizeof *source);
        source->name = xstrdup(name);
        LL_PREPEND(controller->sources, source);
    }
    const struct burst_settings *settings = settings_find_burst(&controller->settings, name);
    uint64_t edition = settings ? edition_of(settings) : 0;
    if (edition != source->edition) {
        source_forget(source);
        source->edition = edition;
    }
    return source;
}

bool source_is_unchanged(struct controller *controller, const struct burst *burst)
{
    return source_of(controller, burst->order.settings.name)->edition == edition_of(&burst->order.settings);
}

void source_failed(struct controller *controller, const char *name, const char *why)
{
    struct burst_source *source = source_of(controller, name);
    int64_t pause_ms = MIN((int64_t)FIRST_BACKOFF_MS << MIN(source->failures, 20), LONGEST_BACKOFF_MS);
    source->failures++;
    source->next_try_ms = now_ms() + pause_ms;
    free(source->trouble);
    source->trouble =
        xasprintf("the burst \"%s\" has failed %d time%s, and was paused for %s: %s", name, source->failures,
                  source->failures == 1 ? "" : "s", duration_format(pause_ms).text, why);
    charges_tell(controller, source->trouble);
}

static int most_nodes(const struct burst_settings *settings)
{
    return settings->max_nodes ? settings->max_nodes : settings->nodes;
}

static struct prospect prospect_of(struct controller *controller, const struct burst_settings *settings)
{
    const struct burst_source *source = source_of(controller, settings->name);
    return (struct prospect){settings->name, source->has_sample ? &source->sample : NULL,
                             most_nodes(settings), source->lasts_ms};
}

bool source_is_wanted(struct controller *controller, const struct burst_settings *settings)
{
    struct prospect prospect = prospect_of(controller, settings);
    return model_lacks_nodes(controller->model, &prospect);
}

static bool is_from(const struct burst *burst, const struct burst_settings *settings)
{
    return strcmp(burst->order.settings.name, settings->name) == 0;
}

static int64_t nodes_held(const struct controller *controller, const struct burst_settings *settings)
{
    int64_t count = 0;
    for (const struct burst *burst = controller->bursts; burst; burst = burst->next)
        count += is_from(burst, settings) ? burst->order.nodes : 0;
    return count;
}

/* The first of `count` numbers in a row, from `least` on, of which none is taken. */
static int64_t first_gap(const struct idset *taken, int64_t least, int count)
{
    for (int64_t id;
         (id = idset_next(taken, least - 1)) != IDSET_NONE && id - least < count && id < INT64_MAX;)
        least = id + 1;
    return least;
}

static int choose_ids(const struct controller *controller, struct burst_order *order, struct error *error)
{
    const struct burst_settings *settings = &order->settings;
    struct idset ids = {0};
    struct idset hosts = {0};
    for (const struct agent_peer *peer = controller->peers; peer; peer = peer->hh.next)
        if (peer->node->state != NODE_LOST)
            idset_add(&ids, peer->id);
    for (const struct burst *burst = controller->bursts; burst; burst = burst->next) {
        idset_add_range(&ids, burst->order.offset, burst->order.offset + burst->order.nodes - 1);
        if (is_from(burst, settings))
            idset_add_range(&hosts, burst->order.first_host,
                            burst->order.first_host + burst->order.nodes - 1);
    }
    int64_t wanted = order->offset;
    int64_t least = wanted >= 0             ? wanted
                    : settings->offset >= 0 ? settings->offset
                                            : controller->next_node_id;
    order->offset = first_gap(&ids, least, order->nodes);
    order->first_host = (int)first_gap(&hosts, 0, order->nodes);
    idset_clear(&ids);
    idset_clear(&hosts);
    if (order->offset > INT64_MAX - order->nodes)
        return error_set(error, "those ids would pass the limit of 2^63-1");
    if (wanted >= 0 && order->offset != wanted)
        return error_set(
            error, "some of the ids %" PRId64 "-%" PRId64 " are taken: the next free offset is %" PRId64,
            wanted, wanted + order->nodes - 1, order->offset);
    return 0;
}

/* Unique among instances too, without giving away the secret. */
static char *choose_name(const struct controller *controller, const char *source)
{
    uint64_t instance = hash_bytes(HASH_START, controller->secret.text, sizeof controller->secret.text);
    char *name = xasprintf("muster-%.*s-%08" PRIx32 "-%" PRId64, LONGEST_NAME_PART, source,
                           (uint32_t)(instance >> 32), controller->burst_count + 1);
    for (char *at = name; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '-';
    return name;
}

/* `order` has its `nodes`, and an offset or -1. */
static int prepare(const struct controller *controller, const struct burst_settings *settings,
                   struct burst_order *order, struct error *error)
{
    burst_settings_copy(&order->settings, settings);
    order->name = choose_name(controller, settings->name);
    order->ticket_file = xasprintf("%s/%s.ticket", controller->setup.ticket_folder, order->name);
    int64_t held = nodes_held(controller, settings);
    if (order->nodes > MOST_HOSTS)
        return error_set(error, "one request has the limit of %d nodes: make several", MOST_HOSTS);
    if (settings->max_nodes && held + order->nodes > settings->max_nodes)
        return error_set(error, "\"%s\" has %" PRId64 " nodes, and %d more would pass its max-nodes of %d",
                         settings->name, held, order->nodes, settings->max_nodes);
    return tickets_check_usable(controller, error) < 0 ? -1 : choose_ids(controller, order, error);
}

/* One request at a time, since only its nodes can show how much work is left for the next. */
static void ask_if_needed(struct controller *controller, const struct burst_settings *settings)
{
    for (const struct burst *burst = controller->bursts; burst; burst = burst->next)
        if (is_from(burst, settings) && burst->state != BURST_RELEASING &&
            (!burst->has_had_nodes || now_ms() - burst->joined_ms < GATHERING_MS))
            return;
    struct burst_order order = {
        .offset = -1,
        .nodes = (int)MIN(settings->nodes, most_nodes(settings) - nodes_held(controller, settings))};
    if (order.nodes <= 0 || now_ms() < source_of(controller, settings->name)->next_try_ms ||
        !source_is_wanted(controller, settings))
        return;
    struct error error;
    if (prepare(controller, settings, &order, &error) < 0) {
        source_failed(controller, settings->name, error.text);
        burst_order_clear(&order);
        return;
    }
    char *notice = xasprintf("asking the burst \"%s\" for %d node%s, from id %" PRId64, settings->name,
                             order.nodes, order.nodes == 1 ? "" : "s", order.offset);
    charges_tell(controller, notice);
    free(notice);
    burst_begin(controller, &order, random_number());
}

/* For a private instance, which nobody can ask for a burst by hand. */
static void give_up_beyond_help(struct controller *controller)
{
    const struct settings *settings = &controller->settings;
    struct prospect *prospects = xcalloc(settings->burst_count + 1, sizeof *prospects);
    size_t count = 0;
    for (size_t i = 0; i < settings->burst_count; i++)
        if (settings->bursts[i].is_auto)
            prospects[count++] = prospect_of(controller, &settings->bursts[i]);
    for (struct step *step;
         (step = model_beyond_help(controller->model, prospects, count, controller->bursts));) {
        orders_carry_out(controller, &(struct order){.kind = ORDER_GIVE_UP, .step = step});
        controller_wake(controller);
    }
    free(prospects);
}

static void on_review(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct controller *controller = context;
    const struct settings *settings = &controller->settings;
    bool is_ending = controller->is_shutting_down && !controller->tokens;
    for (struct burst *burst = controller->bursts; burst; burst = burst->next) {
        if (is_ending)
            burst_release(controller, burst);
        burst_review(controller, burst);
    }
    bool knows_all = controller->is_ready && !controller->stall && controller->absent == 0;
    for (size_t i = 0; i < settings->burst_count && knows_all; i++)
        if (settings->bursts[i].is_auto)
            ask_if_needed(controller, &settings->bursts[i]);
    if (knows_all && !controller->setup.copies_journal)
        give_up_beyond_help(controller);
    bursts_keep_watch(controller);
    controller_end_if_due(controller);
}

void bursts_keep_watch(struct controller *controller)
{
    if (!controller->setup.hooks.errand ||
        !(controller->bursts || (controller->settings.burst_count && controller->model->jobs)))
        return;
    if (!controller->burst_review)
        controller->burst_review = must(evtimer_new(controller->base, on_review, controller));
    if (!evtimer_pending(controller->burst_review, NULL))
        timer_set(controller->burst_review,
                  controller->is_shutting_down && !controller->tokens ? REVIEW_MS / 25 : REVIEW_MS);
}

static int refuse_name(const struct settings *settings, const char *name, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < settings->burst_count; i++)
        suggestion_offer(&suggestion, settings->bursts[i].name);
    if (suggestion.best)
        return error_set(error, "there is no burst \"%s\": did you mean \"%s\"?", name, suggestion.best);
    return error_set(
        error,
        "there is no burst \"%s\": add it to \"bursts\" in the settings, or with \"muster config set\"",
        name);
}

void bursts_serve(struct client *client, const struct message *request)
{
    struct controller *controller = client->controller;
    struct burst *burst = bursts_find(controller, request->serial);
    const struct burst_settings *settings =
        settings_find_burst(&controller->settings, buffer_text(&request->tail));
    struct burst_order order = {.offset = request->node,
                                .nodes = request->rank > 0 ? request->rank
                                         : settings        ? settings->nodes
                                                           : 0};
    struct error error;
    if (burst) {
        burst->asker = client->number;
        if (burst->state != BURST_STORED)
            bursts_answer(controller, burst,
                          burst->state == BURST_ASKED || burst->has_had_nodes ? NULL : "the request failed");
    } else if (controller->is_shutting_down || controller->stall || !controller->setup.hooks.errand) {
        send_refusal_text(client->link, "%s",
                          controller->stall ? controller->stall : "the instance is stopping");
    } else if ((settings ? prepare(controller, settings, &order, &error)
                         : refuse_name(&controller->settings, buffer_text(&request->tail), &error)) < 0) {
        send_refusal_text(client->link, "%s", error.text);
    } else if (request->code) {
        struct message answer = {.type = MESSAGE_BURST};
        struct wire wire = wire_writer(&answer.tail);
        burst_order_transfer(&wire, &order);
        link_send(client->link, &answer);
    } else {
        burst_begin(controller, &order, request->serial)->asker = client->number;
    }
    burst_order_clear(&order);
}

void bursts_explain(const struct controller *controller, struct strings *lines)
{
    for (const struct burst *burst = controller->bursts; burst; burst = burst->next)
        if (!burst->has_had_nodes && burst->state != BURST_RELEASING)
            strings_printf(lines, "the burst \"%s\" has been asked for %d node%s, from id %" PRId64 ", as %s",
                           burst->order.settings.name, burst->order.nodes, burst->order.nodes == 1 ? "" : "s",
                           burst->order.offset, burst->order.name);
    for (const struct burst_source *source = controller->sources; source; source = source->next)
        if (source->trouble)
            strings_add(lines, source->trouble);
}
