/* What is asked of placement. A zeroed request asks for the defaults. */
#pragma once

#include "runtime/base/wire.h"
#include "runtime/topology/machine.h"

/* The most tasks in one world, and the most cores or GPUs for one task. */
#define MOST_TASKS 1000000
#define MOST_CORES 65536

enum mapping {
    MAP_DEFAULT,
    MAP_SLOT,   /* fill each host in turn */
    MAP_NODE,   /* one task to each host in turn */
    MAP_OBJECT, /* fill each host in turn, one task to each of its objects in turn */
    MAP_PPR,    /* a fixed number to each object */
    MAP_COUNT
};

enum ranking {
    RANK_DEFAULT,
    RANK_SLOT, /* host by host, in the order of mapping */
    RANK_NODE, /* one from each host in turn */
    RANK_FILL, /* object by object */
    RANK_SPAN, /* one from each object of every host in turn */
    RANK_COUNT
};

enum binding {
    BIND_DEFAULT,
    BIND_NONE,
    BIND_OBJECT,
    BIND_COUNT
};

/* What becomes of tasks beyond the slots. */
enum overflow {
    OVERFLOW_SPREAD,
    OVERFLOW_WRAP, /* the slots are filled again */
    OVERFLOW_REFUSE,
    OVERFLOW_COUNT
};

/* One rank of a rank file. */
struct pin {
    int host;    /* position among the hosts */
    char *slots; /* see slot_list.h */
};

/* Here a CPU is a core or, with `hwthreads`, a hardware thread. */
struct place_request {
    enum mapping mapping;
    enum level map_level;
    int per_object; /* for MAP_PPR */
    bool spans;     /* the objects of all hosts take turns */
    bool balances;  /* every host gets as many tasks as the next */
    enum overflow overflow;
    enum ranking ranking;

    enum binding binding;
    enum level bind_level;
    int cpus_per_task; /* 0 if not asked for */
    bool hwthreads;
    bool oversubscribes; /* tasks that do not fit run unbound */
    bool overloads;      /* tasks that do not fit are bound all the same */
    char *cpu_list;      /* a slot list of the only CPUs to use, or NULL */
    bool ordered;        /* tasks take one of those each, in the order listed */

    char *rank_file; /* its name; whoever reads it fills `pins` */
    struct pin *pins;
    size_t pin_count;

    int gpus_per_task;
};

/* Each takes the value of the option with that name, in any case. */
int request_map_by(struct place_request *request, const char *text, struct error *error);
int request_rank_by(struct place_request *request, const char *text, struct error *error);
int request_bind_to(struct place_request *request, const char *text, struct error *error);
int request_cpu_list(struct place_request *request, const char *text, struct error *error);
/* Refuses a count that differs from one that was asked for in another way. */
int request_cpus_per_task(struct place_request *request, const char *text, struct error *error);

const char *level_name(enum level level);
const char *ranking_name(enum ranking ranking);
/* How much must be known of a machine to place this on it. */
enum detail request_detail(const struct place_request *request);

void request_transfer(struct wire *wire, struct place_request *request);
void request_clear(struct place_request *request);
