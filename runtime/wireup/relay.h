/* Carries bytes between PMIx clients and the port that the library opens inside muster-pmix. */
#pragma once

#include <event2/event.h>

struct relay;

/* Owns both non-blocking sockets. It stays on `list` until either of them closes. */
void relay_start(struct relay **list, struct event_base *base, int client, int server);

/* Closes every relay on the list. */
void relay_stop_all(struct relay **list);
