/* The hosts that a launch names, each once, in the order first named. A zeroed list is empty. */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"
#include "workflows/names.h"

struct named_host {
    char *name; /* as first written */
    char *user; /* or NULL */
    bool is_local;
    int slots;      /* the sum of the counts given */
    int bare;       /* how often it was named without a count */
    int most_tasks; /* 0 for no limit */
    int64_t node;   /* its id; at first, its position */
};

struct hosts {
    struct named_host *items;
    size_t count;
    struct names positions;
    bool offline; /* not even this machine's full name may be looked up */
};

/* Positions among the hosts, each once. */
struct host_choice {
    int *positions;
    size_t count;
};

/* These return a position, or -1. This machine's names all mean one host. */
int hosts_find(const struct hosts *hosts, const char *name);
int hosts_add(struct hosts *hosts, const char *name, struct error *error);
/* Adds a node whose name is not checked, and may be an earlier one's, which is then the one that is found. */
struct named_host *hosts_append(struct hosts *hosts, const char *name);

/* Adds a list such as "a:4,n[1-2]", and puts its hosts in `choice`, whose positions the caller frees. */
int hosts_add_list(struct hosts *hosts, const char *text, struct host_choice *choice, struct error *error);
/* Adds a host file's hosts. If lists came first, those choose among the file's, and their counts replace its.
 */
int hosts_add_file(struct hosts *hosts, const char *path, struct error *error);

/* 0 for one on each core. */
int host_slots(const struct named_host *host);
void hosts_clear(struct hosts *hosts);
