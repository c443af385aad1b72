/* What a task asks with PMIx_Allocation_request: a resize whose amounts may be relative. */
#pragma once

#include "runtime/model/resize.h"

enum size_sense {
    SIZE_EXACTLY,
    SIZE_MORE,
    SIZE_LESS,
    SIZE_SENSE_COUNT
};

struct size_request {
    enum size_sense sense; /* of all but licences, whose counts are absolute */
    struct resize resize;  /* with no target yet */
};

void size_request_transfer(struct wire *wire, struct size_request *request);
/* Makes its amounts absolute. A limit or a timeout that is not set stays so. */
int size_request_resolve(struct size_request *request, struct holding held, struct error *error);
