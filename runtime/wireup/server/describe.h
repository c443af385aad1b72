/* All that PMIx clients may ask about their world. */
#pragma once

#include "runtime/wireup/protocol.h"
#include "runtime/wireup/server/hardware.h"
#include "runtime/wireup/server/infos.h"

struct description {
    pmix_info_t *infos;
    size_t count;

    /* What those point into. */
    pmix_data_array_t listed;
    struct distant_rank *distant;
};

struct description describe_world(const struct hosted_world *world, const struct hardware *hardware);
void description_clear(struct description *description);
