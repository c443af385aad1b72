#include "runtime/link/beginning.h"

#include <stdlib.h>

void beginning_transfer(struct wire *wire, struct beginning *beginning)
{
    wire_text(wire, &beginning->key);
    wire_bool(wire, &beginning->is_sole);
    wire_bool(wire, &beginning->is_direct);
    if (!beginning->is_direct)
        origin_transfer(wire, &beginning->origin);
    job_status_transfer(wire, &beginning->status);
    wire_strings(wire, &beginning->fingerprints);
    wire_strings(wire, &beginning->list_marks);
    wire_strings(wire, &beginning->needs);
    wire_int64(wire, &beginning->started_ms);
    wire_idset(wire, &beginning->kept_lists);
    wire_check(wire, beginning->fingerprints.count == beginning->status.step_count &&
                         beginning->list_marks.count == beginning->status.step_count &&
                         beginning->needs.count == beginning->status.step_count);
}

void beginning_clear(struct beginning *beginning)
{
    free(beginning->key);
    origin_clear(&beginning->origin);
    job_status_clear(&beginning->status);
    strings_clear(&beginning->fingerprints);
    strings_clear(&beginning->list_marks);
    strings_clear(&beginning->needs);
    idset_clear(&beginning->kept_lists);
    *beginning = (struct beginning){0};
}
