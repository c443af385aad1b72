/* Usage: cuda_user [DEVICE_MEGABYTES PINNED_MEGABYTES PROGRAM [ARGUMENT]...]
 * Prints the UUID of each GPU that NVIDIA's driver shows. With arguments, it then holds that much of the
 * first one's memory, and of pinned memory, for as long as the program runs. Needs no CUDA toolkit. */
#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NO_DEVICE 100

static void *driver;

static void *function(const char *name)
{
    void *found = dlsym(driver, name);
    if (!found)
        exit(2);
    return found;
}

static void check(int result, const char *name)
{
    if (result == 0)
        return;
    fprintf(stderr, "%s: error %d\n", name, result);
    exit(1);
}

#define CALL(name, parameters, ...) check(((int(*) parameters)function(name))(__VA_ARGS__), name)

static void print_uuid(int device)
{
    unsigned char uuid[16];
    CALL("cuDeviceGetUuid_v2", (void *, int), uuid, device);
    printf("GPU");
    for (int i = 0; i < 16; i++)
        printf(i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%02x" : "%02x", uuid[i]);
    printf("\n");
}

static void take_memory(size_t on_device, size_t pinned)
{
    void *context, *memory;
    CALL("cuDevicePrimaryCtxRetain", (void **, int), &context, 0);
    CALL("cuCtxSetCurrent", (void *), context);
    CALL("cuMemAlloc_v2", (void **, size_t), &memory, on_device);
    CALL("cuMemsetD8_v2", (void *, unsigned char, size_t), memory, 1, on_device);
    CALL("cuMemAllocHost_v2", (void **, size_t), &memory, pinned);
    memset(memory, 1, pinned);
}

int main(int argc, char **argv)
{
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return 2;
    int count = 0;
    int result = ((int (*)(unsigned))function("cuInit"))(0);
    if (result != NO_DEVICE) {
        check(result, "cuInit");
        CALL("cuDeviceGetCount", (int *), &count);
    }
    for (int device = 0; device < count; device++)
        print_uuid(device);
    fflush(stdout);
    if (argc < 4)
        return 0;
    take_memory(strtoul(argv[1], NULL, 10) << 20, strtoul(argv[2], NULL, 10) << 20);
    pid_t child;
    int status = 0;
    return posix_spawnp(&child, argv[3], NULL, NULL, argv + 3, environ) != 0 || wait(&status) < 0 ||
           status != 0;
}
