/* Serves a live job's store from a thread of its own, so that the controller never waits for the disk.
 * The two share nothing but a link. It commits in batches, and beats the owner's heartbeat. */
#pragma once

#include "runtime/store/store.h"

struct recorder;

/* Borrows `store` and `folder`. Sets `*link` to the controller's end. */
struct recorder *recorder_start(struct event_base *base, struct store *store, const char *folder,
                                int64_t generation, struct link **link, struct error *error);

/* Waits for the thread, which ends once the controller's end is destroyed. Takes NULL. */
void recorder_stop(struct recorder *recorder);
