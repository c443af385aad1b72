/* TCP listeners, and the addresses at which they may be reached. */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/strlist.h"

#define LISTEN_LOOPBACK "127.0.0.1"
#define LISTEN_EVERYWHERE "*"

/* `where` is HOST, HOST:PORT, [IPv6]:PORT or :PORT; with no port, any free one. It may be resolved, and so
 * may block. Returns a non-blocking listener, or -1. A port that was in use a moment ago can be had again. */
int tcp_listen(const char *where, struct error *error);
int tcp_port(int listener);

/* Adds "IP:PORT" for each way to the listener, with loopback last. */
void tcp_addresses(int listener, struct strings *addresses);
