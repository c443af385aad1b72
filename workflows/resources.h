/* The keys that say what an index takes, and where its tasks go. */
#pragma once

#include "workflows/reader.h"

key_reader resources_read_max_running;
key_reader resources_read_tasks;
key_reader resources_read_cores;
key_reader resources_read_gpus;
key_reader resources_read_gpu_visibility;
key_reader resources_read_map_by;
key_reader resources_read_bind_to;
key_reader resources_read_nodes;
key_reader resources_read_memory;
key_reader resources_read_licenses;

#define ONE_MACHINE "a job runs on one machine, so remove this key"

/* Checks the index's totals. A batch script becomes one task that holds them all. */
void resources_settle(struct draft *draft, bool batch);
