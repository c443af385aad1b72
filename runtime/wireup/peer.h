/* Who is at the other end of a TCP connection within this machine. */
#pragma once

#include <sys/types.h>

/* Returns -1 with errno, which is ENOTCONN if that end has already closed. */
int peer_uid(int fd, uid_t *uid);
