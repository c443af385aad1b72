#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "launcher/commands.h"
#include "launcher/table.h"
#include "launcher/target.h"
#include "runtime/base/system.h"
#include "runtime/base/units.h"
#include "runtime/daemon/setup.h"
#include "runtime/link/ticket.h"

#define VALID_MS (24 * 3600 * 1000)

struct ticketing {
    const char *group;
    int64_t valid_ms;
    const char *revoked;
    bool lists;
    bool as_json;
};

static const char *standing_of(const struct ticket *ticket)
{
    return ticket->is_revoked                                 ? "revoked"
           : ticket->expires && ticket->expires <= time(NULL) ? "expired"
                                                              : "valid";
}

static void print_list(const struct message *answer, bool as_json)
{
    struct table cells = {0};
    table_extend(&cells, (char *[]){"TICKET", "GROUP", "STATE", "TIME LEFT", NULL});
    json_t *list = json_array();
    struct wire wire = message_reader(answer);
    for (int64_t i = 0; i < answer->number && !wire.failed; i++) {
        struct ticket ticket = {0};
        ticket_transfer(&wire, &ticket);
        int64_t left = ticket.is_revoked ? 0 : ticket.expires - time(NULL);
        if (!wire.failed) {
            table_extend(&cells, (char *[]){ticket.name, ticket.group, (char *)standing_of(&ticket), NULL});
            table_add(&cells, left > 0 ? duration_format(left * 1000).text : "-");
            json_array_append_new(list,
                                  json_pack("{ss ss ss so}", "name", ticket.name, "group", ticket.group,
                                            "state", standing_of(&ticket), "expires",
                                            ticket.expires ? json_integer(ticket.expires) : json_null()));
        }
        ticket_clear(&ticket);
    }
    if (as_json)
        json_print(json_pack("{sO}", "tickets", list));
    else
        table_print(&cells, 4);
    json_decref(list);
    table_clear(&cells);
}

static void print_ticket(const struct message *answer, const struct ticketing *ticketing)
{
    struct strings texts = {0};
    struct contact contact = {0};
    char *group = NULL;
    struct error ignored;
    message_strings(answer, &texts);
    if (texts.count == 2) {
        if (ticketing->as_json)
            json_print(json_pack("{ss ss ss}", "name", texts.items[0], "group", ticketing->group, "ticket",
                                 texts.items[1]));
        else
            fputs(texts.items[1], stdout);
        say("this ticket lets machines join as the group \"%s\" for %s; \"muster ticket --revoke %s\" ends "
            "that",
            ticketing->group, duration_format(ticketing->valid_ms).text, texts.items[0]);
        ticket_parse(&(struct buffer){texts.items[1], strlen(texts.items[1])}, &contact, &group, &ignored);
        contact_keep_distant(&contact);
        if (contact.addresses.count == 0)
            say("the instance listens only on this machine: for others, start it with --listen");
    }
    contact_clear(&contact);
    free(group);
    strings_clear(&texts);
}

static int ask(struct session *session, struct target *target, void *context, struct error *error)
{
    (void)target;
    const struct ticketing *ticketing = context;
    struct message request = {
        .type = MESSAGE_TICKET, .serial = random_number(), .number = ticketing->valid_ms};
    request.code = ticketing->lists ? TICKET_LIST : ticketing->revoked ? TICKET_REVOKE : TICKET_ISSUE;
    buffer_append_text(&request.tail, ticketing->revoked ? ticketing->revoked : ticketing->group);
    struct answer answer = {0};
    int result = session_ask(session, &request, &answer, error);
    if (result == 0 && ticketing->lists)
        print_list(&answer.last, ticketing->as_json);
    else if (result == 0)
        print_ticket(&answer.last, ticketing);
    answer_clear(&answer);
    buffer_clear(&request.tail);
    return result;
}

int command_ticket(char **arguments)
{
    static const struct option_spec options[] = {
        {"--group", "NAME", "The group that its machines join as (" DEFAULT_GROUP ")", option_text,
         offsetof(struct ticketing, group)},
        {"--valid", "TIME", "How long machines can join with it (24h)", option_duration,
         offsetof(struct ticketing, valid_ms)},
        {"--revoke", "TICKET", "Refuse the ticket of that name from now on, and drain its nodes", option_text,
         offsetof(struct ticketing, revoked)},
        {"--list", NULL, "List the tickets, without their secrets", option_flag,
         offsetof(struct ticketing, lists)},
        {0}};
    const char *state = NULL;
    struct ticketing ticketing = {DEFAULT_GROUP, VALID_MS};
    const struct command_line line = {
        "muster ticket", "[OPTIONS]",
        "Prints a secret that lets machines with no shared files and no shared MUNGE join the standing "
        "instance.\n"
        "It cannot submit or configure, but its machines are sent the work that they run.",
        "--group cloud --valid 2h > cloud.ticket",
        (struct option_group[]){{"Options", options, &ticketing},
                                {NULL, json_option_table, &ticketing.as_json},
                                {NULL, state_option_table, &state},
                                {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, NULL, 0, 0);
    if (parsed == PARSE_GO_ON && ticketing.lists && ticketing.revoked)
        parsed = options_refuse(&line, "choose one of --list and --revoke");
    if (parsed == PARSE_GO_ON && ticketing.valid_ms == 0)
        parsed = options_refuse(&line, "--valid must be more than 0");
    return parsed == PARSE_GO_ON ? target_run(state, NULL, ask, &ticketing) : options_exit_status(parsed);
}
