#include "runtime/model/expand.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/strlist.h"

const char *task_variable_name(enum task_variable variable)
{
    static const char *const names[VARIABLE_COUNT] = {
        "MUSTER_JOB",  "MUSTER_STEP",       "MUSTER_INDEX",      "MUSTER_ATTEMPT", "MUSTER_RANK",
        "MUSTER_SIZE", "MUSTER_LOCAL_RANK", "MUSTER_LOCAL_SIZE", "MUSTER_NODE_ID", "MUSTER_CORES",
    };
    return names[variable];
}

static size_t name_length(const char *text)
{
    size_t length = 0;
    if (!isdigit((unsigned char)*text))
        while (isalnum((unsigned char)text[length]) || text[length] == '_')
            length++;
    return length;
}

bool is_variable_name(const char *name)
{
    return *name && !name[name_length(name)];
}

int expand(const char *text, expand_lookup *lookup, void *context, struct buffer *out, struct error *error)
{
    for (const char *dollar; (dollar = strchr(text, '$'));) {
        buffer_append(out, text, (size_t)(dollar - text));
        size_t length = dollar[1] == '{' ? name_length(dollar + 2) : 0;
        if (length == 0 || dollar[2 + length] != '}') {
            buffer_append_text(out, "$");
            text = dollar + (starts_with(dollar, "$${") ? 2 : 1);
            continue;
        }
        char *name = xstrndup(dollar + 2, length);
        const char *value = lookup(context, name);
        free(name);
        if (!value)
            return error_set(error, "unknown variable ${%.*s}", (int)length, dollar + 2);
        buffer_append_text(out, value);
        text = dollar + length + 3;
    }
    buffer_append_text(out, text);
    return 0;
}
