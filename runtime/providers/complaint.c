#include "runtime/providers/complaint.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MOST_LINES 10
#define MOST_NAMES 8

static const struct hint {
    const char *signs[5];
    const char *advice;
    bool names_program;
} hints[] = {
    {{"Host key verification failed", "IDENTIFICATION HAS CHANGED"},
     "ssh must already know each host's key: log in once by hand, or add it with ssh-keyscan"},
    {{"Permission denied (", "Too many authentication failures"},
     "ssh must log in with no password: set up a key or an agent, and try \"ssh -oBatchMode=yes HOST true\""},
    {{"Could not resolve", "Connection refused", "No route to host", "Connection timed out"},
     "check the hosts' names, and that they are up and accept ssh"},
    {{"Invalid job id", "Expired or invalid job", "already completing or completed"},
     "that Slurm job is over: leave its shell, or unset the SLURM_ variables"},
    {{"(exit status 127)", "(exit status 126)", "musterd: Command not found"},
     "each host needs Muster and its libraries at the same path as here: ",
     true},
};

static bool is_name_part(char letter)
{
    return isalnum((unsigned char)letter) || letter == '-' || letter == '_';
}

/* The reason with "HOST" for the host's name, so that hosts can share it. To free. */
static char *generalise(const char *reason, const char *name)
{
    struct buffer text = {0};
    size_t length = strlen(name);
    for (const char *next = reason; *next;) {
        bool is_name = starts_with(next, name) && !is_name_part(next[length]) &&
                       (next == reason || next[-1] == ' ' || next[-1] == '@');
        buffer_append(&text, is_name ? "HOST" : next, is_name ? strlen("HOST") : 1);
        next += is_name ? length : 1;
    }
    return buffer_take(&text);
}

/* Makes one line of host `first` and the later ones that failed alike, and frees their patterns. */
static void add_group(struct strings *lines, const struct allocation *allocation, char **patterns,
                      size_t first, const char *reason)
{
    struct buffer names = {0};
    char *pattern = xstrdup(patterns[first]);
    size_t count = 0;
    for (size_t i = first; i < allocation->host_count; i++) {
        if (!patterns[i] || strcmp(patterns[i], pattern) != 0)
            continue;
        if (count++ < MOST_NAMES)
            buffer_printf(&names, "%s%s", count > 1 ? ", " : "", allocation->hosts[i].name);
        free(patterns[i]);
        patterns[i] = NULL;
    }
    if (count > MOST_NAMES)
        buffer_printf(&names, " and %zu more", count - MOST_NAMES);
    strings_printf(lines, "cannot start on %s: %s", buffer_text(&names), count > 1 ? pattern : reason);
    free(pattern);
    buffer_clear(&names);
}

static bool applies(const struct hint *hint, char *const *reasons, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (const char *const *sign = hint->signs; reasons[i] && *sign; sign++)
            if (strstr(reasons[i], *sign))
                return true;
    return false;
}

void complaint_write(struct strings *lines, const struct allocation *allocation, char *const *reasons,
                     const char *program)
{
    size_t count = allocation->host_count;
    char **patterns = xcalloc(count, sizeof *patterns);
    for (size_t i = 0; i < count; i++)
        patterns[i] = reasons[i] ? generalise(reasons[i], allocation->hosts[i].name) : NULL;
    size_t left_out = 0;
    for (size_t i = 0; i < count; i++) {
        if (patterns[i] && lines->count < MOST_LINES)
            add_group(lines, allocation, patterns, i, reasons[i]);
        left_out += patterns[i] != NULL;
        free(patterns[i]);
    }
    free(patterns);
    if (left_out)
        strings_printf(lines, "and on %zu more, for other reasons", left_out);
    for (const struct hint *hint = hints; hint < hints + COUNT_OF(hints); hint++)
        if (applies(hint, reasons, count))
            strings_printf(lines, "%s%s", hint->advice, hint->names_program ? program : "");
}
