/* The hosts that a launch names, each once, in the order first named. A zeroed list is empty. */
#pragma once

#include "runtime/base/error.h"
#include "workflows/names.h"

struct named_host {
    char *name; /* as first written */
    bool is_local;
    int slots;      /* the sum of the counts given */
    int bare;       /* how often it was named without a count */
    int most_tasks; /* 0 for no limit */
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

/* Adds a list such as "a:4,n[1-2]", and puts its hosts in `choice`, whose positions the caller frees. */
int hosts_add_list(struct hosts *hosts, const char *text, struct host_choice *choice, struct error *error);
int hosts_add_file(struct hosts *hosts, const char *path, struct error *error);
void hosts_clear(struct hosts *hosts);
