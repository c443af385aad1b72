/* Limits that control groups put on this process. */
#pragma once

/* The CPU quota in cores, rounded up, or 0 for none. */
int quota_cores(void);
