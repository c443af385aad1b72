/* Which process may write a job's store. File locks are not trusted, since NFS and Lustre may lack them or
 * lie.
 *
 * Ownership is a symbolic link, owner.N, whose text names the process: making one is atomic on every file
 * system. The highest N is in force. A successor makes the next, so of two that try, one fails. The owner
 * touches its link as a heartbeat, for hosts that cannot look for the process. */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"

#define HEARTBEAT_MS 5000

enum owner_state {
    OWNER_NONE,      /* there never was one, or it has left or died */
    OWNER_HERE,      /* alive, on this machine */
    OWNER_ELSEWHERE, /* on another machine or in another container, and not long silent */
};

struct owner {
    enum owner_state state;
    int64_t generation;
    char host[72];
    int pid;
    char address[64];     /* of its socket */
    int64_t heartbeat_ns; /* by the file system's clock: good only for seeing a change */
};

void owner_find(const char *folder, struct owner *owner);

/* Succeeds the owner of generation `previous`, whom the caller has found and judged. Returns the new
 * generation, or -1. */
int64_t owner_take(const char *folder, int64_t previous, const char *address, struct error *error);
/* Fails if another process has taken over. */
int owner_beat(const char *folder, int64_t generation, struct error *error);
void owner_release(const char *folder, int64_t generation);
