/* Internet addresses, to and from text. */
#pragma once

#include <netdb.h>

#include "runtime/base/error.h"

/* The host of HOST, HOST:PORT, [IPv6]:PORT or :PORT, to free. `port` points into `text`, or is "0". */
NEVER_NULL char *address_split(const char *text, const char **port);

/* For freeaddrinfo(), or NULL. It may block unless `flags` has AI_NUMERICHOST. */
struct addrinfo *address_resolve(const char *text, int flags, struct error *error);

/* Both are to free: "IP", and "IP:PORT" or "[IPv6]:PORT". */
NEVER_NULL char *address_ip(const struct sockaddr *address);
NEVER_NULL char *address_join(const char *ip, int port);

int address_port(const struct sockaddr *address);
/* Takes either of the forms above. */
bool address_is_loopback(const char *text);
