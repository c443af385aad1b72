#include "runtime/link/protocol.h"

struct message strings_message(enum message_type type, const struct strings *strings)
{
    struct message message = {.type = type};
    struct wire wire = wire_writer(&message.tail);
    struct strings borrowed = *strings;
    wire_strings(&wire, &borrowed);
    return message;
}

void message_strings(const struct message *message, struct strings *strings)
{
    struct wire wire = message_reader(message);
    wire_strings(&wire, strings);
}

void send_refusal(struct link *link, const struct strings *reasons)
{
    struct message message = strings_message(MESSAGE_REFUSED, reasons);
    link_send(link, &message);
}

void send_refusal_text(struct link *link, const char *format, ...)
{
    struct strings reasons = {0};
    va_list arguments;
    va_start(arguments, format);
    strings_adopt(&reasons, xvasprintf(format, arguments));
    va_end(arguments);
    send_refusal(link, &reasons);
    strings_clear(&reasons);
}

void send_text(struct link *link, enum message_type type, const char *text)
{
    struct message message = {.type = type};
    buffer_append_text(&message.tail, text);
    link_send(link, &message);
}

struct message status_message(int type, struct job_status *status)
{
    struct message message = {.type = type};
    struct wire wire = wire_writer(&message.tail);
    job_status_transfer(&wire, status);
    return message;
}

void send_hello(struct link *link)
{
    link_send(link, &(struct message){.type = MESSAGE_HELLO, .value = PROTOCOL_VERSION});
}

void encode_with_hello(struct message *message, struct buffer *out)
{
    frame_encode(&(struct message){.type = MESSAGE_HELLO, .value = PROTOCOL_VERSION}, out);
    frame_encode(message, out);
    buffer_clear(&message->tail);
}

bool check_hello(struct link *link, const struct message *hello)
{
    if (hello->type == MESSAGE_HELLO && hello->value == PROTOCOL_VERSION)
        return true;
    send_refusal_text(link, "this job is served by another version of Muster (" PACKAGE_VERSION
                            "): use that version's command");
    return false;
}
