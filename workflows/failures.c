#include "workflows/failures.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "workflows/bounds.h"
#include "workflows/values.h"

#define LAST_EXIT_CODE 255

void failures_read_timeout(struct draft *draft, const struct entry *entry)
{
    value_duration(draft->list, entry->value, &draft->step->timeout_ms);
}

void failures_read_grace(struct draft *draft, const struct entry *entry)
{
    value_duration(draft->list, entry->value, &draft->step->grace_ms);
}

void failures_read_on_failure(struct draft *draft, const struct entry *entry)
{
    struct error error;
    if (failure_action_parse(entry->value->text, &draft->step->on_failure, &error) < 0)
        value_refuse(draft->list, entry->value, &error);
    free(draft->step->on_failure_origin);
    const struct source *source = &draft->list->files[entry->key->at.file];
    draft->step->on_failure_origin =
        source->is_command ? xstrdup(source->path) : xasprintf("%s:%d", source->path, entry->key->at.line);
}

void failures_read_retries(struct draft *draft, const struct entry *entry)
{
    draft->step->retries = (int)value_number(draft->list, entry, 0, MOST_RETRIES);
    draft->step->retries_node_loss = draft->step->retries > 0;
}

void failures_read_on_node_loss(struct draft *draft, const struct entry *entry)
{
    draft->step->retries_node_loss = value_either(draft->list, entry, "retry", "fail");
}

void failures_read_retry_delay(struct draft *draft, const struct entry *entry)
{
    value_duration(draft->list, entry->value, &draft->step->retry_delay_ms);
}

static void add_codes(struct draft *draft, const struct yaml_node *text, struct idset *to,
                      const struct idset *other)
{
    struct idset codes = {0};
    struct error error;
    if (idset_parse(&codes, text->text, &error) < 0 || idset_contains(&codes, 0) ||
        idset_next(&codes, LAST_EXIT_CODE) != IDSET_NONE) {
        diagnose(draft->list, text->at, "\"%s\" is not a set of failing exit codes", text->text);
        advise(draft->list, "use numbers from 1 to %d, like 3 or 64-78", LAST_EXIT_CODE);
        idset_clear(&codes);
    }
    for (int64_t code = IDSET_NONE; (code = idset_next(&codes, code)) != IDSET_NONE;) {
        if (idset_contains(other, code)) {
            diagnose(draft->list, text->at, "the exit code %" PRId64 " is both success and no-retry", code);
            advise(draft->list, "keep it in one of them");
            break;
        }
        idset_add(to, code);
    }
    idset_clear(&codes);
}

void failures_read_exit_codes(struct draft *draft, const struct entry *entry)
{
    struct step_spec *step = draft->step;
    for (size_t i = 0; i < entry->value->count; i++) {
        const struct entry *rule = &entry->value->entries[i];
        if (strcmp(rule->value->text, "success") == 0) {
            add_codes(draft, rule->key, &step->success_codes, &step->no_retry_codes);
        } else if (strcmp(rule->value->text, "no-retry") == 0) {
            add_codes(draft, rule->key, &step->no_retry_codes, &step->success_codes);
        } else if (rule->value->kind != NODE_BROKEN) {
            diagnose(draft->list, rule->key->at, "\"%s\" is given neither success nor no-retry",
                     rule->key->text);
            advise(draft->list, "write it like {3: success, \"64-78,99\": no-retry}");
        }
    }
}

static void read_percentage(struct draft *draft, const struct yaml_node *value)
{
    char *end;
    double percent = strtod(value->text, &end);
    if (end == value->text || end != value->text + strspn(value->text, "0123456789.") ||
        strcmp(end + strspn(end, " "), "%") != 0 || percent > 100) {
        diagnose(draft->list, value->at, "\"max-failures\" cannot be \"%s\"", value->text);
        advise(draft->list, "use a count, or a percentage from 0%% to 100%%, like 2.5%%");
        return;
    }
    draft->step->max_failures = (int64_t)(percent * 10000 + 0.5);
    draft->step->max_failures_in_ppm = true;
}

void failures_read_max_failures(struct draft *draft, const struct entry *entry)
{
    if (strpbrk(entry->value->text, "%."))
        read_percentage(draft, entry->value);
    else
        draft->step->max_failures = value_number(draft->list, entry, 0, INT64_MAX);
}
