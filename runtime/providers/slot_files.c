/* PBS and LSF, which list a job's slots by host and leave it to a remote shell to get there. */
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "runtime/base/hostlist.h"
#include "runtime/base/units.h"
#include "runtime/providers/host_names.h"
#include "runtime/providers/schedulers.h"
#include "runtime/topology/request.h"

#define LONGEST_FILE (64 << 20)

/* A host's slots are mostly listed together, so the search starts at the end. */
static struct allotted_host *find_host(const struct allocation *allocation, const char *name, bool is_local)
{
    for (size_t i = allocation->host_count; i-- > 0;)
        if (is_local ? allocation->hosts[i].is_local : strcmp(allocation->hosts[i].name, name) == 0)
            return &allocation->hosts[i];
    return NULL;
}

static int add_slots(struct allocation *allocation, const char *name, int64_t slots, int64_t cores,
                     struct error *error)
{
    struct allotted_host *host = find_host(allocation, name, false);
    bool is_local = !host && host_is_this_machine(name, false);
    if (is_local)
        host = find_host(allocation, name, true);
    if (!host) {
        if (host_name_check(name, error) < 0)
            return -1;
        if (allocation->host_count == MOST_HOSTS)
            return error_set(error, "there are more than the limit of %d hosts", MOST_HOSTS);
        host = allocation_add(allocation, name);
        host->is_local = is_local;
    }
    host->slots = (int)MIN(host->slots + slots, MOST_TASKS);
    host->cores = (int)MIN(host->cores + cores, MOST_CORES);
    return 0;
}

static int finish(struct allocation *allocation, const char *variable, int result, struct error *error)
{
    if (result == 0 && allocation->host_count == 0)
        result = error_set(error, "it names no host");
    allocation->provider = PROVIDER_SHELL;
    strings_add(&allocation->shell, DEFAULT_REMOTE_SHELL);
    return result < 0 ? error_set(error, "%s: %s", variable, error->text) : 0;
}

/* The file has a line for each slot. */
static int read_file(struct allocation *allocation, const char *variable, int64_t cores_each,
                     struct error *error)
{
    struct buffer text = {0};
    struct strings names = {0};
    int result = buffer_read_plain_file(&text, scheduler_variable(variable), LONGEST_FILE, error);
    strings_split(&names, buffer_text(&text), " \t\r\n");
    for (size_t i = 0; i < names.count && result == 0; i++)
        result = add_slots(allocation, names.items[i], 1, cores_each, error);
    strings_clear(&names);
    buffer_clear(&text);
    return finish(allocation, variable, result, error);
}

int pbs_find(struct allocation *allocation, struct error *error)
{
    /* Torque lists CPUs. OpenPBS lists MPI processes, and gives the threads of each, which by default are all
     * of its chunk's CPUs; so the product may be more than the job has, but is not less. */
    const char *cpus = scheduler_variable("NCPUS");
    int64_t cores_each = 1;
    if (cpus && number_parse(cpus, 0, MOST_CORES, &cores_each, error) < 0)
        return error_set(error, "NCPUS: %s", error->text);
    return read_file(allocation, "PBS_NODEFILE", cores_each, error);
}

/* Only Torque gives the limit. The node file is written as the job starts. */
int64_t pbs_time_left_ms(void)
{
    const char *limit = scheduler_variable("PBS_WALLTIME");
    const char *path = scheduler_variable("PBS_NODEFILE");
    int64_t seconds;
    struct stat file;
    if (!limit || !path || number_parse(limit, 1, INT32_MAX, &seconds, &(struct error){0}) < 0 ||
        stat(path, &file) < 0)
        return 0;
    return scheduler_ms_until(file.st_mtime + seconds);
}

int lsf_find(struct allocation *allocation, struct error *error)
{
    const char *list = scheduler_variable("LSB_MCPU_HOSTS");
    if (!list)
        return read_file(allocation, "LSB_DJOB_HOSTFILE", 1, error);
    struct strings words = {0};
    strings_split(&words, list, " \t\n");
    int result = words.count % 2 ? error_set(error, "\"%.200s\" is not like \"a 4 b 4\"", list) : 0;
    for (size_t i = 0; i < words.count && result == 0; i += 2) {
        int64_t slots;
        result = number_parse(words.items[i + 1], 1, MOST_TASKS, &slots, error);
        if (result == 0)
            result = add_slots(allocation, words.items[i], slots, slots, error);
    }
    strings_clear(&words);
    return finish(allocation, "LSB_MCPU_HOSTS", result, error);
}
