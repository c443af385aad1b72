#include "runtime/topology/cores.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/buffer.h"

#define MOST_CPUS 32768
#define FILE_LIMIT (1 << 20)

/* Reads a list such as "0-3,8" from beneath /sys/devices/system. A missing file gives an empty set. */
PRINTF_LIKE(1, 2) static hwloc_bitmap_t read_list(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *name = xvasprintf(format, arguments);
    va_end(arguments);
    char *path = xasprintf("/sys/devices/system/%s", name);
    hwloc_bitmap_t set = must(hwloc_bitmap_alloc());
    struct buffer text = {0};
    struct error ignored;
    if (buffer_read_file(&text, path, FILE_LIMIT, &ignored) == 0) {
        text.data[strcspn(text.data, "\n")] = '\0';
        hwloc_bitmap_list_sscanf(set, text.data);
    }
    buffer_clear(&text);
    free(path);
    free(name);
    return set;
}

/* Takes the first of `cpus` out of that set, together with those that `relation` lists for it. */
static hwloc_cpuset_t take_siblings(hwloc_cpuset_t cpus, const char *relation)
{
    int first = hwloc_bitmap_first(cpus);
    hwloc_cpuset_t siblings = read_list("cpu/cpu%d/topology/%s", first, relation);
    hwloc_bitmap_set(siblings, (unsigned)first);
    hwloc_bitmap_and(siblings, siblings, cpus);
    hwloc_bitmap_andnot(cpus, cpus, siblings);
    return siblings;
}

/* Empties `cpus`. */
static void add_cores(struct cores *cores, hwloc_cpuset_t cpus, int node)
{
    while (!hwloc_bitmap_iszero(cpus)) {
        hwloc_cpuset_t package = take_siblings(cpus, "core_siblings_list");
        int first = hwloc_bitmap_first(package);
        while (!hwloc_bitmap_iszero(package))
            *ARRAY_PUSH(cores->items, cores->count) =
                (struct core){take_siblings(package, "thread_siblings_list"),
                              {[LEVEL_PACKAGE] = first, [LEVEL_NUMA] = node}};
        hwloc_bitmap_free(package);
    }
}

int cores_discover(struct cores *cores, struct error *error)
{
    unsigned long mask[MOST_CPUS / (8 * sizeof(unsigned long))];
    if (sched_getaffinity(0, sizeof mask, (cpu_set_t *)mask) < 0)
        return error_set(error, "cannot tell which CPUs may be used: %s", strerror(errno));
    hwloc_cpuset_t allowed = must(hwloc_bitmap_alloc());
    for (unsigned i = 0; i < COUNT_OF(mask); i++)
        if (mask[i])
            hwloc_bitmap_set_ith_ulong(allowed, i, mask[i]);
    hwloc_nodeset_t nodes = read_list("node/has_cpu");
    for (int node = hwloc_bitmap_first(nodes); node < hwloc_bitmap_last(nodes);
         node = hwloc_bitmap_next(nodes, node)) {
        hwloc_cpuset_t near = read_list("node/node%d/cpulist", node);
        hwloc_bitmap_and(near, near, allowed);
        hwloc_bitmap_andnot(allowed, allowed, near);
        add_cores(cores, near, node);
        hwloc_bitmap_free(near);
    }
    /* The last node has all the rest. */
    add_cores(cores, allowed, hwloc_bitmap_last(nodes));
    hwloc_bitmap_free(nodes);
    hwloc_bitmap_free(allowed);
    return 0;
}

void cores_clear(struct cores *cores)
{
    for (size_t i = 0; i < cores->count; i++)
        hwloc_bitmap_free(cores->items[i].threads);
    free(cores->items);
    *cores = (struct cores){0};
}
