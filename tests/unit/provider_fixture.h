/* A folder for mock commands, an environment with no scheduler in it, and allocations as text. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/providers/allocation.h"
#include "tests/unit/unit.h"

static char folder[] = "/tmp/muster-test-XXXXXX";

/* Replaces the environment with entries such as "A=1;B=2". The folder comes first in PATH. */
static inline void use_variables(const char *text)
{
    clearenv();
    char *path = xasprintf("%s:/usr/bin:/bin", folder);
    setenv("PATH", path, 1);
    free(path);
    struct strings entries = {0};
    strings_split(&entries, text, ";");
    for (size_t i = 0; i < entries.count; i++) {
        char *equals = strchr(entries.items[i], '=');
        *equals = '\0';
        setenv(entries.items[i], equals + 1, 1);
    }
    strings_clear(&entries);
}

static inline int enter_folder(__attribute__((unused)) void **state)
{
    if (!mkdtemp(folder))
        return -1;
    use_variables("");
    return chdir(folder);
}

static inline int leave_folder(__attribute__((unused)) void **state)
{
    remove_tree(folder);
    return 0;
}

static inline void write_file(const char *name, const char *text)
{
    FILE *file = fopen(name, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    chmod(name, 0700);
}

/* As "slurm me@a:SLOTS/CORES#PART b", without zeroes. This machine's own name is "~", and "*" marks a host
 * that needs no remote shell. */
static inline void assert_allocation(const struct allocation *allocation, const char *expected)
{
    static const char *const providers[] = {"here", "local", "shell", "slurm", "flux", "step"};
    struct buffer text = {0};
    buffer_append_text(&text, providers[allocation->provider]);
    for (size_t i = 0; i < allocation->host_count; i++) {
        const struct allotted_host *host = &allocation->hosts[i];
        buffer_printf(&text, " %s%s%s%s", host->user ? host->user : "", host->user ? "@" : "",
                      strcmp(host->name, host_name()) == 0 ? "~" : host->name, host->is_local ? "*" : "");
        const int numbers[] = {host->slots, host->cores, host->part};
        for (size_t n = 0; n < COUNT_OF(numbers); n++)
            if (numbers[n])
                buffer_printf(&text, "%c%d", ":/#"[n], numbers[n]);
    }
    assert_string_equal(buffer_text(&text), expected);
    buffer_clear(&text);
}
