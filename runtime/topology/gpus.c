/* GPUs are found as PCI devices. That needs none of hwloc's plug-ins, and counts each GPU once, however many
 * runtimes list it. */
#include "runtime/topology/gpus.h"

#include <ctype.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/buffer.h"
#include "runtime/topology/cpuset.h"

#define CLASS_VGA 0x0300
#define BASE_CLASS_DISPLAY 0x03
#define BASE_CLASS_ACCELERATOR 0x12
#define FILE_LIMIT 65536
#define NVIDIA_FOLDER "/proc/driver/nvidia/gpus/"
#define RENDER_FOLDER "/dev/dri/"

static const unsigned short vendor_ids[VENDOR_COUNT] = {0x10de, 0x1002, 0x8086};

static bool can_compute(hwloc_obj_t device)
{
    for (hwloc_obj_t child = device->io_first_child; child; child = child->next_sibling)
        if (child->type == HWLOC_OBJ_OS_DEVICE && child->name &&
            (child->attr->osdev.type == HWLOC_OBJ_OSDEV_COPROC || starts_with(child->name, "rsmi") ||
             starts_with(child->name, "renderD")))
            return true;
    return false;
}

/* A server's console adapter is a VGA device too, and Intel's integrated graphics sit on bus 0. */
static bool is_gpu(hwloc_obj_t device, enum vendor vendor)
{
    const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
    if (pci->vendor_id != vendor_ids[vendor] || (vendor == VENDOR_INTEL && pci->bus == 0))
        return false;
    if (pci->class_id == CLASS_VGA)
        return vendor == VENDOR_NVIDIA || can_compute(device);
    int base_class = pci->class_id >> 8;
    return base_class == BASE_CLASS_DISPLAY || (vendor == VENDOR_AMD && base_class == BASE_CLASS_ACCELERATOR);
}

static char *listed_uuid(hwloc_obj_t device)
{
    for (hwloc_obj_t child = device->io_first_child; child; child = child->next_sibling) {
        const char *nvidia = hwloc_obj_get_info_by_name(child, "NVIDIAUUID");
        const char *amd = hwloc_obj_get_info_by_name(child, "AMDUUID");
        if (nvidia || amd)
            return nvidia ? xstrdup(nvidia) : xasprintf("GPU-%s", amd);
    }
    return NULL;
}

/* The word after `label`, to free, or NULL. */
static char *word_after(const char *text, const char *label)
{
    const char *word = strstr(text, label);
    if (!word)
        return NULL;
    word += strlen(label);
    word += strspn(word, " \t");
    return xstrndup(word, strcspn(word, " \t\n"));
}

static bool may_open(const char *prefix, const char *name)
{
    char *path = xasprintf("%s%s", prefix, name);
    bool allowed = access(path, R_OK | W_OK) == 0;
    free(path);
    return allowed;
}

static bool may_use_nvidia(const char *address, char **uuid)
{
    char *path = xasprintf(NVIDIA_FOLDER "%s/information", address);
    struct buffer text = {0};
    struct error ignored;
    buffer_read_file(&text, path, FILE_LIMIT, &ignored);
    char *minor = word_after(buffer_text(&text), "Device Minor:");
    bool usable = minor && may_open("/dev/nvidia", minor);
    if (usable)
        *uuid = word_after(buffer_text(&text), "GPU UUID:");
    free(minor);
    buffer_clear(&text);
    free(path);
    return usable;
}

static bool may_render(const char *address)
{
    char *pattern = xasprintf("/sys/bus/pci/devices/%s/drm/renderD*", address);
    glob_t found = {0};
    bool usable = glob(pattern, 0, NULL, &found) == 0 && may_open(RENDER_FOLDER, basename(found.gl_pathv[0]));
    globfree(&found);
    free(pattern);
    return usable;
}

bool gpus_may_exist(void)
{
    return access(NVIDIA_FOLDER, F_OK) == 0 || access(RENDER_FOLDER, F_OK) == 0;
}

struct address {
    char text[24];
};

static struct address address_of(hwloc_obj_t device)
{
    const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
    struct address address;
    snprintf(address.text, sizeof address.text, "%04x:%02x:%02x.%x", pci->domain, pci->bus, pci->dev,
             pci->func);
    return address;
}

static int by_address(const void *left, const void *right)
{
    return strcmp(address_of(*(const hwloc_obj_t *)left).text, address_of(*(const hwloc_obj_t *)right).text);
}

static void add_device(struct gpus *gpus, hwloc_topology_t topology, hwloc_obj_t device, bool is_this_machine)
{
    struct address address = address_of(device);
    char *uuid = is_this_machine ? NULL : listed_uuid(device);
    if (is_this_machine && !(gpus->naming.vendor == VENDOR_NVIDIA ? may_use_nvidia(address.text, &uuid)
                                                                  : may_render(address.text)))
        return;
    hwloc_cpuset_t near = must(hwloc_bitmap_dup(hwloc_get_non_io_ancestor_obj(topology, device)->cpuset));
    struct gpu gpu = {xasprintf("%zu", gpus->count), uuid, near};
    *ARRAY_PUSH(gpus->items, gpus->count) = gpu;
}

static void add_devices(struct gpus *gpus, hwloc_topology_t topology, bool is_this_machine)
{
    hwloc_obj_t *devices = NULL;
    size_t count = 0;
    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(topology, device));)
        if (is_gpu(device, gpus->naming.vendor))
            *ARRAY_PUSH(devices, count) = device;
    if (count > 0)
        qsort(devices, count, sizeof(hwloc_obj_t), by_address);
    for (size_t i = 0; i < count; i++)
        add_device(gpus, topology, devices[i], is_this_machine);
    free(devices);
}

/* An entry is a position, which for Intel may go on to name a tile, or the start of a UUID. */
static const struct gpu *look_up(const struct gpus *gpus, const char *entry)
{
    for (size_t i = 0; gpus->items && i < gpus->count; i++) {
        const struct gpu *gpu = &gpus->items[i];
        if (isdigit((unsigned char)*entry) ? strtoul(entry, NULL, 10) == i
                                           : gpu->uuid && starts_with(gpu->uuid, entry))
            return gpu;
    }
    return NULL;
}

static bool is_repeat(const struct gpus *kept, const struct gpu *gpu)
{
    for (size_t i = 0; i < kept->count; i++) {
        const struct gpu *other = &kept->items[i];
        if (strcmp(other->name, gpu->name) == 0 ||
            (gpu->uuid && other->uuid && strcmp(other->uuid, gpu->uuid) == 0))
            return true;
    }
    return false;
}

static void keep(struct gpus *kept, struct gpu gpu)
{
    if (!is_repeat(kept, &gpu))
        *ARRAY_PUSH(kept->items, kept->count) =
            (struct gpu){xstrdup(gpu.name), gpu.uuid ? xstrdup(gpu.uuid) : NULL,
                         gpu.near ? must(hwloc_bitmap_dup(gpu.near)) : NULL};
}

/* A list ends at its first invalid entry, as it does for CUDA. What cannot be checked is believed: a UUID, or
 * a number where no GPU was found, as under a hypervisor that hides the PCI bus. */
static bool is_believable(const struct gpus *found, const char *entry)
{
    if (starts_with(entry, "GPU-") || starts_with(entry, "MIG-"))
        return true;
    return found->count == 0 && isdigit((unsigned char)*entry) && strcmp(entry, VISIBILITY_NO_INTEL_GPU) != 0;
}

/* `renames` if the list's own entries are what a task must be given. */
static void narrow(struct gpus *gpus, const char *list, bool renames)
{
    struct gpus kept = {.naming = {gpus->naming.vendor}};
    struct strings entries = {0};
    strings_split(&entries, list, ", ");
    for (size_t i = 0; i < entries.count; i++) {
        const struct gpu *known = look_up(gpus, entries.items[i]);
        if (!known && !is_believable(gpus, entries.items[i]))
            break;
        struct gpu gpu = known ? *known : (struct gpu){0};
        gpu.name = known && !renames ? known->name : entries.items[i];
        keep(&kept, gpu);
    }
    strings_clear(&entries);
    gpus_clear(gpus);
    *gpus = kept;
}

static void apply_inherited(struct gpus *gpus, const struct strings *env)
{
    enum vendor vendor = gpus->naming.vendor;
    const char *list = env_get(env, visibility_variable(vendor));
    if (list && (*list || vendor != VENDOR_INTEL))
        narrow(gpus, list, true);
    if (vendor == VENDOR_AMD && env_get(env, HIP_VARIABLE) && (gpus->count > 0 || !list))
        narrow(gpus, env_get(env, HIP_VARIABLE), false);
}

void gpus_find(struct gpus *gpus, hwloc_topology_t topology, bool is_this_machine, const struct strings *env)
{
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT && gpus->count == 0; vendor++) {
        gpus->naming = (struct gpu_naming){vendor, .by_bus = true};
        add_devices(gpus, topology, is_this_machine);
    }
    if (gpus->count > 0) {
        apply_inherited(gpus, env);
        return;
    }
    for (enum vendor vendor = 0; vendor < VENDOR_COUNT && gpus->count == 0; vendor++) {
        gpus->naming.vendor = vendor;
        apply_inherited(gpus, env);
    }
}

void gpus_transfer(struct wire *wire, struct gpus *gpus)
{
    gpu_naming_transfer(wire, &gpus->naming);
    WIRE_ARRAY(wire, gpus->items, gpus->count);
    for (size_t i = 0; i < gpus->count; i++) {
        wire_text(wire, &gpus->items[i].name);
        wire_text(wire, &gpus->items[i].uuid);
        cpuset_transfer(wire, &gpus->items[i].near);
        wire_check(wire, gpus->items[i].name);
    }
}

void gpus_clear(struct gpus *gpus)
{
    for (size_t i = 0; gpus->items && i < gpus->count; i++) {
        free(gpus->items[i].name);
        free(gpus->items[i].uuid);
        hwloc_bitmap_free(gpus->items[i].near);
    }
    free(gpus->items);
    *gpus = (struct gpus){0};
}
