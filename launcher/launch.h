/* A direct launch's command line, in the spellings of Open MPI, Hydra and srun. */
#pragma once

#include "launcher/attach.h"
#include "launcher/options.h"
#include "launcher/resources.h"

struct launch {
    struct job_spec job;
    struct resource_options resources;
    struct attach_options attach;
    bool as_mpirun; /* so -N and -c have Open MPI's meanings */
    bool pty;
    bool version;

    struct program_spec program; /* the one whose options are being read */
};

/* Fills `launch`, which the caller clears whatever the result. */
enum parse_result launch_parse(struct launch *launch, bool as_mpirun, char **arguments);
void launch_clear(struct launch *launch);

/* Each sets a struct launch. */
extern const struct option_spec launch_program_options[];
extern const struct option_spec launch_environment_options[];
extern const struct option_spec launch_stdio_options[];
extern const struct option_spec launch_failure_options[];
/* Options of other launchers that Muster does not have. Each refuses, and says what to use. */
extern const struct option_spec launch_foreign_options[];
