/* The followers that the controller has given this node: see runtime/model/followers.h. While it has enough
 * of them, the node's messages are held back, so that the controller wakes once for many attempts. */
#pragma once

#include "runtime/link/link.h"

struct reserve;

struct reserve *reserve_create(struct event_base *base, struct link *link);
void reserve_destroy(struct reserve *reserve);

/* Takes a MESSAGE_FOLLOWER's tail. `running` is the number of attempts on the node. */
void reserve_add(struct reserve *reserve, struct message *follower, size_t running);
bool reserve_is_empty(const struct reserve *reserve);
/* Whether the next to start may take the place of an attempt of this step. */
bool reserve_can_follow(const struct reserve *reserve, int64_t job, int step);
/* Takes that one, whose tail the caller clears. */
struct message reserve_take(struct reserve *reserve, size_t running);
/* Gives them all back. With a serial, it says so of all up to that one, even if they never arrived. */
void reserve_return(struct reserve *reserve, int64_t serial);
