/* The role that answers a command's questions from the stores of jobs that no instance has. */
#include "runtime/daemon/daemon.h"

#include <stdlib.h>

#include "runtime/store/folder.h"
#include "runtime/store/owner.h"
#include "runtime/store/store.h"

struct reader {
    struct event_base *base;
    struct link *link;
    const char *state;
};

static struct message read_answer(struct store *store, const struct message *request, struct link *link)
{
    struct message answer = {0};
    if (is_for_store(request->type)) {
        answer = store_answer(store, request, link);
    } else if (request->type == MESSAGE_LIVE_USAGE) {
        answer.type = MESSAGE_LIVE_USAGE;
    } else if (request->type == MESSAGE_ORIGIN) {
        struct origin origin = {0};
        store_read_origin(store, &origin);
        answer.type = MESSAGE_ORIGIN;
        struct wire wire = wire_writer(&answer.tail);
        origin_transfer(&wire, &origin);
        origin_clear(&origin);
    } else {
        /* To wait for an ended job, or to cancel it, is to hear how it ended. */
        struct job_status status = {.id = request->job};
        store_read_status(store, &status);
        answer = status_message(request->type == MESSAGE_STATUS ? MESSAGE_STATUS : MESSAGE_FINISHED, &status);
        job_status_clear(&status);
    }
    return answer;
}

static void answer_request(const struct reader *reader, const char *folder, const struct message *request)
{
    struct error error;
    struct store *store = store_open(folder, STORE_READ, &error);
    struct message answer = store ? read_answer(store, request, reader->link) : (struct message){0};
    const char *failure = store ? store_failure(store) : error.text;
    /* There are no locks, so what was read counts only if nobody has taken the store over meanwhile. */
    struct owner owner;
    owner_find(folder, &owner);
    if (owner.generation != request->value)
        link_send(reader->link, &(struct message){.type = MESSAGE_ASK_AGAIN});
    else if (failure)
        send_refusal_text(reader->link, "%s", failure);
    else
        link_send(reader->link, &answer);
    buffer_clear(&answer.tail);
    store_close(store);
}

static void on_closed(void *context)
{
    const struct reader *reader = context;
    event_base_loopbreak(reader->base);
}

static void on_message(void *context, struct message *message)
{
    const struct reader *reader = context;
    if (message->type == MESSAGE_HELLO) {
        check_hello(reader->link, message);
        return;
    }
    char *folder = state_job_folder(reader->state, message->job);
    answer_request(reader, folder, message);
    free(folder);
}

int reader_main(struct event_base *base, struct link *link, const char *state)
{
    static const struct link_handler handler = {on_message, on_closed};
    struct reader reader = {base, link, state};
    link_listen(link, &handler, &reader);
    event_base_dispatch(base);
    link_destroy(link);
    return 0;
}
