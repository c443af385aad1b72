#include "runtime/agent/command.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/agent/script.h"
#include "runtime/base/system.h"
#include "runtime/model/expand.h"
#include "runtime/providers/allocation.h"

#define THREADS_VARIABLE "OMP_NUM_THREADS"
#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

struct scope {
    struct command *command;
    const struct job_spec *job;
    bool has_presets; /* some entries were chosen before the program's own, which replace them */
};

/* What the scheduler or the login has told this agent of its node replaces what the submitter was told of its
 * own. */
static void take_local_variables(struct strings *env)
{
    static const char *const names[] = {
        "HOSTNAME",           "SLURMD_NODENAME",      "SLURM_NODEID",         "SLURM_CPUS_ON_NODE",
        "SLURM_GPUS_ON_NODE", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
        "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (getenv(names[i]))
            env_set(env, names[i], getenv(names[i]));
    if (env_get(env, "HOSTNAME"))
        env_set(env, "HOSTNAME", host_name());
}

void command_prepare_job(struct job_spec *job, bool is_away)
{
    if (is_away)
        take_local_variables(&job->env);
    /* Inside another Muster's task, this thread count was for that task, and was not the user's choice. */
    const char *threads = env_get(&job->env, THREADS_VARIABLE);
    const char *cores = env_get(&job->env, task_variable_name(VARIABLE_CORES));
    if (threads && cores && strcmp(threads, cores) == 0)
        env_unset(&job->env, THREADS_VARIABLE);
    for (enum task_variable variable = 0; variable < VARIABLE_COUNT; variable++)
        env_unset(&job->env, task_variable_name(variable));
    static const char *const occasional[] = {MARK_VARIABLE, MEMORY_VARIABLE, LEADER_ADDRESS_VARIABLE,
                                             PORT_VARIABLE, HOSTS_VARIABLE};
    for (size_t i = 0; i < COUNT_OF(occasional); i++)
        env_unset(&job->env, occasional[i]);
    if (job->params.count > 0)
        env_set_all(&job->env, &job->params);
    if (!job->direct) {
        /* Bash would set these, so a script that is run without it must find them too. */
        env_unset(&job->env, "_");
        if (!env_get(&job->env, "SHLVL"))
            env_add(&job->env, "SHLVL", "0");
        visibility_hide(&job->env);
    }
    if (*job->folder == '/')
        env_set(&job->env, "PWD", job->folder);
    wireup_prepare_environment(&job->env);
}

int command_shares(const struct attempt_facts *facts)
{
    return facts->step->is_batch && facts->order.holding.cores
               ? facts->order.layout.tasks->cores / facts->order.holding.cores
               : 1;
}

static void provide(struct strings *env, const struct attempt_facts *facts, int rank)
{
    const struct placed_task *task = &facts->order.layout.tasks[rank];
    const int64_t numbers[VARIABLE_COUNT] = {
        [VARIABLE_JOB] = facts->job_id,
        [VARIABLE_INDEX] = facts->index,
        [VARIABLE_ATTEMPT] = facts->number,
        [VARIABLE_RANK] = rank,
        [VARIABLE_SIZE] = (int64_t)facts->order.layout.size,
        [VARIABLE_LOCAL_RANK] = task->local_rank,
        [VARIABLE_LOCAL_SIZE] = facts->local_size,
        [VARIABLE_NODE_ID] = facts->node_id,
        [VARIABLE_CORES] = task->cores,
    };
    for (enum task_variable variable = 0; variable < VARIABLE_COUNT; variable++) {
        if (variable == VARIABLE_STEP)
            env_add(env, task_variable_name(variable), facts->step->name);
        else
            env_add_number(env, task_variable_name(variable), numbers[variable]);
    }
    env_add(env, MARK_VARIABLE, facts->order.world);
    if (facts->order.holding.memory_bytes > 0)
        env_add_number(env, MEMORY_VARIABLE, facts->order.holding.memory_bytes * command_shares(facts));
    if (facts->order.port) {
        env_add(env, LEADER_ADDRESS_VARIABLE, facts->order.leader_address);
        env_add_number(env, PORT_VARIABLE, facts->order.port);
    }
    if (facts->hosts)
        env_add(env, HOSTS_VARIABLE, facts->hosts);
    if (facts->step->cores > 0 && !env_get(&facts->job->env, THREADS_VARIABLE))
        env_add_number(env, THREADS_VARIABLE, task->cores);
    world_environment(facts->world, rank, &facts->job->env, env);
}

/* The GPUs of all of the node's tasks, in local-rank order. To free. */
static char *node_gpus(const struct start_order *order)
{
    struct buffer list = {0};
    for (size_t rank = 0; rank < order->layout.size; rank++) {
        const struct placed_task *task = &order->layout.tasks[rank];
        if (task->node == order->node && task->gpus)
            buffer_printf(&list, "%s%s", list.length ? "," : "", task->gpus);
    }
    return buffer_take(&list);
}

/* These replace inherited entries, which only chosen ones do. */
static void show_gpus(struct strings *chosen, const struct attempt_facts *facts, int rank)
{
    const struct layout *layout = &facts->order.layout;
    if (!layout->tasks[rank].gpus)
        return;
    char *list = facts->step->shares_gpus ? node_gpus(&facts->order) : xstrdup(layout->tasks[rank].gpus);
    visibility_show(chosen, layout->tasks[rank].gpu_naming, list);
    free(list);
}

static const char *look_up(void *context, const char *name)
{
    const struct scope *scope = context;
    const char *value = env_get(&scope->command->chosen, name);
    value = value ? value : env_get(&scope->command->provided, name);
    return value ? value : env_get(&scope->job->env, name);
}

/* Returns the text to free, or NULL. */
static char *fill_in(struct scope *scope, const char *text, struct error *error)
{
    if (scope->job->direct)
        return xstrdup(text);
    struct buffer filled = {0};
    if (expand(text, look_up, scope, &filled, error) == 0)
        return buffer_take(&filled);
    buffer_clear(&filled);
    return NULL;
}

static int fill_in_all(struct scope *scope, const struct strings *texts, struct strings *filled,
                       struct error *error)
{
    for (size_t i = 0; i < texts->count; i++) {
        char *text = fill_in(scope, texts->items[i], error);
        if (!text)
            return -1;
        strings_adopt(filled, text);
    }
    return 0;
}

static int choose_variables(struct scope *scope, const struct strings *entries, struct error *error)
{
    for (size_t i = 0; i < entries->count; i++) {
        char *entry = fill_in(scope, entries->items[i], error);
        if (!entry)
            return -1;
        if (scope->has_presets)
            env_unset(&scope->command->chosen, entry);
        strings_adopt(&scope->command->chosen, entry);
    }
    return 0;
}

static int choose_workdir(struct scope *scope, const char *wanted, struct error *error)
{
    struct command *command = scope->command;
    if (!wanted) {
        command->workdir = xstrdup(scope->job->folder);
        return 0;
    }
    char *relative = fill_in(scope, wanted, error);
    if (!relative)
        return -1;
    char *path = path_join(scope->job->folder, relative);
    if (scope->job->direct || make_folders(path) == 0)
        command->workdir = realpath(path, NULL);
    if (command->workdir)
        env_set(&command->chosen, "PWD", command->workdir);
    else
        error_format(error, "cannot use the folder %s: %s", path, strerror(errno));
    free(path);
    free(relative);
    return command->workdir ? 0 : -1;
}

static char **merge_environment(const struct command *command, const struct strings *inherited)
{
    const struct strings *chosen = &command->chosen;
    char **env = xcalloc(inherited->count + command->provided.count + chosen->count + 2, sizeof *env);
    char **end = env_borrow_others(&command->provided, chosen, env_borrow_others(inherited, chosen, env));
    for (size_t i = 0; i < chosen->count; i++)
        end[i] = chosen->items[i];
    return env;
}

/* `what` gives the script or the arguments. */
static int build(struct command *command, const struct attempt_facts *facts, int rank,
                 const struct program_spec *what, struct error *error)
{
    const struct program_spec *program = &facts->step->programs[facts->order.layout.tasks[rank].program];
    strings_extend(&command->chosen, facts->order.variables.items);
    show_gpus(&command->chosen, facts, rank);
    struct scope scope = {command, facts->job, command->chosen.count > 0};
    provide(&command->provided, facts, rank);
    if (choose_variables(&scope, &program->env, error) < 0 ||
        choose_workdir(&scope, program->workdir, error) < 0 ||
        fill_in_all(&scope, &what->argv, &command->argv, error) < 0)
        return -1;
    command->env = merge_environment(command, &facts->job->env);
    const char *path = look_up(&scope, "PATH");
    command->path = path ? path : DEFAULT_PATH;
    if (what->script && facts->step->shell.count == 0 &&
        script_plain_argv(what->script, command->env, &command->argv))
        command->unshelled = what->script;
    else if (what->script)
        script_shell_argv(what->script, facts->step, &command->argv);
    return 0;
}

int command_build(struct command *command, const struct attempt_facts *facts, int rank, struct error *error)
{
    return build(command, facts, rank, &facts->step->programs[facts->order.layout.tasks[rank].program],
                 error);
}

int command_build_aside(struct command *command, const struct attempt_facts *facts,
                        const struct program_spec *what, struct error *error)
{
    return build(command, facts, 0, what, error);
}

char *command_path(struct command *command, const struct attempt_facts *facts, const char *path,
                   struct error *error)
{
    char *filled = fill_in(&(struct scope){command, facts->job}, path, error);
    char *joined = filled ? path_join(command->workdir, filled) : NULL;
    free(filled);
    return joined;
}

void command_clear(struct command *command)
{
    strings_clear(&command->argv);
    strings_clear(&command->chosen);
    strings_clear(&command->provided);
    free(command->workdir);
    free(command->env);
}
