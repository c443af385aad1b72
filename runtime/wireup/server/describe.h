/* All that PMIx clients may ask about their world. */
#pragma once

#include "runtime/wireup/protocol.h"
#include "runtime/wireup/server/hardware.h"
#include "runtime/wireup/server/infos.h"

struct infos describe_world(const struct hosted_world *world, const struct hardware *hardware);
