#include "runtime/model/settings.h"

#include <stdlib.h>
#include <string.h>

void timing_transfer(struct wire *wire, struct timing *timing)
{
    wire_int64(wire, &timing->node_timeout_ms);
    wire_int64(wire, &timing->controller_timeout_ms);
    wire_int(wire, &timing->fan_out);
    WIRE_BOUNDED(wire, timing->gatherer, GATHERER_COUNT);
    wire_int64(wire, &timing->sample_interval_ms);
}

void settings_transfer(struct wire *wire, struct settings *settings)
{
    wire_strings(wire, &settings->layers);
    WIRE_BOUNDED(wire, settings->auth, AUTH_COUNT);
    wire_text(wire, &settings->munge_socket);
    timing_transfer(wire, &settings->timing);
    licenses_transfer(wire, &settings->pools, &settings->pool_count);
    WIRE_ARRAY(wire, settings->bursts, settings->burst_count);
    for (size_t i = 0; i < settings->burst_count; i++)
        burst_settings_transfer(wire, &settings->bursts[i]);
}

void settings_clear(struct settings *settings)
{
    strings_clear(&settings->layers);
    free(settings->munge_socket);
    licenses_clear(settings->pools, settings->pool_count);
    for (size_t i = 0; i < settings->burst_count; i++)
        burst_settings_clear(&settings->bursts[i]);
    free(settings->bursts);
    *settings = (struct settings){0};
}

const struct burst_settings *settings_find_burst(const struct settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->burst_count; i++)
        if (strcmp(settings->bursts[i].name, name) == 0)
            return &settings->bursts[i];
    return NULL;
}

const char *burst_provider_name(enum burst_provider provider)
{
    static const char *const names[BURST_PROVIDER_COUNT] = {
        [BURST_SLURM] = "slurm",           [BURST_FLUX] = "flux",       [BURST_SSH] = "ssh",
        [BURST_KUBERNETES] = "kubernetes", [BURST_COMMAND] = "command",
    };
    return names[provider];
}

static void transfer_pod(struct wire *wire, struct pod_settings *pod)
{
    wire_text(wire, &pod->image);
    wire_text(wire, &pod->namespace);
    wire_text(wire, &pod->service_account);
    wire_strings(wire, &pod->resources);
    wire_strings(wire, &pod->node_selector);
    wire_strings(wire, &pod->volumes);
}

void burst_settings_transfer(struct wire *wire, struct burst_settings *burst)
{
    wire_text(wire, &burst->name);
    wire_check(wire, burst->name);
    WIRE_BOUNDED(wire, burst->provider, BURST_PROVIDER_COUNT);
    wire_int(wire, &burst->nodes);
    wire_int64(wire, &burst->offset);
    wire_int(wire, &burst->max_nodes);
    wire_bool(wire, &burst->is_auto);
    wire_int64(wire, &burst->idle_ms);
    wire_text(wire, &burst->program);
    wire_strings(wire, &burst->args);
    wire_strings(wire, &burst->join_args);
    wire_strings(wire, &burst->hosts);
    wire_strings(wire, &burst->remote_shell);
    transfer_pod(wire, &burst->pod);
    wire_strings(wire, &burst->start);
    wire_strings(wire, &burst->stop);
    wire_strings(wire, &burst->check);
}

void burst_settings_copy(struct burst_settings *copy, const struct burst_settings *burst)
{
    struct burst_settings original = *burst;
    struct buffer bytes = {0};
    struct wire wire = wire_writer(&bytes);
    burst_settings_transfer(&wire, &original);
    wire = wire_reader(bytes.data, bytes.length);
    *copy = (struct burst_settings){0};
    burst_settings_transfer(&wire, copy);
    buffer_clear(&bytes);
}

static void clear_pod(struct pod_settings *pod)
{
    free(pod->image);
    free(pod->namespace);
    free(pod->service_account);
    strings_clear(&pod->resources);
    strings_clear(&pod->node_selector);
    strings_clear(&pod->volumes);
}

void burst_settings_clear(struct burst_settings *burst)
{
    free(burst->name);
    free(burst->program);
    strings_clear(&burst->args);
    strings_clear(&burst->join_args);
    strings_clear(&burst->hosts);
    strings_clear(&burst->remote_shell);
    clear_pod(&burst->pod);
    strings_clear(&burst->start);
    strings_clear(&burst->stop);
    strings_clear(&burst->check);
    *burst = (struct burst_settings){0};
}
