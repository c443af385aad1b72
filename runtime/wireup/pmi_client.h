/* What the PMI-1 server's files share: pmi_server.c has the connections, the others the requests. */
#pragma once

#include "runtime/wireup/pmi_line.h"
#include "runtime/wireup/pmi_server.h"
#include "runtime/wireup/pmi_store.h"

enum pmi_state {
    PMI_STRANGER, /* has not said which rank it is */
    PMI_ACTIVE,
    PMI_IN_BARRIER,
    PMI_AWAITING_TOPOLOGY,
    PMI_AWAITING_NAMES,
    PMI_FINISHED, /* has finalized, aborted or gone wrong; whatever else it says is ignored */
};

struct pmi_client {
    struct pmi_server *server;
    struct event *readable;
    struct buffer input;
    enum pmi_state state;
    int rank;
    struct pmi_spawn *spawn; /* the part of such a request that has come, or NULL */
    struct pmi_client *prev, *next;
};

struct pmi_server {
    struct world *world;
    struct pmi_client *clients;
    struct pmi_store store;
    char *store_name; /* not the world's name, which is a secret: libraries name files after this one */
    char *mapping;    /* NULL if there is none */
    struct idset in_barrier; /* ranks */
    int barrier_count;
};

/* Its number in the attempt. */
static inline int pmi_task(const struct pmi_client *client)
{
    return client->server->world->first_task + client->rank;
}

/* Sends one or more lines, adding the last newline. */
PRINTF_LIKE(2, 3) void pmi_reply(struct pmi_client *client, const char *format, ...);

/* Carries out one request. Fails if it breaks the protocol. */
int pmi_execute(struct pmi_client *client, const struct pmi_line *line, struct error *error);

/* Whether a line, without its newline, is part of a request to spawn, and so is for pmi_spawn_read(). */
bool pmi_spawn_claims(const struct pmi_client *client, const char *data, size_t length);
/* Carries the request out after its last line. Fails if it breaks the protocol. */
int pmi_spawn_read(struct pmi_client *client, const char *data, size_t length, struct error *error);
/* Takes NULL. */
void pmi_spawn_destroy(struct pmi_spawn *spawn);
