/* Serves PMI-1, the wire-up protocol of MPICH and its relatives, to one world's local ranks. */
#pragma once

#include "runtime/wireup/world.h"

struct pmi_server;

/* Rank 0's PMI_ID; the other ranks count on from it. It follows from the world's unguessable name, so a
 * client that has outlived its world does not join the one that now has its port. */
int pmi_first_id(const char *world_name);

struct pmi_server *pmi_server_create(struct world *world);
/* Takes NULL. */
void pmi_server_destroy(struct pmi_server *server);

/* Takes a client's non-blocking socket. */
void pmi_server_adopt(struct pmi_server *server, int fd);

/* Carries out the requests that have already arrived. */
void pmi_server_poll(struct pmi_server *server);

/* Answers the clients that wait for the topology file. */
void pmi_server_topology_ready(struct pmi_server *server);
