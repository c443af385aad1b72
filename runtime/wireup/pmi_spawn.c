/* PMI-1's one request of many lines. For each program it has "mcmd=spawn", a NAME=VALUE on each line, and
 * "endcmd". The last program gets the only reply. */
#include "runtime/wireup/pmi_client.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/units.h"

#define MOST_FIELDS 8192

struct pmi_spawn {
    struct spawn_request request;
    struct strings fields; /* of the program that is being read */
    struct strings keys;   /* and their values, for the new world's store */
    struct strings values;
    bool in_program;
    size_t bytes;
};

void pmi_spawn_destroy(struct pmi_spawn *spawn)
{
    if (!spawn)
        return;
    spawn_request_clear(&spawn->request);
    strings_clear(&spawn->fields);
    strings_clear(&spawn->keys);
    strings_clear(&spawn->values);
    free(spawn);
}

static const char *numbered(const struct strings *fields, const char *stem, int number)
{
    char *name = xasprintf("%s%d", stem, number);
    const char *value = env_get(fields, name);
    free(name);
    return value;
}

static int read_count(const struct strings *fields, const char *name, int *count, struct error *error)
{
    const char *text = env_get(fields, name);
    int64_t number;
    if (!text)
        return error_set(error, "\"spawn\" lacks the field \"%s\"", name);
    if (number_parse(text, 0, INT32_MAX, &number, error) < 0)
        return -1;
    *count = (int)number;
    return 0;
}

/* MPI lets a launcher pass over the keys that it has no use for. */
static void read_info(const struct strings *fields, struct program_spec *program)
{
    const char *key, *value;
    for (int i = 0; (key = numbered(fields, "info_key_", i)) && (value = numbered(fields, "info_val_", i));
         i++) {
        if (strcmp(key, "wdir") == 0 && !program->workdir)
            program->workdir = xstrdup(value);
        else if (strcmp(key, "env") == 0)
            spawn_program_set_variable(program, value);
    }
}

static int read_program(const struct strings *fields, struct program_spec *program, struct error *error)
{
    const char *word = env_get(fields, "execname");
    for (int i = 1; word; word = numbered(fields, "arg", i++))
        strings_add(&program->argv, word);
    read_info(fields, program);
    return read_count(fields, "nprocs", &program->tasks, error);
}

/* These tell the new world where its parent is. Some clients send them with the first program only. */
static void read_puts(struct pmi_spawn *spawn)
{
    for (int i = 0;; i++) {
        const char *key = numbered(&spawn->fields, "preput_key_", i);
        const char *value = numbered(&spawn->fields, "preput_val_", i);
        if (!key || !value)
            return;
        strings_add(&spawn->keys, key);
        strings_add(&spawn->values, value);
    }
}

static int carry_out(struct pmi_client *client, struct error *error)
{
    struct pmi_spawn *spawn = client->spawn;
    struct world *world = world_spawn(client->server->world, client->rank, &spawn->request);
    for (size_t i = 0; world && i < spawn->keys.count; i++)
        if (pmi_store_put(&world_pmi(world)->store, spawn->keys.items[i], spawn->values.items[i], error) < 0)
            return -1;
    pmi_reply(client, "cmd=spawn_result rc=%d", world ? 0 : -1);
    pmi_spawn_destroy(spawn);
    client->spawn = NULL;
    return 0;
}

static int end_program(struct pmi_client *client, struct error *error)
{
    struct pmi_spawn *spawn = client->spawn;
    struct spawn_request *request = &spawn->request;
    int total;
    if (read_program(&spawn->fields, ARRAY_PUSH(request->programs, request->program_count), error) < 0 ||
        read_count(&spawn->fields, "totspawns", &total, error) < 0)
        return -1;
    read_puts(spawn);
    if (request->program_count >= (size_t)total)
        return carry_out(client, error);
    strings_clear(&spawn->fields);
    spawn->in_program = false;
    return 0;
}

static bool is_line(const char *data, size_t length, const char *text)
{
    return length == strlen(text) && memcmp(data, text, length) == 0;
}

bool pmi_spawn_claims(const struct pmi_client *client, const char *data, size_t length)
{
    return client->spawn || (client->state == PMI_ACTIVE && is_line(data, length, "mcmd=spawn"));
}

int pmi_spawn_read(struct pmi_client *client, const char *data, size_t length, struct error *error)
{
    if (!client->spawn)
        client->spawn = xcalloc(1, sizeof *client->spawn);
    struct pmi_spawn *spawn = client->spawn;
    spawn->bytes += length;
    if (length > PMI_LINE_LIMIT || spawn->bytes > SPAWN_REQUEST_LIMIT || spawn->fields.count >= MOST_FIELDS)
        return error_set(error, "\"spawn\" is too long");
    if (!spawn->in_program) {
        spawn->in_program = true;
        return is_line(data, length, "mcmd=spawn") ? 0 : error_set(error, "\"spawn\" lacks a program");
    }
    if (is_line(data, length, "endcmd"))
        return end_program(client, error);
    strings_adopt(&spawn->fields, xstrndup(data, length));
    return 0;
}
