#include "runtime/topology/hardware.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const hwloc_obj_type_t types[LEVEL_CORE] = {HWLOC_OBJ_MACHINE, HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE,
                                                   HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L1CACHE};

/* hwloc loads its plug-ins, which takes milliseconds, unless this variable says otherwise. */
static hwloc_topology_t topology_without_plugins(bool with_devices)
{
    static const char variable[] = "HWLOC_PLUGINS_PATH";
    hwloc_topology_t topology = NULL;
    bool chosen = getenv(variable);
    setenv(variable, "", 0);
    hwloc_topology_init(&topology);
    if (!chosen)
        unsetenv(variable);
    if (with_devices)
        hwloc_topology_set_io_types_filter(must(topology), HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    return must(topology);
}

hwloc_topology_t hardware_discover(bool with_devices, struct error *error)
{
    hwloc_topology_t topology = topology_without_plugins(with_devices);
    /* That component runs on every CPU in turn, and adds nothing that placement uses. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(topology) == 0)
        return topology;
    error_format(error, "cannot read this machine's topology: %s", strerror(errno));
    hwloc_topology_destroy(topology);
    return NULL;
}

hwloc_topology_t hardware_describe(const char *file_or_text, struct error *error)
{
    hwloc_topology_t topology = topology_without_plugins(true);
    bool is_file = access(file_or_text, F_OK) == 0;
    if ((is_file ? hwloc_topology_set_xml : hwloc_topology_set_synthetic)(topology, file_or_text) == 0 &&
        hwloc_topology_load(topology) == 0)
        return topology;
    error_format(error,
                 is_file ? "%s is not an hwloc XML topology, or is too new for hwloc " HWLOC_VERSION
                           ": write one with \"lstopo FILE.xml\""
                         : "\"%s\" is neither a file nor a description like \"package:2 core:8 pu:2\"",
                 file_or_text);
    hwloc_topology_destroy(topology);
    return NULL;
}

void hardware_list_cores(hwloc_topology_t topology, struct cores *cores)
{
    int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_by_depth(topology, depth, core));)
        if (!hwloc_bitmap_iszero(core->cpuset))
            ARRAY_PUSH(cores->items, cores->count)->threads = must(hwloc_bitmap_dup(core->cpuset));
}

/* A NUMA domain is the nearest object that has memory. So memory without CPUs makes no domain, and two kinds
 * of memory beside the same CPUs make one. */
static hwloc_obj_t enclosing(hwloc_obj_t object, enum level level)
{
    while (object && !(level == LEVEL_NUMA ? object->memory_arity > 0 : object->type == types[level]))
        object = object->parent;
    return object;
}

static hwloc_obj_t first_thread(hwloc_topology_t topology, const struct core *core)
{
    return hwloc_get_pu_obj_by_os_index(topology, (unsigned)hwloc_bitmap_first(core->threads));
}

static int by_logical_order(const void *left, const void *right, void *topology)
{
    return (int)first_thread(topology, left)->logical_index -
           (int)first_thread(topology, right)->logical_index;
}

int hardware_locate_cores(hwloc_topology_t topology, struct cores *cores, struct error *error)
{
    for (size_t i = 0; i < cores->count; i++) {
        struct core *core = &cores->items[i];
        hwloc_obj_t thread = first_thread(topology, core);
        if (!thread)
            return error_set(error, "hwloc does not list CPU %d: unset HWLOC_XMLFILE and HWLOC_SYNTHETIC",
                             hwloc_bitmap_first(core->threads));
        /* Cores outside every object of a level stay usable: those of one package stand in for one. */
        for (enum level level = LEVEL_PACKAGE; level < LEVEL_CORE; level++) {
            hwloc_obj_t object = enclosing(thread, level);
            core->within[level] = object ? (int)object->gp_index : core->within[LEVEL_PACKAGE];
        }
    }
    if (cores->count > 0)
        qsort_r(cores->items, cores->count, sizeof *cores->items, by_logical_order, topology);
    return 0;
}

bool hardware_has_level(hwloc_topology_t topology, enum level level)
{
    return level < LEVEL_L3 || level > LEVEL_L1 || hwloc_get_nbobjs_by_type(topology, types[level]) != 0;
}
