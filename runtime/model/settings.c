#include "runtime/model/settings.h"

#include <stdlib.h>

void timing_transfer(struct wire *wire, struct timing *timing)
{
    wire_int64(wire, &timing->node_timeout_ms);
    wire_int64(wire, &timing->controller_timeout_ms);
    wire_int(wire, &timing->fan_out);
}

void settings_transfer(struct wire *wire, struct settings *settings)
{
    wire_strings(wire, &settings->layers);
    WIRE_BOUNDED(wire, settings->auth, AUTH_COUNT);
    wire_text(wire, &settings->munge_socket);
    timing_transfer(wire, &settings->timing);
    licenses_transfer(wire, &settings->pools, &settings->pool_count);
}

void settings_clear(struct settings *settings)
{
    strings_clear(&settings->layers);
    free(settings->munge_socket);
    licenses_clear(settings->pools, settings->pool_count);
    *settings = (struct settings){0};
}
