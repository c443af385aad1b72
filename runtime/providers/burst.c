#include "runtime/providers/burst.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/hostlist.h"
#include "runtime/base/system.h"
#include "runtime/providers/burst_kinds.h"

#define START_MS 120000
#define HIDDEN_TICKET "(hidden)"

static const struct burst_kind *const kinds[BURST_PROVIDER_COUNT] = {
    [BURST_SLURM] = &slurm_bursts,
    [BURST_FLUX] = &flux_bursts,
    [BURST_KUBERNETES] = &kubernetes_bursts,
    [BURST_COMMAND] = &command_bursts,
};

char *burst_program(const struct burst_order *order)
{
    return order->settings.program ? xstrdup(order->settings.program) : sibling_program("muster");
}

void burst_add_join(const struct burst_order *order, const char *program, const char *ticket_file,
                    struct strings *argv)
{
    strings_add(argv, program);
    strings_extend(argv, (char *[]){"join", "--ticket", NULL});
    strings_add(argv, ticket_file);
    strings_add(argv, "--offset");
    strings_printf(argv, "%" PRId64, order->offset);
    strings_extend(argv, (char *[]){"--group", order->settings.name, NULL});
    strings_extend(argv, order->settings.join_args.items);
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

bool burst_has_option(const struct burst_order *order, const char *const *prefixes)
{
    for (size_t i = 0; i < order->settings.args.count; i++)
        if (starts_with_any(order->settings.args.items[i], prefixes))
            return true;
    return false;
}

static bool is_of_enclosing_job(const char *entry)
{
    static const char *const kept[] = {"SLURM_CONF", "SLURM_JWT=", "SLURM_SACK_", NULL};
    static const char *const dropped[] = {"SLURM",
                                          "SBATCH_",
                                          "SRUN_",
                                          "SQUEUE_",
                                          "SCANCEL_",
                                          "FLUX_JOB_",
                                          "FLUX_TASK_",
                                          "FLUX_KVS_NAMESPACE=",
                                          "PBS_",
                                          "LSB_",
                                          "LSF_PM_",
                                          "JOB_COMPLETION_INDEX=",
                                          "MUSTER_",
                                          "PMI_",
                                          "CUDA_VISIBLE_DEVICES=",
                                          "ROCR_VISIBLE_DEVICES=",
                                          "HIP_VISIBLE_DEVICES=",
                                          "ZE_AFFINITY_MASK=",
                                          "GPU_DEVICE_ORDINAL=",
                                          NULL};
    return starts_with_any(entry, dropped) && !starts_with_any(entry, kept);
}

void burst_clean_environment(struct strings *env)
{
    strings_extend(env, environ);
    env_remove_if(env, is_of_enclosing_job);
}

/* A new file, so that it cannot have an old one's mode or be a link. */
static int write_private(const char *path, const char *text, struct error *error)
{
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool failed = fd < 0 || write_all(fd, text, strlen(text)) < 0;
    if ((fd >= 0 && close(fd) < 0) || failed)
        return error_set(error, "cannot write %s: %s", path, strerror(errno));
    return 0;
}

static int start(const struct burst_kind *kind, const struct burst_task *task, struct error *error)
{
    if (kind->uses_files && (write_private(task->order->ticket_file, task->ticket, error) < 0 ||
                             write_private(task->log, "", error) < 0))
        return -1;
    struct errand errand = {.patience_ms = START_MS};
    if (kind->compose(task, &errand, error) == 0)
        return errand_finish(&errand, error);
    errand_clear(&errand);
    return -1;
}

static enum burst_result check(const struct burst_kind *kind, const struct burst_task *task,
                               struct error *error)
{
    error_format(error, "%s is neither queued nor running", task->order->name);
    enum burst_result result = kind->check(task, error);
    struct buffer said = {0};
    if (result == BURST_GONE && kind->uses_files)
        errand_log_tail(task->log, &said);
    if (said.length)
        error_format(error, "%s; its last output was: %s", error->text, said.data);
    buffer_clear(&said);
    return result;
}

/* The ticket goes even if the provider cannot be reached, so that a request that starts later cannot join. */
static int stop(const struct burst_kind *kind, const struct burst_task *task, struct error *error)
{
    int result = kind->stop(task, error);
    if (kind->uses_files) {
        unlink(task->order->ticket_file);
        unlink(task->log);
    }
    return result;
}

static struct burst_task task_of(const struct burst_order *order, const char *ticket)
{
    return (struct burst_task){order, ticket,
                               xasprintf("%s.log", order->ticket_file ? order->ticket_file : "")};
}

enum burst_result burst_perform(enum burst_verb verb, const struct burst_order *order, struct error *error)
{
    /* If it is ignored, commands leave no exit status. */
    signal(SIGCHLD, SIG_DFL);
    if (order->settings.provider == BURST_SSH) {
        if (verb == BURST_CHECK)
            return BURST_UNKNOWN;
        return verb == BURST_START && ssh_burst_start(order, error) < 0 ? BURST_FAILED : BURST_OK;
    }
    const struct burst_kind *kind = kinds[order->settings.provider];
    struct burst_task task = task_of(order, order->ticket);
    enum burst_result result;
    if (verb == BURST_CHECK)
        result = check(kind, &task, error);
    else
        result = (verb == BURST_START ? start : stop)(kind, &task, error) < 0 ? BURST_FAILED : BURST_OK;
    free(task.log);
    return result;
}

int burst_describe(const struct burst_order *order, struct buffer *out, struct error *error)
{
    if (order->settings.provider == BURST_SSH)
        return ssh_burst_describe(order, out, error);
    struct burst_task task = task_of(order, HIDDEN_TICKET);
    struct errand errand = {0};
    int result = kinds[order->settings.provider]->compose(&task, &errand, error);
    if (result == 0)
        errand_describe(&errand, out);
    errand_clear(&errand);
    free(task.log);
    return result;
}

void burst_order_transfer(struct wire *wire, struct burst_order *order)
{
    burst_settings_transfer(wire, &order->settings);
    wire_text(wire, &order->name);
    wire_check(wire, order->name);
    wire_int64(wire, &order->offset);
    WIRE_BOUNDED(wire, order->nodes, MOST_HOSTS + 1);
    wire_int(wire, &order->first_host);
    wire_text(wire, &order->ticket);
    wire_text(wire, &order->ticket_file);
    wire_buffer(wire, &order->orders);
}

void burst_order_clear(struct burst_order *order)
{
    burst_settings_clear(&order->settings);
    free(order->name);
    free(order->ticket);
    free(order->ticket_file);
    buffer_clear(&order->orders);
    *order = (struct burst_order){0};
}
