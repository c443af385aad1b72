/* What each scheduler says of the allocation that this process is in. Each function fills a zeroed one. */
#pragma once

#include "runtime/providers/allocation.h"

int slurm_find(struct allocation *allocation, struct error *error);
int flux_find(struct allocation *allocation, struct error *error);
int pbs_find(struct allocation *allocation, struct error *error);
int lsf_find(struct allocation *allocation, struct error *error);

/* As allocation_time_left_ms(). Flux must always be asked. */
int64_t slurm_time_left_ms(bool may_ask);
int64_t flux_time_left_ms(void);
int64_t pbs_time_left_ms(void);
/* The time until a moment of the wall clock, and at least 1. */
int64_t scheduler_ms_until(int64_t end_s);

/* Whether a node of a Slurm job is the one that this process runs on. */
bool slurm_is_here(const char *name);
/* Whether the job, or that component of a heterogeneous one, asked for GPUs in total or by task. */
bool slurm_gpus_are_not_by_node(int component);

/* A variable's value, or NULL if it is unset or empty. */
const char *scheduler_variable(const char *name);
/* Adds the hosts of a list such as "n[1-4]", which `source` gave. */
int scheduler_add_hosts(struct allocation *allocation, const char *source, const char *list,
                        struct error *error);
