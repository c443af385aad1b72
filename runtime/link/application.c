#include "runtime/link/application.h"

#include <stdlib.h>

void application_transfer(struct wire *wire, struct application *application)
{
    node_facts_transfer(wire, &application->facts);
    wire_int64(wire, &application->offset);
    wire_bool(wire, &application->is_member);
    wire_bool(wire, &application->succeeds);
    wire_text(wire, &application->unfitness);
    wire_idset(wire, &application->serials);
    WIRE_ARRAY(wire, application->runs, application->run_count);
    for (size_t i = 0; i < application->run_count; i++) {
        wire_int64(wire, &application->runs[i].job);
        wire_int64(wire, &application->runs[i].run);
    }
}

void application_clear(struct application *application)
{
    node_facts_clear(&application->facts);
    idset_clear(&application->serials);
    free(application->runs);
    free(application->unfitness);
    *application = (struct application){0};
}
