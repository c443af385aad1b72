#include "launcher/rank_file.h"

#include <stdlib.h>
#include <string.h>

#include "launcher/word_file.h"
#include "runtime/base/units.h"
#include "runtime/topology/slot_list.h"

struct rank_reader {
    struct place_request *request;
    struct hosts *hosts;
    bool adds_hosts;
};

/* "+n2" is the third host of the launch. */
static int find_host(const struct rank_reader *reader, const char *name, struct error *error)
{
    int64_t position;
    if (strncasecmp(name, "+n", 2) == 0 && number_parse(name + 2, 0, MOST_TASKS, &position, error) == 0) {
        if (reader->adds_hosts && position == 0)
            return hosts_add(reader->hosts, "localhost", error);
        if (reader->adds_hosts || (size_t)position >= reader->hosts->count)
            return error_set(error, "there is no host %s: they count from +n0, over --host or --hostfile",
                             name);
        return (int)position;
    }
    name = strchr(name, '@') ? strchr(name, '@') + 1 : name;
    if (reader->adds_hosts)
        return hosts_add(reader->hosts, name, error);
    position = hosts_find(reader->hosts, name);
    return position >= 0 ? (int)position : error_set(error, "\"%s\" is not among the launch's hosts", name);
}

static int add_pin(const struct rank_reader *reader, const char *number, const char *name, const char *slots,
                   struct error *error)
{
    struct place_request *request = reader->request;
    int64_t rank;
    if (number_parse(number, 0, MOST_TASKS - 1, &rank, error) < 0 || slot_list_check(slots, error) < 0)
        return -1;
    int host = find_host(reader, name, error);
    if (host < 0)
        return -1;
    while (request->pin_count <= (size_t)rank)
        *ARRAY_PUSH(request->pins, request->pin_count) = (struct pin){0};
    if (request->pins[rank].slots)
        return error_set(error, "rank %s is placed twice", number);
    request->pins[rank] = (struct pin){host, xstrdup(slots)};
    return 0;
}

static int read_line(void *context, const struct strings *words, struct error *error)
{
    char *const *word = words->items;
    if (words->count != 3 || strcasecmp(word[0], "rank") != 0 || !strchr(word[1], '=') ||
        (strncasecmp(word[2], "slot=", strlen("slot=")) != 0 &&
         strncasecmp(word[2], "slots=", strlen("slots=")) != 0))
        return error_set(error, "write each line like \"rank 0=HOST slot=1:0-2\"");
    char *number = xstrndup(word[1], strcspn(word[1], "="));
    int result = add_pin(context, number, strchr(word[1], '=') + 1, strchr(word[2], '=') + 1, error);
    free(number);
    return result;
}

int rank_file_read(struct place_request *request, struct hosts *hosts, struct error *error)
{
    struct rank_reader reader = {request, hosts, hosts->count == 0};
    if (word_file_read(request->rank_file, read_line, &reader, error) < 0)
        return -1;
    for (size_t rank = 0; rank < request->pin_count; rank++)
        if (!request->pins[rank].slots)
            return error_set(error, "%s has no line for rank %zu", request->rank_file, rank);
    return 0;
}
