/* TCP on 127.0.0.1. Every socket is non-blocking, closed on exec, and sends without delay.
 * Each function that makes one returns -1 with errno when it cannot. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

int loopback_listen(int *port);

/* Turns away another user's connection, with ECONNABORTED. */
int loopback_accept(int listening);

/* The connection may still be under way: if it fails, the first read or write says so. */
int loopback_connect(int port);

/* Whether errno only asks to try again later. */
bool loopback_would_block(void);
