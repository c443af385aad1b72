/* Limits that control groups put on this process. */
#pragma once

#include <stdint.h>

/* The CPU quota in cores, rounded up, or 0 for none. */
int quota_cores(void);

/* The machine's memory, or its limit if that is lower. */
int64_t quota_memory_bytes(void);
