/* The variables by which each vendor's runtime is told which GPUs a process may use. */
#pragma once

#include "runtime/base/wire.h"

enum vendor {
    VENDOR_NVIDIA,
    VENDOR_AMD,
    VENDOR_INTEL,
    VENDOR_COUNT
};

/* How to read a list of GPUs. */
struct gpu_naming {
    enum vendor vendor;
    bool by_bus; /* Muster numbered them, in PCI order; otherwise the names are from an inherited list */
};

/* AMD's HIP reads this list after the vendor's own, as positions in that. */
#define HIP_VARIABLE "HIP_VISIBLE_DEVICES"

#define VISIBILITY_NO_INTEL_GPU "9999"

void gpu_naming_transfer(struct wire *wire, struct gpu_naming *naming);

const char *visibility_variable(enum vendor vendor);

/* Sets what makes a process see just these GPUs, whatever else it inherits. */
void visibility_show(struct strings *env, struct gpu_naming naming, const char *list);
/* Makes an environment show no GPU of this machine. */
void visibility_hide(struct strings *env);
