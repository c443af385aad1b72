/* Inside placement: one host's CPUs, grouped into objects, and the tasks that it was dealt. */
#pragma once

#include "runtime/topology/place.h"

struct cpu {
    int number;              /* of its core, among the machine's */
    const struct core *core; /* NULL if it cannot be bound */
    int thread;              /* an OS number, or -1 for the whole core */
};

/* A run of a site's CPUs. */
struct object {
    int first;
    int count;
    int tasks;
    int gpus; /* near it, and not yet counted on by a task */
};

/* A task that has no rank yet. */
struct seat {
    struct placed_task task;
    int round;   /* how often the slots had been filled before it */
    int on_site; /* its position among its site's tasks, in the order of dealing */
    int object;
    int in_object;     /* likewise among its object's */
    struct seat *next; /* on its site */
};

struct site {
    const struct place_host *host;
    struct cpu *cpus;
    size_t cpu_count;
    struct object *objects;
    size_t object_count;
    int *gpus; /* positions among the machine's; -1 once given to a task */
    size_t gpu_count;

    int capacity;
    int tasks;
    struct seat *seats;
    bool overfull; /* its tasks cannot all have CPUs of their own */
};

/* Fills a zeroed site, which the caller clears even on failure. */
int site_init(struct site *site, const struct place_host *host, const struct place_request *request,
              struct error *error);
void site_clear(struct site *site);

/* A number that the CPU at this position shares with just the others in the same object. */
int site_object_id(const struct site *site, size_t position, enum level level);
void site_group(struct site *site, enum level level);
/* Groups the CPUs by the GPUs that they are near. */
void site_group_by_gpus(struct site *site);
const struct gpu *site_gpu(const struct site *site, size_t position);
/* Appends the positions of the CPUs in a slot list, each once, in the order listed. */
int site_resolve(const struct site *site, const char *slots, int **positions, size_t *count,
                 struct error *error);

/* "cores" or "hardware threads". */
const char *cpu_noun(const struct site *site);

/* The stages that follow dealing. Mapping gives each seat an object. */
int site_map(struct site *site, const struct place_request *request, struct error *error);
void site_bind(struct site *site, const struct place_request *request);
int site_pin(struct site *site, struct seat *seat, const char *slots, struct error *error);
/* Adds their positions among the machine's to `given`, unless that is NULL. */
int site_give_gpus(struct site *site, int each, struct idset *given, struct error *error);
/* Frees the tasks that are not to be bound, up to the limit of a CPU list. Their CPUs have chosen their GPUs.
 */
void site_unbind(struct site *site, const struct place_request *request);
