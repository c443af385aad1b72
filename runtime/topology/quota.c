#include "runtime/topology/quota.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/buffer.h"
#include "runtime/keeper/cgroups.h"

#define FILE_LIMIT 65536

/* Reads up to two numbers from a file. One that is missing, or is "max", gives 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2])
{
    char *path = xasprintf("%s/%s", folder, name);
    struct buffer text = {0};
    struct error ignored;
    buffer_read_file(&text, path, FILE_LIMIT, &ignored);
    char *rest;
    numbers[0] = strtoll(buffer_text(&text), &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
    buffer_clear(&text);
    free(path);
}

static long long cores_allowed(const char *folder, bool unified)
{
    long long quota[2];
    read_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (quota[0] <= 0)
        return 0;
    long long period[2] = {quota[1]};
    if (!unified)
        read_numbers(folder, "cpu.cfs_period_us", period);
    return period[0] > 0 ? (quota[0] + period[0] - 1) / period[0] : 0;
}

/* The tightest limit, or 0, of this process's group and all above it. */
static long long least_limit(const char *controller, long long (*limit_of)(const char *folder, bool unified))
{
    bool unified = false;
    char *folder = cgroups_own_folder(controller, &unified);
    long long least = 0;
    for (; folder && strlen(folder) >= strlen(CGROUP_ROOT) + !unified; *strrchr(folder, '/') = '\0') {
        long long limit = limit_of(folder, unified);
        if (limit > 0 && (least == 0 || limit < least))
            least = limit;
    }
    free(folder);
    return least;
}

int quota_cores(void)
{
    return (int)least_limit("cpu", cores_allowed);
}

static long long bytes_allowed(const char *folder, bool unified)
{
    long long limit[2];
    read_numbers(folder, unified ? "memory.max" : "memory.limit_in_bytes", limit);
    return limit[0];
}

int64_t quota_memory_bytes(void)
{
    int64_t installed = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    int64_t limit = least_limit("memory", bytes_allowed);
    return limit > 0 && limit < installed ? limit : installed;
}
