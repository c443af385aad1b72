/* PMI-1 connections. Only a client's own read frees it, so requests and replies never lose one midway. */
#include "runtime/wireup/pmi_client.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "runtime/wireup/directory.h"
#include "runtime/wireup/loopback.h"
#include "runtime/wireup/pmi_mapping.h"

/* Clients read the id as an int, and ranks are added to it. */
#define FIRST_ID_MASK 0x3fffffff
/* Bounds one poll against a client that never stops writing. */
#define READS_IN_A_POLL 16

static uint32_t hash_fnv1a(const char *text)
{
    uint32_t hash = 2166136261U;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 16777619U;
    return hash;
}

int pmi_first_id(const char *world_name)
{
    return (int)(hash_fnv1a(world_name) & FIRST_ID_MASK);
}

static void hang_up(struct pmi_client *client)
{
    client->state = PMI_FINISHED;
    shutdown(event_get_fd(client->readable), SHUT_RDWR);
}

void pmi_reply(struct pmi_client *client, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    size_t length = strlen(text);
    text[length++] = '\n';
    /* A client reads each reply before its next request, so a full socket means that it is no client. */
    if (send(event_get_fd(client->readable), text, length, MSG_NOSIGNAL) != (ssize_t)length)
        hang_up(client);
    free(text);
}

/* A stranger only loses its connection, but the other ranks would wait for ever for one of their own. */
static void refuse(struct pmi_client *client, const struct error *error)
{
    if (client->state != PMI_STRANGER)
        world_break(client->server->world, "rank %d made a bad PMI-1 request: %s", pmi_task(client),
                    error->text);
    hang_up(client);
}

static int execute_line(struct pmi_client *client, const char *data, size_t length, struct error *error)
{
    if (pmi_spawn_claims(client, data, length))
        return pmi_spawn_read(client, data, length, error);
    struct pmi_line line;
    return pmi_line_parse(&line, data, length, error) < 0 ? -1 : pmi_execute(client, &line, error);
}

static void execute_lines(struct pmi_client *client)
{
    struct buffer *input = &client->input;
    while (client->state != PMI_FINISHED) {
        const char *newline = memchr(input->data, '\n', input->length);
        size_t length = newline ? (size_t)(newline - input->data) : input->length;
        if (!newline && length <= PMI_LINE_LIMIT)
            return;
        struct error error;
        if (execute_line(client, input->data, length, &error) < 0)
            refuse(client, &error);
        else
            buffer_drop(input, length + 1);
    }
    buffer_clear(input);
}

static void destroy_client(struct pmi_server *server, struct pmi_client *client)
{
    int fd = event_get_fd(client->readable);
    event_free(client->readable);
    close(fd);
    buffer_clear(&client->input);
    pmi_spawn_destroy(client->spawn);
    directory_forget(server->world->first, client);
    DL_DELETE(server->clients, client);
    free(client);
}

/* Returns whether the client is still there and may have said more. */
static bool read_client(struct pmi_client *client)
{
    char *room = buffer_reserve(&client->input, PMI_LINE_LIMIT);
    ssize_t count = recv(event_get_fd(client->readable), room, PMI_LINE_LIMIT, 0);
    if (count > 0) {
        buffer_commit(&client->input, (size_t)count);
        execute_lines(client);
    } else if (count == 0 || !loopback_would_block()) {
        destroy_client(client->server, client);
    }
    return count > 0;
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    read_client(context);
}

void pmi_server_adopt(struct pmi_server *server, int fd)
{
    struct pmi_client *client = xcalloc(1, sizeof *client);
    client->server = server;
    client->readable =
        must(event_new(server->world->wireup->base, fd, EV_READ | EV_PERSIST, on_readable, client));
    event_add(client->readable, NULL);
    DL_APPEND(server->clients, client);
}

void pmi_server_poll(struct pmi_server *server)
{
    struct pmi_client *client, *next;
    DL_FOREACH_SAFE (server->clients, client, next)
        for (int reads = 0; reads < READS_IN_A_POLL && read_client(client); reads++)
            continue;
}

struct pmi_server *pmi_server_create(struct world *world)
{
    struct pmi_server *server = xcalloc(1, sizeof *server);
    server->world = world;
    server->store_name = xasprintf("kvs_%d_0", pmi_first_id(world->name));
    server->mapping = pmi_mapping_format(world->layout);
    return server;
}

/* No setting moves the shared memory of MPICH 5, which killed ranks leave behind. Its names hold a hash of
 * the store's name, and the node's number. */
static void remove_mpich_memory(const struct pmi_server *server)
{
    char *pattern = xasprintf("/dev/shm/mpich_{shm,vci}_%x_*", hash_fnv1a(server->store_name));
    glob_t found = {0};
    if (glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            unlink(found.gl_pathv[i]);
    globfree(&found);
    free(pattern);
}

void pmi_server_destroy(struct pmi_server *server)
{
    if (!server)
        return;
    while (server->clients)
        destroy_client(server, server->clients);
    remove_mpich_memory(server);
    pmi_store_clear(&server->store);
    idset_clear(&server->in_barrier);
    free(server->store_name);
    free(server->mapping);
    free(server);
}
