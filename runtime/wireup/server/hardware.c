#include "runtime/wireup/server/hardware.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/wireup/server/channel.h"

#define XML_LIMIT ((size_t)256 << 20)

/* These are slow, and add only displays, OpenCL devices and the marketing names of PCI devices. */
#define NEEDLESS_PLUGINS "hwloc_gl,hwloc_opencl,hwloc_pci,hwloc_xml_libxml"

/* From `xml`, or from the system if that is NULL. Returns NULL with errno. */
static hwloc_topology_t load(const struct buffer *xml)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) < 0)
        return NULL;
    unsigned long flags =
        HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | (xml ? HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM : 0);
    if ((xml && hwloc_topology_set_xmlbuffer(topology, xml->data, (int)xml->length + 1) < 0) ||
        hwloc_topology_set_flags(topology, flags) < 0 ||
        hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT) < 0 ||
        hwloc_topology_load(topology) < 0) {
        int reason = errno;
        hwloc_topology_destroy(topology);
        errno = reason;
        return NULL;
    }
    return topology;
}

static bool load_saved(struct hardware *hardware, const char *file)
{
    struct buffer xml = {0};
    struct error error;
    hardware->topology = buffer_read_file(&xml, file, XML_LIMIT, &error) == 0 ? load(&xml) : NULL;
    if (hardware->topology)
        hardware->xml = buffer_take(&xml);
    buffer_clear(&xml);
    return hardware->topology;
}

static void discover(struct hardware *hardware)
{
    int length;
    hardware->topology = load(NULL);
    if (!hardware->topology ||
        hwloc_topology_export_xmlbuffer(hardware->topology, &hardware->xml, &length, 0) < 0)
        channel_fail("cannot describe this machine: %s", strerror(errno));
}

/* Several servers may do this at once, so the file appears whole. Without it, only time is lost. */
static void save(const char *xml, const char *file)
{
    char *draft = xasprintf("%s.XXXXXX", file);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd >= 0) {
        bool written = write_all(fd, xml, strlen(xml)) == 0;
        if (close(fd) < 0 || !written || rename(draft, file) < 0)
            unlink(draft);
    }
    free(draft);
}

void hardware_load(struct hardware *hardware, const char *file)
{
    setenv("HWLOC_PLUGINS_BLACKLIST", NEEDLESS_PLUGINS, 0);
    if (!load_saved(hardware, file)) {
        discover(hardware);
        save(hardware->xml, file);
    }
    /* Unbound tasks inherit the agent's CPUs, as this process has. */
    hardware->unbound = must(hwloc_bitmap_alloc());
    if (hwloc_get_cpubind(hardware->topology, hardware->unbound, HWLOC_CPUBIND_THREAD) < 0)
        hwloc_bitmap_copy(hardware->unbound, hwloc_topology_get_allowed_cpuset(hardware->topology));
}
