/* Which process may write a job's store. File locks are not trusted, since NFS and Lustre may lack them or
 * lie.
 *
 * Ownership is a symbolic link, owner.N, whose text names the process: making one is atomic on every file
 * system. The highest N is in force. A successor makes the next, so of two that try, one fails. The owner
 * touches its link as a heartbeat, for hosts that cannot look for the process.
 *
 * A standing instance owns its own folder in this way. The links of its jobs name only its address, and stand
 * for whichever process owns that folder under that address. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "runtime/base/error.h"

#define HEARTBEAT_MS 5000
#define OWNER_ADDRESS_SIZE 64

enum owner_state {
    OWNER_NONE,      /* there never was one, or it has left or died */
    OWNER_HERE,      /* alive, on this machine */
    OWNER_ELSEWHERE, /* on another machine or in another container, and not long silent */
};

struct owner {
    enum owner_state state;
    int64_t generation;
    bool is_standing; /* the job is a standing instance's, and what follows describes that */
    char host[72];
    int pid;
    char address[OWNER_ADDRESS_SIZE]; /* of its socket */
    int64_t heartbeat_ns;             /* by the file system's clock: good only for seeing a change */
};

void owner_find(const char *folder, struct owner *owner);

/* What the owner with some address last had to do with a folder. */
enum owner_tie {
    TIE_NONE,
    TIE_HELD,
    TIE_RELEASED,
    TIE_LOST, /* it was succeeded before it had released it */
};

/* Sets `*generation` to that owner's last. */
enum owner_tie owner_find_tie(const char *folder, const char *address, int64_t *generation);

/* Makes process `pid` succeed the owner of generation `previous`, whom the caller has found and judged.
 * Returns the new generation, or -1. */
int64_t owner_take(const char *folder, int64_t previous, const char *address, pid_t pid, struct error *error);
/* The same for a job of the standing instance. */
int64_t owner_take_for_instance(const char *folder, int64_t previous, const char *address,
                                struct error *error);

/* These two fail if the folder has been removed, or another process has taken over. */
int owner_check(const char *folder, int64_t generation, struct error *error);
int owner_beat(const char *folder, int64_t generation, struct error *error);
/* The same, and also if the folder was made again by an instance with another address. */
int owner_check_address(const char *folder, int64_t generation, const char *address, struct error *error);
/* Says which of those it was. */
void owner_explain_loss(const char *folder, struct error *error);

/* Returns -1 with errno, as on a full disk. The owner then holds until it dies. */
int owner_release(const char *folder, int64_t generation);
