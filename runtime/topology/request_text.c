/* The values of map-by, rank-by and bind-to, as Open MPI and Hydra spell them. */
#include "runtime/topology/request.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/units.h"
#include "runtime/topology/slot_list.h"

#define OBJECTS "hwthread, core, l1cache, l2cache, l3cache, numa, package"

typedef int modifier_reader(struct place_request *request, const char *word, struct error *error);

const char *level_name(enum level level)
{
    static const char *const names[LEVEL_COUNT] = {"node",    "package", "numa", "l3cache",
                                                   "l2cache", "l1cache", "core", "hwthread"};
    return names[level];
}

const char *ranking_name(enum ranking ranking)
{
    static const char *const names[RANK_COUNT] = {"default", "slot", "node", "fill", "span"};
    return names[ranking];
}

static bool is(const char *word, const char *name)
{
    return strcasecmp(word, name) == 0;
}

/* What follows `prefix`, or NULL. */
static const char *after(const char *word, const char *prefix)
{
    return strncasecmp(word, prefix, strlen(prefix)) == 0 ? word + strlen(prefix) : NULL;
}

static bool find_level(const char *word, enum level *found)
{
    static const char *const aliases[LEVEL_COUNT] = {"board", "socket", "numanode", "l3",
                                                     "l2",    "l1",     "cores",    "thread"};
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        if (is(word, level_name(level)) || is(word, aliases[level])) {
            *found = level;
            return true;
        }
    }
    return false;
}

int request_cpus_per_task(struct place_request *request, const char *text, struct error *error)
{
    int64_t count;
    if (number_parse(text, 1, MOST_CORES, &count, error) < 0)
        return -1;
    if (request->cpus_per_task && request->cpus_per_task != count)
        return error_set(error, "%s CPUs for each task conflicts with the %d already asked for", text,
                         request->cpus_per_task);
    request->cpus_per_task = (int)count;
    return 0;
}

int request_cpu_list(struct place_request *request, const char *text, struct error *error)
{
    if (slot_list_check(text, error) < 0)
        return -1;
    text_replace(&request->cpu_list, text);
    return 0;
}

static int read_map_modifier(struct place_request *request, const char *word, struct error *error)
{
    if (after(word, "pe="))
        return request_cpus_per_task(request, after(word, "pe="), error);
    if (after(word, "pe-list="))
        return request_cpu_list(request, after(word, "pe-list="), error);
    if (after(word, "file=") && request->rank_file)
        text_replace(&request->rank_file, after(word, "file="));
    else if (is(word, "span"))
        request->spans = true;
    else if (is(word, "oversubscribe"))
        request->oversubscribes = true;
    else if (is(word, "nooversubscribe"))
        request->overflow = OVERFLOW_REFUSE;
    else if (is(word, "hwtcpus") || is(word, "corecpus"))
        request->hwthreads = is(word, "hwtcpus");
    else if (is(word, "ordered") && request->cpu_list)
        request->ordered = true;
    else
        return error_set(error,
                         "the modifier \"%s\" is not supported: use PE=N, SPAN, OVERSUBSCRIBE, "
                         "NOOVERSUBSCRIBE, HWTCPUS, CORECPUS or PE-LIST=LIST[:ORDERED]",
                         word);
    return 0;
}

/* Commas separate modifiers too, except inside a list or a file's name. */
static int read_modifiers(struct place_request *request, char *const *words, modifier_reader *read,
                          struct error *error)
{
    struct strings modifiers = {0};
    for (; *words; words++)
        strings_split(&modifiers, *words, after(*words, "pe-list=") || after(*words, "file=") ? "" : ",");
    int result = 0;
    for (size_t i = 0; i < modifiers.count && result == 0; i++)
        result = read(request, modifiers.items[i], error);
    strings_clear(&modifiers);
    return result;
}

static int read_ppr(struct place_request *request, char *const *words, struct error *error)
{
    int64_t count;
    if (!words[1] || !words[2] || number_parse(words[1], 1, MOST_TASKS, &count, error) < 0 ||
        !find_level(words[2], &request->map_level))
        return error_set(error,
                         "write ppr:N:OBJECT, where N is at least 1 and OBJECT is " OBJECTS " or node");
    request->mapping = MAP_PPR;
    request->per_object = (int)count;
    return read_modifiers(request, words + 3, read_map_modifier, error);
}

static int read_mapping(struct place_request *request, char *const *words, struct error *error)
{
    if (is(words[0], "ppr"))
        return read_ppr(request, words, error);
    if (strchr(words[0], '='))
        return read_modifiers(request, words, read_map_modifier, error);
    if (is(words[0], "rankfile")) {
        text_replace(&request->rank_file, "");
    } else if (is(words[0], "slot") || is(words[0], "node")) {
        request->mapping = is(words[0], "slot") ? MAP_SLOT : MAP_NODE;
        request->map_level = LEVEL_NODE;
    } else if (find_level(words[0], &request->map_level)) {
        request->mapping = MAP_OBJECT;
    } else {
        return error_set(error, "\"%s\" is not supported: use slot, node, " OBJECTS " or ppr:N:OBJECT",
                         words[0]);
    }
    if (read_modifiers(request, words + 1, read_map_modifier, error) < 0)
        return -1;
    return request->rank_file && !*request->rank_file ? error_set(error, "write rankfile:FILE=PATH") : 0;
}

static int read_bind_modifier(struct place_request *request, const char *word, struct error *error)
{
    if (isdigit((unsigned char)*word) && request->bind_level >= LEVEL_CORE) {
        request->hwthreads |= request->bind_level == LEVEL_HWTHREAD;
        return request_cpus_per_task(request, word, error);
    }
    if (is(word, "overload-allowed") || is(word, "overload") || is(word, "no-overload"))
        request->overloads = !is(word, "no-overload");
    else if (is(word, "ordered"))
        request->ordered = true;
    else if (!is(word, "if-supported"))
        return error_set(error,
                         "the modifier \"%s\" is not supported: use OVERLOAD-ALLOWED, IF-SUPPORTED, or a "
                         "count after core or hwthread",
                         word);
    return 0;
}

static int read_binding(struct place_request *request, char *const *words, struct error *error)
{
    request->bind_level = LEVEL_NODE;
    if (is(words[0], "none"))
        request->binding = BIND_NONE;
    else if (is(words[0], "cpu-list"))
        request->binding = BIND_DEFAULT;
    else if (find_level(words[0], &request->bind_level))
        request->binding = BIND_OBJECT;
    else
        return error_set(error, "\"%s\" is not supported: use " OBJECTS " or none", words[0]);
    return read_modifiers(request, words + 1, read_bind_modifier, error);
}

/* Splits at colons. A value that starts with one has only modifiers. */
static int read_policy(struct place_request *request, const char *text,
                       int (*read)(struct place_request *request, char *const *words, struct error *error),
                       modifier_reader *read_modifier, struct error *error)
{
    struct strings words = {0};
    strings_split(&words, text, ":");
    int result;
    if (words.count == 0)
        result = error_set(error, "the value is empty");
    else if (*text == ':')
        result = read_modifiers(request, words.items, read_modifier, error);
    else
        result = read(request, words.items, error);
    strings_clear(&words);
    return result;
}

int request_map_by(struct place_request *request, const char *text, struct error *error)
{
    return read_policy(request, text, read_mapping, read_map_modifier, error);
}

int request_bind_to(struct place_request *request, const char *text, struct error *error)
{
    return read_policy(request, text, read_binding, read_bind_modifier, error);
}

int request_rank_by(struct place_request *request, const char *text, struct error *error)
{
    bool means_fill = is(text, "core") || is(text, "hwthread");
    for (enum ranking ranking = RANK_SLOT; ranking < RANK_COUNT; ranking++) {
        if (means_fill ? ranking == RANK_FILL : is(text, ranking_name(ranking))) {
            request->ranking = ranking;
            return 0;
        }
    }
    return error_set(error, "\"%s\" is not supported: use slot, node, fill or span", text);
}
