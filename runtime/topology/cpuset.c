#include "runtime/topology/cpuset.h"

#define MOST_CPUS 65536

/* As its members, each one higher than it is, and then 0. */
void cpuset_transfer(struct wire *wire, hwloc_cpuset_t *set)
{
    for (int bit = -1;;) {
        if (!wire_is_reading(wire) && *set)
            bit = hwloc_bitmap_next(*set, bit);
        bit = (int)wire_bounded(wire, bit + 1, MOST_CPUS + 1) - 1;
        if (bit < 0)
            return;
        if (wire_is_reading(wire)) {
            *set = *set ? *set : must(hwloc_bitmap_alloc());
            hwloc_bitmap_set(*set, (unsigned)bit);
        }
    }
}
