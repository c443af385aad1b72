#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "launcher/commands.h"
#include "launcher/enclosing.h"
#include "launcher/table.h"
#include "launcher/target.h"
#include "workflows/config.h"

struct change {
    const char *key;
    const char *value; /* NULL only to show it */
    bool as_json;
};

/* Returns 1 if another change came first, so that this one must be made again. */
static int replace(struct session *session, int64_t job, struct settings *settings, int64_t version,
                   struct error *error)
{
    struct message request = {.type = MESSAGE_SETTINGS, .job = job, .number = version};
    struct wire wire = wire_writer(&request.tail);
    settings_transfer(&wire, settings);
    struct answer answer = {0};
    int result = session_ask(session, &request, &answer, error) < 0 ? -1 : !answer.last.code;
    answer_clear(&answer);
    buffer_clear(&request.tail);
    return result;
}

static int configure(struct session *session, struct target *target, void *context, struct error *error)
{
    (void)target;
    const struct change *change = context;
    struct buffer out = {0};
    struct buffer report = {0};
    int64_t job = enclosing_private_job(session);
    int result;
    do {
        struct settings settings = {0};
        int64_t version;
        result = session_settings(session, job, &settings, &version, error);
        if (result == 0 &&
            (change->value ? config_set(&settings, change->key, change->value, &report)
                           : config_get(&settings, change->key, change->as_json, &out, &report)) < 0)
            result = EXIT_MUSTER;
        if (result == 0 && change->value)
            result = replace(session, job, &settings, version, error);
        settings_clear(&settings);
    } while (result == 1);
    fputs(buffer_text(&out), stdout);
    fputs(buffer_text(&report), stderr);
    buffer_clear(&out);
    buffer_clear(&report);
    return result;
}

/* As options_parse_all(), but a value such as -1 is not taken for an option. */
static enum parse_result parse(const struct command_line *line, char **arguments, const char *words[3])
{
    bool saw_dashes = false;
    for (int count = 0;; count++) {
        bool is_negative =
            count == 2 && *arguments && **arguments == '-' && isdigit((unsigned char)(*arguments)[1]);
        enum parse_result result = is_negative ? PARSE_GO_ON : options_parse(line, &arguments, &saw_dashes);
        if (result != PARSE_GO_ON)
            return result;
        if (!*arguments && count > 0 && strcmp(words[0], count == 3 ? "set" : "get") == 0)
            return PARSE_GO_ON;
        if (!*arguments || count == 3)
            return options_refuse(line, "write \"get\", \"get KEY\" or \"set KEY VALUE\"");
        words[count] = *arguments++;
    }
}

int command_config(char **arguments)
{
    const char *state = NULL;
    const char *words[3] = {0};
    struct change change = {0};
    const struct command_line line = {"muster config", "[OPTIONS] get [KEY] | set KEY VALUE",
                                      "Shows or changes the standing instance's settings, or in a task its "
                                      "own instance's.\nA change lasts for the instance's life.",
                                      "set licenses.matlab 8",
                                      (struct option_group[]){{"Options", json_option_table, &change.as_json},
                                                              {NULL, state_option_table, &state},
                                                              {0}}};
    enum parse_result parsed = parse(&line, arguments, words);
    change.key = words[1];
    change.value = words[2];
    return parsed == PARSE_GO_ON ? target_run(state, NULL, configure, &change) : options_exit_status(parsed);
}
