/* A direct launch's command line, in the spellings of Open MPI, Hydra and srun. */
#pragma once

#include "launcher/options.h"
#include "launcher/resources.h"

/* What the command line says of placement, beyond the step's request. */
struct where {
    struct strings host_lists; /* by program, up to the last that has one; "" for none */
    const char *host_file;
    int nodes;     /* 0 for all */
    int *per_node; /* tasks on each host, or one count for all */
    size_t per_node_count;
    bool reports;
    bool dry_run;
    bool as_json;
};

/* What --stdin takes besides a rank. */
#define STDIN_ALL_WORD "all"
#define STDIN_NONE_WORD "none"

#define DEFAULT_WORLD_TIMEOUT_MS 300000

/* For a launch that is one slice of a larger world. */
struct slicing {
    const char *world; /* NULL for one that is not */
    int world_size;
    int64_t rank_offset; /* -1 unless given */
    int64_t timeout_ms;
    const char *ticket;
};

struct launch {
    struct job_spec job;
    struct resource_options resources;
    bool quiet;
    struct where where;
    struct slicing slicing;
    const char *config; /* a settings file, or NULL */
    const char *state;  /* the state folder, or NULL */
    bool as_mpirun;     /* so -N and -c have Open MPI's meanings */
    bool pty;
    bool version;

    struct program_spec program; /* the one whose options are being read */
};

/* Fills `launch`, which the caller clears whatever the result. */
enum parse_result launch_parse(struct launch *launch, bool as_mpirun, char **arguments);
void launch_clear(struct launch *launch);

/* For an option that mpirun and srun read differently. */
int launch_refuse_ambiguous(const char *for_mpirun, const char *for_srun, struct error *error);
/* Appends bytes that change whenever a placement option for the whole world does. */
void launch_placement_bytes(struct launch *launch, struct buffer *bytes);
/* Refuses placement options that cannot go together. */
int launch_check_placement(const struct launch *launch, struct error *error);

/* Each sets a struct launch. */
extern const struct option_spec launch_program_options[];
extern const struct option_spec launch_host_options[];
extern const struct option_spec launch_placement_options[];
extern const struct option_spec launch_environment_options[];
extern const struct option_spec launch_stdio_options[];
extern const struct option_spec launch_failure_options[];
extern const struct option_spec launch_slice_options[];
/* Options of other launchers that Muster does not have. Each refuses, and says what to use. */
extern const struct option_spec launch_foreign_options[];
