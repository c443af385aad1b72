/* The keys that say when an attempt has failed, and what follows. */
#pragma once

#include "workflows/reader.h"

key_reader failures_read_timeout;
key_reader failures_read_grace;
key_reader failures_read_on_failure;
key_reader failures_read_retries;
key_reader failures_read_on_node_loss; /* after `retries`, which gives its default */
key_reader failures_read_retry_delay;
key_reader failures_read_exit_codes;
key_reader failures_read_max_failures;
