/* The keys that say what an index takes, and where its tasks go. */
#pragma once

#include "workflows/reader.h"

key_reader resources_read_max_running;
key_reader resources_read_cores;
key_reader resources_read_gpus;
key_reader resources_read_gpu_visibility;
key_reader resources_read_map_by;
key_reader resources_read_bind_to;
key_reader resources_read_memory_limit;
key_reader resources_read_memory;
key_reader resources_read_licenses;

/* Checks the index's totals, once its shape is settled. */
void resources_check(struct draft *draft);
