#include "runtime/link/ticket.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/encoding.h"

#define TICKET_LIMIT (64 << 10)
#define LONGEST_GROUP 63
#define MAGIC "muster-ticket-1"
/* So that one which has been cut short is told from one with a wrong key or address. */
#define END "end"

enum field {
    FIELD_MAGIC,
    FIELD_NAME,
    FIELD_GROUP,
    FIELD_KEY,
    FIELD_ADDRESSES,
    FIELD_END,
    FIELD_COUNT
};

char *ticket_format(const struct ticket *ticket, const struct strings *addresses)
{
    char *list = strings_join(addresses, ",");
    char *text = xasprintf(MAGIC "/%s/%s/%s/%s/" END "\n", ticket->name, ticket->group, ticket->key, list);
    free(list);
    return text;
}

/* White space and other text around it count for nothing, since a ticket may be pasted, or folded in a mail.
 */
int ticket_parse(const struct buffer *text, struct contact *contact, char **group, struct error *error)
{
    struct decoded decoded = text_decode(text, text->length);
    struct buffer packed = {0};
    for (size_t i = 0; i < decoded.length; i++)
        if (!isspace((unsigned char)decoded.text[i]))
            buffer_append(&packed, &decoded.text[i], 1);
    buffer_clear(&decoded.converted);
    struct strings fields = {0};
    const char *start = strstr(buffer_text(&packed), MAGIC "/");
    strings_split(&fields, start ? start : "", "/");
    buffer_clear(&packed);
    bool has_another = false;
    for (size_t i = FIELD_END; i < fields.count; i++)
        has_another |= strstr(fields.items[i], MAGIC) != NULL;
    if (fields.count >= FIELD_COUNT)
        strings_split(&contact->addresses, fields.items[FIELD_ADDRESSES], ",");
    int result = 0;
    if (fields.count == 0) {
        result = error_set(error, "this is not a ticket: \"muster ticket\" prints one");
    } else if (has_another) {
        result = error_set(error, "there are several tickets here: keep one");
    } else if (contact->addresses.count == 0 || !starts_with(fields.items[FIELD_END], END)) {
        result = error_set(
            error, "the ticket has been cut short or changed: copy all that \"muster ticket\" printed");
    } else {
        contact->ticket = xstrdup(fields.items[FIELD_NAME]);
        contact->key = xstrdup(fields.items[FIELD_KEY]);
        contact->auth = AUTH_KEY;
        *group = xstrdup(fields.items[FIELD_GROUP]);
    }
    strings_clear(&fields);
    return result;
}

int ticket_read(const char *path, struct contact *contact, char **group, struct error *error)
{
    struct buffer text = {0};
    if (starts_with(path, MAGIC))
        return error_set(error, "--ticket takes a file, since other users can see a command line");
    int result = buffer_read_file(&text, strcmp(path, "-") == 0 ? "/dev/stdin" : path, TICKET_LIMIT, error);
    if (result == 0 && ticket_parse(&text, contact, group, error) < 0)
        result = error_set(error, "%s: %s", path, error->text);
    buffer_clear(&text);
    return result;
}

void ticket_hide_keys(char *text)
{
    while ((text = strstr(text, MAGIC "/"))) {
        for (int field = 0; field < FIELD_KEY && *text; text++)
            field += *text == '/';
        for (; isalnum((unsigned char)*text); text++)
            *text = '*';
    }
}

int group_check(const char *name, struct error *error)
{
    bool is_plain = *name && strlen(name) <= LONGEST_GROUP;
    for (const char *at = name; *at; at++)
        is_plain &= isalnum((unsigned char)*at) || strchr("-_.", *at);
    return is_plain ? 0
                    : error_set(error, "a group's name is 1 to %d letters, digits, \"-\", \"_\" and \".\"",
                                LONGEST_GROUP);
}

void ticket_transfer(struct wire *wire, struct ticket *ticket)
{
    wire_text(wire, &ticket->name);
    wire_text(wire, &ticket->group);
    wire_text(wire, &ticket->key);
    wire_int64(wire, &ticket->expires);
    wire_bool(wire, &ticket->is_revoked);
    wire_check(wire, ticket->name && ticket->group);
}

void ticket_clear(struct ticket *ticket)
{
    free(ticket->name);
    free(ticket->group);
    free(ticket->key);
    *ticket = (struct ticket){0};
}
