#include "workflows/values.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/base/units.h"
#include "workflows/bounds.h"

static void advise_if_variable(struct diagnostics *list, const struct yaml_node *value)
{
    if (strchr(value->text, '$'))
        advise(list, "write the value itself: variables are replaced only in run, env and paths");
}

void value_refuse(struct diagnostics *list, const struct yaml_node *value, const struct error *error)
{
    diagnose_error(list, value->at, error);
    advise_if_variable(list, value);
}

int64_t value_number(struct diagnostics *list, const struct entry *entry, int64_t least, int64_t most)
{
    struct error error;
    int64_t number = least;
    if (number_parse(entry->value->text, least, most, &number, &error) == 0)
        return number;
    diagnose(list, entry->value->at, "\"%s\" cannot be \"%s\"", entry->key->text, entry->value->text);
    if (most == INT64_MAX)
        advise(list, "use a whole number from %" PRId64 " to 2^63-1", least);
    else
        advise(list, "use a whole number from %" PRId64 " to %" PRId64, least, most);
    advise_if_variable(list, entry->value);
    return least;
}

void value_duration(struct diagnostics *list, const struct yaml_node *value, int64_t *ms)
{
    struct error error;
    if (duration_parse(value->text, ms, &error) < 0)
        value_refuse(list, value, &error);
}

bool value_is_path(struct diagnostics *list, const struct entry *entry)
{
    const struct yaml_node *value = entry->value;
    if (!*value->text) {
        diagnose(list, value->at, "the path is empty");
        advise(list, "write one, or remove \"%s\"", entry->key->text);
    } else if (*value->text == '~') {
        diagnose(list, value->at, "only a shell reads \"~\" as the home folder");
        advise(list, "write ${HOME} in its place");
    }
    return *value->text && *value->text != '~';
}

bool value_is_name(struct diagnostics *list, const struct yaml_node *value, const char *owner)
{
    if (*value->text && strlen(value->text) <= MOST_NAME_BYTES && is_printable(value->text))
        return true;
    diagnose(list, value->at, "\"%s\" cannot be %s's name", value->text, owner);
    advise(list, "use 1 to %d visible characters, on one line", MOST_NAME_BYTES);
    return false;
}

bool value_either(struct diagnostics *list, const struct entry *entry, const char *yes, const char *no)
{
    const struct yaml_node *value = entry->value;
    if (strcmp(value->text, yes) == 0)
        return true;
    if (strcmp(value->text, no) != 0) {
        diagnose(list, value->at, "\"%s\" cannot be \"%s\"", entry->key->text, value->text);
        advise(list, "use %s or %s", yes, no);
    }
    return false;
}

bool value_truth(struct diagnostics *list, const struct entry *entry)
{
    if (strcasecmp(entry->value->text, "false") == 0)
        return false;
    if (strcasecmp(entry->value->text, "true") != 0)
        value_either(list, entry, "true", "false");
    return true;
}
