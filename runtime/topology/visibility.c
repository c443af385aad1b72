#include "runtime/topology/visibility.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/buffer.h"

void gpu_naming_transfer(struct wire *wire, struct gpu_naming *naming)
{
    WIRE_BOUNDED(wire, naming->vendor, VENDOR_COUNT);
    wire_bool(wire, &naming->by_bus);
}

const char *visibility_variable(enum vendor vendor)
{
    static const char *const names[VENDOR_COUNT] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                                    "ZE_AFFINITY_MASK"};
    return names[vendor];
}

/* HIP filters ROCr's list again, by its own variable or by CUDA's, so both must let all of it through. */
static void open_hip_filters(struct strings *env, const char *list)
{
    struct buffer positions = {0};
    for (int position = 0; list; position++, list = strchr(list + 1, ','))
        buffer_printf(&positions, "%s%d", position ? "," : "", position);
    env_set(env, HIP_VARIABLE, buffer_text(&positions));
    env_set(env, visibility_variable(VENDOR_NVIDIA), buffer_text(&positions));
    buffer_clear(&positions);
}

void visibility_show(struct strings *env, struct gpu_naming naming, const char *list)
{
    env_set(env, visibility_variable(naming.vendor), list);
    if (naming.vendor == VENDOR_AMD)
        open_hip_filters(env, list);
    /* Left alone, these two runtimes put their best GPU first. */
    else if (naming.by_bus && naming.vendor == VENDOR_NVIDIA)
        env_set(env, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    else if (naming.by_bus)
        env_set(env, "ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1");
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

/* Every variable slows every task's start, so the rarer vendors get theirs only where they are in use. */
void visibility_hide(struct strings *env)
{
    const char *amd = visibility_variable(VENDOR_AMD);
    const char *intel = visibility_variable(VENDOR_INTEL);
    env_set(env, visibility_variable(VENDOR_NVIDIA), "");
    if (env_get(env, amd) || exists("/dev/kfd"))
        env_set(env, amd, "");
    if (env_get(env, HIP_VARIABLE))
        env_set(env, HIP_VARIABLE, "");
    /* To Level Zero an empty mask means every GPU, so this names one that does not exist. */
    if (env_get(env, intel) || exists("/sys/module/i915") || exists("/sys/module/xe"))
        env_set(env, intel, VISIBILITY_NO_INTEL_GPU);
}
