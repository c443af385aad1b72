/* The parsers of short texts. Each gets the first part; the second is another index set. */
#include <stdlib.h>
#include <string.h>

#include "launcher/shell_words.h"
#include "runtime/agent/script.h"
#include "runtime/base/printable.h"
#include "runtime/base/signals.h"
#include "runtime/link/ticket.h"
#include "runtime/model/expand.h"
#include "runtime/tree/address.h"
#include "tests/fuzz/fuzz.h"

#define idset_transfer wire_idset
FORM(idset, idset_clear)

#define COLUMNS 20
#define SAMPLED_MEMBERS 64
/* A short text can spell out a million, which only makes the target slow. */
#define MOST_CHECKED_RANGES 1000

static struct error error;

static void require_same_as_text(struct idset *set)
{
    if (idset_range_count(set) > MOST_CHECKED_RANGES)
        return;
    struct buffer text = {0};
    struct idset copy = {0};
    idset_format(set, &text);
    REQUIRE(idset_is_empty(set) || idset_parse(&copy, text.data, &error) == 0);
    REQUIRE(idset_count(&copy) == idset_count(set));
    for (size_t i = 0; i < idset_range_count(set); i++) {
        struct idrange range = idset_range(set, i);
        REQUIRE(i == 0 || idset_range(set, i - 1).last < range.first);
        REQUIRE(idset_contains(&copy, range.first) && idset_contains(&copy, range.last));
    }
    require_round_trip(&idset_form, set);
    idset_clear(&copy);
    buffer_clear(&text);
}

static bool try_indices(const char *text, const char *other_text)
{
    struct idset set = {0}, other = {0}, common = {0};
    bool is_set = idset_parse(&set, text, &error) == 0;
    REQUIRE(is_set != idset_is_empty(&set));
    require_same_as_text(&set);
    idset_parse(&other, other_text, &error);
    idset_copy(&common, &set);
    idset_intersect(&common, &other);
    require_same_as_text(&common);
    int64_t id = IDSET_NONE;
    for (int i = 0; i < SAMPLED_MEMBERS && (id = idset_next(&set, id)) != IDSET_NONE; i++)
        REQUIRE(idset_contains(&set, id) && idset_contains(&common, id) == idset_contains(&other, id));
    idset_clear(&set);
    idset_clear(&other);
    idset_clear(&common);
    return is_set;
}

/* Sizes and times are rounded for people, so they need only be readable again. */
static bool try_quantities(const char *text)
{
    int64_t value, again;
    int signal;
    bool is_number = number_parse(text, INT64_MIN, INT64_MAX, &value, &error) == 0;
    REQUIRE(!is_number ||
            (value == strtoll(text, NULL, 10) && value == strtoll(number_format(value).text, NULL, 10)));
    bool is_size = size_parse(text, &value, &error) == 0;
    REQUIRE(!is_size || (value >= 0 && size_format(value).text[0]));
    REQUIRE(!is_size || value > INT64_MAX / 2 || size_parse(size_format(value).text, &again, &error) == 0);
    bool is_time = duration_parse(text, &value, &error) == 0;
    REQUIRE(!is_time || (value >= 0 && duration_parse(duration_format(value).text, &again, &error) == 0));
    bool is_signal = signal_parse(text, &signal, &error) == 0;
    REQUIRE(!is_signal || (signal > 0 && signal_name(signal).text[0]));
    return is_number || is_size || is_time || is_signal;
}

static bool try_ticket(const struct buffer *text)
{
    struct contact contact = {0}, again = {0};
    char *group = NULL, *group_again = NULL;
    bool is_ticket = ticket_parse(text, &contact, &group, &error) == 0;
    if (is_ticket) {
        char *line = ticket_format(&(struct ticket){contact.ticket, group, contact.key}, &contact.addresses);
        REQUIRE(ticket_parse(&(struct buffer){line, strlen(line)}, &again, &group_again, &error) == 0);
        REQUIRE(strcmp(again.key, contact.key) == 0 && strcmp(group, group_again) == 0 &&
                again.addresses.count == contact.addresses.count);
        free(line);
    }
    char *hidden = xstrdup(text->data);
    ticket_hide_keys(hidden);
    REQUIRE(strlen(hidden) == strlen(text->data));
    free(hidden);
    free(group);
    free(group_again);
    contact_clear(&contact);
    contact_clear(&again);
    return is_ticket;
}

static const char *look_up(void *context, const char *name)
{
    (void)context;
    return strcmp(name, "A") == 0 ? "${A}" : NULL;
}

/* The only variable stands for its own reference, so only "$${" can change the text. */
static void try_variables(const char *text)
{
    struct buffer out = {0};
    if (expand(text, look_up, NULL, &out, &error) == 0)
        REQUIRE(strstr(text, "$${") || strcmp(buffer_text(&out), text) == 0);
    buffer_clear(&out);
}

/* A script that is run without bash has nothing that bash would act on. */
static void try_script(const char *text)
{
    struct strings argv = {0};
    if (script_plain_argv(text, (char *[]){NULL}, &argv)) {
        REQUIRE(argv.count > 0 && !strpbrk(argv.items[0], "=%") && !strpbrk(text, "\"'`$\\;&|<>(){}[]*?~#!"));
        const char *newline = strchr(strstr(text, argv.items[0]), '\n');
        REQUIRE(!newline || !newline[strspn(newline, " \t\n")]);
    }
    strings_clear(&argv);
}

/* Completion reads a command line that is still being typed. */
static void try_command_line(const char *text)
{
    struct strings words = {0};
    shell_words_split(&words, text);
    REQUIRE(words.count > 0 && words.count <= strlen(text) + 1);
    strings_clear(&words);
}

static void try_printing(const char *text)
{
    struct buffer out = {0};
    REQUIRE(printable_append(&out, text, COLUMNS) <= COLUMNS);
    for (size_t i = 0; i < out.length; i++)
        REQUIRE((unsigned char)out.data[i] >= ' ' && out.data[i] != 0x7f);
    buffer_clear(&out);
}

static void try_address(const char *text)
{
    const char *port;
    char *host = address_split(text, &port);
    REQUIRE(strstr(text, host) && (strcmp(port, "0") == 0 || port[-1] == ':'));
    free(host);
}

static bool run(const struct buffer *input)
{
    struct parts parts = parts_split(input);
    const char *text = parts.of[0].data;
    try_variables(text);
    try_script(text);
    try_command_line(text);
    try_printing(text);
    try_address(text);
    int readers = try_indices(text, parts.of[1].data) + try_quantities(text) + try_ticket(&parts.of[0]);
    parts_clear(&parts);
    return readers > 0;
}

static void sow(void)
{
    seed_text(ACCEPTED, "3,7,20-30:5,1-9" NEXT_PART "0-9223372036854775807:3");
    seed_text(ACCEPTED, "-9223372036854775808");
    seed_text(ACCEPTED, "1.5 GiB");
    seed_text(ACCEPTED, "1h30m250ms");
    seed_text(ACCEPTED, "2-03:04:05");
    seed_text(ACCEPTED, "SIGUSR1");
    seed_text(ACCEPTED, "> muster-ticket-1/name/cloud/key/\n a:1,[::1]:2/end\n");
    seed_text(REFUSED, "${A} $${B} $C");
    seed_text(REFUSED, "./solve --case=1 [::1]:7\n");
}

const struct target words_target = {"words", run, sow};
