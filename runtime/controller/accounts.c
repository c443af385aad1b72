/* Adds up what an attempt has used on its nodes: as they end their parts, and for a command that asks while
 * it runs. */
#include "runtime/controller/accounts.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/controller/clients.h"
#include "runtime/controller/polls.h"
#include "runtime/link/account.h"
#include "runtime/model/lists.h"

/* A node that is silent for this long is left out of the live figures. */
#define PATIENCE_MS 3000
#define MOST_VALUE_BYTES 200

/* Of the parts of an attempt that have ended while others go on; or, in a survey, of those that have
 * answered. */
struct subtotal {
    int64_t serial;
    struct usage usage;
    UT_hash_handle hh;
};

static struct subtotal *find(struct subtotal *subtotals, int64_t serial)
{
    struct subtotal *subtotal;
    HASH_FIND(hh, subtotals, &serial, sizeof serial, subtotal);
    return subtotal;
}

static void add(struct subtotal **subtotals, int64_t serial, const struct usage *usage)
{
    struct subtotal *subtotal = find(*subtotals, serial);
    if (!subtotal) {
        subtotal = xcalloc(1, sizeof *subtotal);
        subtotal->serial = serial;
        HASH_ADD(hh, *subtotals, serial, sizeof subtotal->serial, subtotal);
    }
    usage_add(&subtotal->usage, usage);
}

static void clear(struct subtotal **subtotals)
{
    struct subtotal *subtotal = *subtotals;
    HASH_CLEAR(hh, *subtotals);
    while (subtotal) {
        struct subtotal *next = subtotal->hh.next;
        free(subtotal);
        subtotal = next;
    }
}

static struct account account_of(const struct controller *controller, const struct attempt *attempt,
                                 const struct usage *rest)
{
    struct account account = {attempt->step->number, attempt->index, attempt->number, STATE_RUNNING,
                              .holding = attempt->holding};
    for (size_t i = 0; i < attempt->part_count; i++)
        account.tasks += attempt->parts[i].tasks;
    const struct subtotal *ended = find(controller->subtotals, attempt->serial);
    if (ended)
        account.usage = ended->usage;
    if (rest)
        usage_add(&account.usage, rest);
    return account;
}

/* To free, or NULL if lists give it none. */
static char *values_of(const struct attempt *attempt)
{
    struct strings variables = {0};
    lists_variables(attempt->step, attempt->index, &variables);
    struct buffer text = {0};
    for (size_t i = 0; i < variables.count && text.length <= MOST_VALUE_BYTES; i++) {
        buffer_append_text(&text, i > 0 ? "  " : "");
        buffer_append(&text, variables.items[i], strnlen(variables.items[i], MOST_VALUE_BYTES + 1));
    }
    strings_clear(&variables);
    if (text.length > MOST_VALUE_BYTES) {
        text.length = MOST_VALUE_BYTES;
        buffer_append_text(&text, "...");
    }
    return text.data;
}

void accounts_end_part(struct controller *controller, const struct attempt *attempt,
                       const struct buffer *reported, struct buffer *figures)
{
    struct usage usage = {0};
    if (reported) {
        struct wire wire = wire_reader(reported->data, reported->length);
        usage_transfer(&wire, &usage);
    }
    if (!figures) {
        add(&controller->subtotals, attempt->serial, &usage);
        return;
    }
    struct account account = account_of(controller, attempt, &usage);
    account.cause = (char *)attempt_cause_name(attempt);
    account.values = attempt->failure ? values_of(attempt) : NULL;
    struct wire wire = wire_writer(figures);
    account_transfer_figures(&wire, &account);
    free(account.values);
    struct subtotal *ended = find(controller->subtotals, attempt->serial);
    if (ended) {
        HASH_DEL(controller->subtotals, ended);
        free(ended);
    }
}

static void transfer_one(struct wire *wire, int64_t *serial, struct usage *usage)
{
    wire_int64(wire, serial);
    usage_transfer(wire, usage);
}

static void read_into(struct wire *wire, int64_t count, struct subtotal **subtotals)
{
    for (; count > 0 && !wire->failed; count--) {
        int64_t serial = 0;
        struct usage usage = {0};
        transfer_one(wire, &serial, &usage);
        add(subtotals, serial, &usage);
    }
}

void accounts_transfer(struct wire *wire, struct controller *controller)
{
    int64_t count = HASH_COUNT(controller->subtotals);
    wire_int64(wire, &count);
    for (struct subtotal *subtotal = controller->subtotals; subtotal; subtotal = subtotal->hh.next)
        transfer_one(wire, &subtotal->serial, &subtotal->usage);
    if (wire_is_reading(wire))
        read_into(wire, count, &controller->subtotals);
}

void accounts_destroy(struct controller *controller)
{
    clear(&controller->subtotals);
}

struct survey {
    int64_t client;
    int64_t job;
    struct subtotal *subtotals;
};

static void on_figures(void *context, const struct agent_peer *peer, const struct message *answer)
{
    (void)peer;
    struct wire wire = message_reader(answer);
    read_into(&wire, answer->value, &((struct survey *)context)->subtotals);
}

static void on_surveyed(struct controller *controller, void *context, const char *failure, bool is_whole)
{
    (void)failure;
    (void)is_whole;
    struct survey *survey = context;
    const struct client *client = controller ? client_find(controller, survey->client) : NULL;
    const struct job *job = client ? model_job(controller->model, survey->job) : NULL;
    struct message answer = {.type = MESSAGE_LIVE_USAGE};
    struct wire wire = wire_writer(&answer.tail);
    for (size_t i = 0; job && i < job->spec.step_count; i++) {
        for (const struct attempt *attempt = job->steps[i].attempts; attempt;
             attempt = attempt->next, answer.number++) {
            const struct subtotal *live = find(survey->subtotals, attempt->serial);
            struct account account = account_of(controller, attempt, NULL);
            account.usage = live ? live->usage : account.usage;
            account_transfer(&wire, &account);
        }
    }
    if (client)
        link_send(client->link, &answer);
    clear(&survey->subtotals);
    free(survey);
}

/* A node keeps its part of an attempt until all have ended, so the nodes' answers cover the ended parts too.
 */
void accounts_survey(const struct client *client, const struct charge *charge)
{
    static const struct poll_handler handler = {on_figures, on_surveyed};
    struct survey *survey = xcalloc(1, sizeof *survey);
    *survey = (struct survey){client->number, charge->id};
    struct idset ids = {0};
    for (size_t i = 0; charge->job && i < charge->job->spec.step_count; i++)
        for (const struct attempt *attempt = charge->job->steps[i].attempts; attempt; attempt = attempt->next)
            for (size_t n = 0; n < attempt->part_count; n++)
                idset_add(&ids, attempt->parts[n].grant.node->id);
    poll_start(client->controller, &ids, &(struct message){.code = QUESTION_USAGE, .job = charge->id},
               PATIENCE_MS, &handler, survey);
    idset_clear(&ids);
}
