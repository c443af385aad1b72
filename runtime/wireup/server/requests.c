#include "runtime/wireup/server/requests.h"

#include <stdlib.h>

#include "runtime/wireup/directory.h"
#include "runtime/wireup/server/guests.h"
#include "runtime/wireup/server/sizes.h"
#include "runtime/wireup/server/tickets.h"
#include "runtime/wireup/server/translate.h"

/* Takes the message's tail. */
static pmix_status_t ask(const pmix_proc_t *client, struct message *message, struct pending how)
{
    const struct guest *guest = guest_by_name(client->nspace);
    if (!guest || message->tail.length > SPAWN_REQUEST_LIMIT) {
        buffer_clear(&message->tail);
        return PMIX_ERR_BAD_PARAM;
    }
    message->serial = guest->serial;
    message->rank = (int)client->rank;
    ticket_send(message, how);
    return PMIX_SUCCESS;
}

/* Clears `request`. */
static pmix_status_t ask_names(const pmix_proc_t *client, enum name_operation operation,
                               struct name_request *request, struct pending how)
{
    pmix_status_t status = PMIX_ERR_NOT_SUPPORTED;
    if (request->keys.count > 0) {
        struct message message = {.type = SERVER_NAMES, .code = (int)operation};
        struct wire wire = wire_writer(&message.tail);
        name_request_transfer(&wire, request);
        status = ask(client, &message, how);
    }
    name_request_clear(request);
    return status;
}

pmix_status_t request_publish(const pmix_proc_t *client, const pmix_info_t info[], size_t count,
                              pmix_op_cbfunc_t done, void *context)
{
    struct name_request request = translate_publish(client, info, count);
    return ask_names(client, NAME_PUBLISH, &request, (struct pending){.changed = done, .context = context});
}

pmix_status_t request_lookup(const pmix_proc_t *client, char **keys, const pmix_info_t info[], size_t count,
                             pmix_lookup_cbfunc_t done, void *context)
{
    struct name_request request = translate_keys(keys, info, count);
    return ask_names(client, NAME_LOOK_UP, &request, (struct pending){.looked_up = done, .context = context});
}

pmix_status_t request_unpublish(const pmix_proc_t *client, char **keys, const pmix_info_t info[],
                                size_t count, pmix_op_cbfunc_t done, void *context)
{
    struct name_request request = translate_keys(keys, info, count);
    return ask_names(client, NAME_UNPUBLISH, &request, (struct pending){.changed = done, .context = context});
}

pmix_status_t request_spawn(const pmix_proc_t *client, const pmix_info_t info[], size_t count,
                            const pmix_app_t apps[], size_t app_count, pmix_spawn_cbfunc_t done,
                            void *context)
{
    struct spawn_request request = translate_spawn(info, count, apps, app_count);
    struct message message = {.type = SERVER_SPAWN};
    struct wire wire = wire_writer(&message.tail);
    spawn_request_transfer(&wire, &request);
    spawn_request_clear(&request);
    return ask(client, &message, (struct pending){.spawned = done, .context = context});
}

pmix_status_t request_resize(const pmix_proc_t *client, pmix_alloc_directive_t directive,
                             const pmix_info_t info[], size_t count, pmix_info_cbfunc_t done, void *context)
{
    struct size_request request = {0};
    pmix_status_t status = sizes_translate(directive, info, count, &request);
    if (status == PMIX_SUCCESS) {
        struct message message = {.type = SERVER_RESIZE};
        struct wire wire = wire_writer(&message.tail);
        size_request_transfer(&wire, &request);
        status = ask(client, &message, (struct pending){.resized = done, .context = context});
    }
    resize_clear(&request.resize);
    return status;
}

static void finish_lookup(const struct pending *pending, pmix_status_t status, const struct strings *values)
{
    pmix_pdata_t *found = xcalloc(values->count + 1, sizeof *found);
    size_t count = 0;
    for (size_t i = 0; i < values->count; i++)
        count += translate_value(values->items[i], &found[count]);
    pending->looked_up(status == PMIX_SUCCESS && count == 0 ? PMIX_ERR_NOT_FOUND : status, found, count,
                       pending->context);
    for (size_t i = 0; i < count; i++)
        PMIX_PDATA_DESTRUCT(&found[i]);
    free(found);
}

static void finish_spawn(const struct pending *pending, const struct strings *texts)
{
    pmix_nspace_t name;
    PMIX_LOAD_NSPACE(name, texts->count ? texts->items[0] : "");
    pending->spawned(texts->count ? PMIX_SUCCESS : PMIX_ERR_JOB_FAILED_TO_LAUNCH, name, pending->context);
}

static void finish(const struct pending *pending, enum name_result result, const struct strings *texts)
{
    static const pmix_status_t statuses[NAME_RESULT_COUNT] = {
        [NAME_OK] = PMIX_SUCCESS,
        [NAME_MISSING] = PMIX_ERR_NOT_FOUND,
        [NAME_TAKEN] = PMIX_ERR_DUPLICATE_KEY,
        [NAME_TIMED_OUT] = PMIX_ERR_TIMEOUT,
        [NAME_OVER_LIMIT] = PMIX_ERR_OUT_OF_RESOURCE,
    };
    if (pending->spawned)
        finish_spawn(pending, texts);
    else if (pending->resized)
        sizes_answer(pending, texts->count ? texts->items[0] : NULL);
    else if (pending->looked_up)
        finish_lookup(pending, statuses[result], texts);
    else if (pending->changed)
        pending->changed(statuses[result], pending->context);
}

bool requests_answer(const struct message *message)
{
    struct strings texts = {0};
    struct wire wire = message_reader(message);
    wire_strings(&wire, &texts);
    struct pending pending;
    bool makes_sense = wire_finish(&wire) && message->code >= 0 && message->code < NAME_RESULT_COUNT &&
                       ticket_take(message->value, &pending);
    if (makes_sense)
        finish(&pending, (enum name_result)message->code, &texts);
    strings_clear(&texts);
    return makes_sense;
}
