/* The socket to the agent, which is stdin. */
#pragma once

#include "runtime/link/frame.h"

/* Waits for the next message, whose tail the caller clears. Returns false once the agent has gone. */
bool channel_receive(struct message *message);

/* For any thread. When it returns, the agent can read the message. Takes the tail. */
void channel_send(struct message *message);

/* Tells the agent why, and exits. */
_Noreturn PRINTF_LIKE(1, 2) void channel_fail(const char *format, ...);
