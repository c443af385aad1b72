#include "runtime/wireup/directory.h"

#include <stdlib.h>
#include <utlist.h>

#include "runtime/wireup/courier.h"

#define KEEPING_NODE 0

struct question {
    int64_t ticket;
    struct name_asker asker;
    struct question *prev, *next;
};

struct directory {
    struct names *names;        /* on the keeping node alone */
    struct question *questions; /* this node's, oldest first */
    int64_t last_ticket;
};

static struct directory *directory_of(struct world *first)
{
    if (!first->directory) {
        first->directory = xcalloc(1, sizeof *first->directory);
        if (first->node == KEEPING_NODE)
            first->directory->names = names_create(first->wireup->base);
    }
    return first->directory;
}

static void drop_question(struct directory *directory, struct question *question)
{
    DL_DELETE(directory->questions, question);
    free(question);
}

void directory_ask(struct world *first, enum name_operation operation, struct name_request *request,
                   struct name_asker asker)
{
    struct directory *directory = directory_of(first);
    struct question *question = xcalloc(1, sizeof *question);
    question->ticket = ++directory->last_ticket;
    question->asker = asker;
    DL_APPEND(directory->questions, question);
    struct message message = {.type = COURIER_NAMES, .value = question->ticket, .code = (int)operation};
    struct wire wire = wire_writer(&message.tail);
    name_request_transfer(&wire, request);
    courier_send(first, KEEPING_NODE, &message);
    buffer_clear(&message.tail);
}

void directory_forget(struct world *first, const void *context)
{
    if (!first->directory)
        return;
    struct question *question, *next;
    DL_FOREACH_SAFE (first->directory->questions, question, next)
        if (question->asker.context == context)
            drop_question(first->directory, question);
}

static void send_answer(const struct name_asker *asker, enum name_result result, struct strings *values)
{
    struct message message = {.type = COURIER_NAMES_ANSWER, .value = asker->ticket, .code = (int)result};
    struct wire wire = wire_writer(&message.tail);
    wire_strings(&wire, values);
    courier_send(asker->context, asker->node, &message);
    buffer_clear(&message.tail);
}

bool directory_serve(struct world *first, int from_node, const struct message *message)
{
    struct names *names = directory_of(first)->names;
    struct name_request request = {0};
    struct wire wire = message_reader(message);
    name_request_transfer(&wire, &request);
    wire_check(&wire, names && message->code >= 0 && message->code < NAME_OPERATION_COUNT);
    wire_check(&wire, message->code != NAME_PUBLISH || request.values.count == request.keys.count);
    struct name_asker asker = {send_answer, first, message->value, from_node};
    bool is_whole = wire_finish(&wire);
    if (is_whole && message->code == NAME_LOOK_UP)
        names_look_up(names, &request, asker);
    else if (is_whole)
        send_answer(&asker,
                    (message->code == NAME_PUBLISH ? names_publish : names_unpublish)(names, &request),
                    &(struct strings){0});
    name_request_clear(&request);
    return is_whole;
}

bool directory_hear(struct world *first, const struct message *message)
{
    struct directory *directory = directory_of(first);
    struct strings values = {0};
    struct wire wire = message_reader(message);
    wire_strings(&wire, &values);
    bool is_whole = wire_finish(&wire) && message->code >= 0 && message->code < NAME_RESULT_COUNT;
    struct question *question;
    DL_SEARCH_SCALAR(directory->questions, question, ticket, message->value);
    if (is_whole && question) {
        struct name_asker asker = question->asker;
        drop_question(directory, question);
        asker.answer(&asker, (enum name_result)message->code, &values);
    }
    strings_clear(&values);
    return is_whole;
}

void directory_destroy(struct directory *directory)
{
    if (!directory)
        return;
    names_destroy(directory->names);
    while (directory->questions)
        drop_question(directory, directory->questions);
    free(directory);
}
