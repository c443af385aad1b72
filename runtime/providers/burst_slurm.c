/* A burst as a Slurm batch job, whose one step has an agent on each node. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/providers/burst_kinds.h"
#include "runtime/providers/carriers.h"

/* In a file pattern, any backslash turns "%" off, and is itself dropped unless it is doubled. */
static void add_output(struct strings *argv, const char *path)
{
    struct buffer option = {0};
    char special = strchr(path, '\\') ? '\\' : '%';
    buffer_append_text(&option, "--output=");
    for (const char *next = path; *next; next++) {
        if (*next == special)
            buffer_append(&option, next, 1);
        buffer_append(&option, next, 1);
    }
    strings_adopt(argv, buffer_take(&option));
}

static void write_script(const struct burst_order *order, struct buffer *script)
{
    static const char *const not_by_node[] = {"-G", "--gpus", "--ntasks-per-gpu", "--tres-per-task", NULL};
    buffer_append_text(script, "#!/bin/sh\nsettings=" SRUN_OUTLIVE_OOM "\n");
    if (burst_has_option(order, not_by_node))
        buffer_append_text(script,
                           "[ -z \"$SLURM_GPUS_ON_NODE\" ] || settings=\"$settings " SRUN_ALL_GPUS "\"\n");
    buffer_append_text(script, "# srun would take the job's variables as options for the step.\n"
                               "for name in $(env | sed -En 's/^((SLURM|SRUN)_[A-Za-z0-9_]*)=.*/\\1/p'); do\n"
                               "    case $name= in\n    ");
    for (size_t i = 0; srun_kept_variables[i]; i++)
        buffer_printf(script, "%s%s*", i ? "|" : "", srun_kept_variables[i]);
    buffer_append_text(script, ") ;;\n    *) unset \"$name\" ;;\n    esac\ndone\nexec env $settings ");
    struct strings argv = {0};
    srun_begin(&argv);
    strings_printf(&argv, "--nodes=%d", order->nodes);
    strings_printf(&argv, "--ntasks=%d", order->nodes);
    char *program = burst_program(order);
    burst_add_join(order, program, order->ticket_file, &argv);
    free(program);
    shell_words_append(&argv, script);
    buffer_append_text(script, "\n");
    strings_clear(&argv);
}

/* The last of two options wins, so those that the request depends on follow the user's. */
static int compose(const struct burst_task *task, struct errand *errand, struct error *error)
{
    (void)error;
    static const char *const shares[] = {"-c", "--cpus-per-",     "-n", "--ntasks", "--mincpus",
                                         "-s", "--oversubscribe", NULL};
    const struct burst_order *order = task->order;
    struct strings *argv = &errand->argv;
    strings_extend(argv, (char *[]){"sbatch", "--no-kill", "--no-requeue", "--chdir=/", NULL});
    if (!burst_has_option(order, shares)) {
        strings_add(argv, "--exclusive");
        if (!burst_has_option(order, (const char *[]){"--mem=", "--mem-per-", NULL}))
            strings_add(argv, "--mem=0");
    }
    strings_extend(argv, order->settings.args.items);
    strings_printf(argv, "--job-name=%s", order->name);
    strings_printf(argv, "--nodes=%d", order->nodes);
    add_output(argv, task->log);
    write_script(order, &errand->input);
    burst_clean_environment(&errand->env);
    return 0;
}

/* A command about the request's job, on the cluster that it was sent to. */
static struct errand about_job(const struct burst_order *order, const char *program)
{
    struct errand errand = {0};
    strings_add(&errand.argv, program);
    strings_printf(&errand.argv, "--name=%s", order->name);
    strings_printf(&errand.argv, "--user=%u", (unsigned)getuid());
    const struct strings *args = &order->settings.args;
    for (size_t i = 0; i < args->count; i++) {
        const char *word = args->items[i];
        if (!starts_with(word, "-M") && !starts_with(word, "--clusters") && !starts_with(word, "--cluster="))
            continue;
        strings_add(&errand.argv, word);
        if (i + 1 < args->count && (strcmp(word, "-M") == 0 || strcmp(word, "--clusters") == 0))
            strings_add(&errand.argv, args->items[++i]);
    }
    burst_clean_environment(&errand.env);
    return errand;
}

static enum burst_result check(const struct burst_task *task, struct error *error)
{
    struct errand errand = about_job(task->order, "squeue");
    strings_extend(&errand.argv, (char *[]){"--all", "--noheader", "--format=%j", NULL});
    enum burst_result result = BURST_FAILED;
    if (errand_run(&errand, error) == 0)
        result = strstr(buffer_text(&errand.answer), task->order->name) ? BURST_OK : BURST_GONE;
    errand_clear(&errand);
    return result;
}

static int stop(const struct burst_task *task, struct error *error)
{
    struct errand errand = about_job(task->order, "scancel");
    strings_add(&errand.argv, "--quiet");
    return errand_finish(&errand, error);
}

const struct burst_kind slurm_bursts = {true, compose, check, stop};
