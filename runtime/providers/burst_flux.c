/* A burst as a Flux job, with one task on each node. */
#include <stdlib.h>

#include "runtime/providers/burst_kinds.h"
#include "runtime/providers/schedulers.h"

/* In "flux batch" or "flux alloc", FLUX_URI names the allocation's own instance, whose nodes are not new
 * ones. An instance with no parent stands for it. */
static void begin(struct errand *errand, const char *command)
{
    strings_add(&errand->argv, "flux");
    if (!scheduler_variable("FLUX_JOB_ID"))
        strings_add(&errand->argv, "--parent");
    strings_add(&errand->argv, command);
    burst_clean_environment(&errand->env);
}

static int compose(const struct burst_task *task, struct errand *errand, struct error *error)
{
    (void)error;
    const struct burst_order *order = task->order;
    struct strings *argv = &errand->argv;
    begin(errand, "submit");
    strings_extend(
        argv, (char *[]){"--cwd=/", "--label-io", "--setopt=exit-timeout=none", "--setopt=pmi=off", NULL});
    if (!burst_has_option(order, (const char *[]){"-c", "--cores-per-task", NULL}))
        strings_add(argv, "--exclusive");
    strings_extend(argv, order->settings.args.items);
    strings_printf(argv, "--job-name=%s", order->name);
    strings_printf(argv, "--nodes=%d", order->nodes);
    strings_printf(argv, "--ntasks=%d", order->nodes);
    strings_printf(argv, "--output=%s", task->log);
    char *program = burst_program(order);
    burst_add_join(order, program, order->ticket_file, argv);
    free(program);
    return 0;
}

/* Adds this user's active jobs of the request's name. */
static int list_jobs(const struct burst_order *order, struct strings *ids, struct error *error)
{
    struct errand errand = {0};
    begin(&errand, "jobs");
    strings_extend(&errand.argv, (char *[]){"--no-header", "--filter=active", "--format={id.dec}", NULL});
    strings_printf(&errand.argv, "--name=%s", order->name);
    int status = errand_run(&errand, error);
    strings_split(ids, buffer_text(&errand.answer), " \n");
    errand_clear(&errand);
    return status == 0 ? 0 : -1;
}

static enum burst_result check(const struct burst_task *task, struct error *error)
{
    struct strings ids = {0};
    enum burst_result result = list_jobs(task->order, &ids, error) < 0 ? BURST_FAILED
                               : ids.count                             ? BURST_OK
                                                                       : BURST_GONE;
    strings_clear(&ids);
    return result;
}

static int stop(const struct burst_task *task, struct error *error)
{
    struct strings ids = {0};
    int result = list_jobs(task->order, &ids, error);
    if (result == 0 && ids.count) {
        struct errand errand = {0};
        begin(&errand, "cancel");
        strings_extend(&errand.argv, ids.items);
        /* Flux refuses to cancel a job that has ended meanwhile. */
        if (errand_finish(&errand, error) < 0 && check(task, &(struct error){0}) != BURST_GONE)
            result = -1;
    }
    strings_clear(&ids);
    return result;
}

const struct burst_kind flux_bursts = {true, compose, check, stop};
