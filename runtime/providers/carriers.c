#include "runtime/providers/carriers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "runtime/providers/schedulers.h"

/* Backslashes mean the same to sh and csh, where quotes do not. A plain path is left as it is, for remote
 * shells that run no shell. To free. */
static char *quote(const char *word)
{
    struct buffer quoted = {0};
    for (const unsigned char *next = (const unsigned char *)word; *next; next++) {
        if (*next == '\n')
            buffer_append_text(&quoted, "'\n'");
        else
            buffer_printf(&quoted, isalnum(*next) || *next > 127 || strchr("/._-+,:@", *next) ? "%c" : "\\%c",
                          *next);
    }
    return buffer_take(&quoted);
}

static void list_shells(struct carriers *carriers, const struct allocation *allocation, const char *program)
{
    env_set(&carriers->env, "SSH_ASKPASS_REQUIRE", "never");
    for (size_t i = 0; i < allocation->host_count; i++) {
        const struct allotted_host *host = &allocation->hosts[i];
        if (host->is_local)
            continue;
        struct carrier *carrier = ARRAY_PUSH(carriers->items, carriers->count);
        struct strings *argv = &carrier->argv;
        idset_add(&carrier->hosts, (int64_t)i);
        strings_extend(argv, allocation->shell.items);
        if (argv->count == 0)
            strings_add(argv, DEFAULT_REMOTE_SHELL);
        /* A terminal would echo the orders and change their bytes. */
        if (strcmp(basename(argv->items[0]), "ssh") == 0)
            strings_extend(argv, (char *[]){"-T", "-x", "-oBatchMode=yes", NULL});
        strings_printf(argv, "%s%s%s", host->user ? host->user : "", host->user ? "@" : "", host->name);
        strings_adopt(argv, quote(program));
        strings_add(argv, "node");
        strings_printf(argv, "%zu", i);
    }
}

/* Neither launcher numbers its tasks in the allocation's order, nor tells at once that one has ended. So a
 * script finds the `own` that `opening` sets among the hosts' keys, which the caller appends, and stays to
 * see the agent end. */
static void add_script(struct carrier *carrier, const char *opening, const char *program)
{
    carrier->is_shared = true;
    strings_extend(&carrier->argv, (char *[]){"/bin/sh", "-c", NULL});
    strings_printf(&carrier->argv,
                   "%s; i=0; trap : HUP INT TERM; for key do if [ \"$key\" = \"$own\" ]; then "
                   "echo \"" BEGAN_PREFIX "$i\"; \"$0\" node $i 2>&1; echo \"" ENDED_PREFIX "$?\"; exit; "
                   "fi; i=$((i + 1)); done; echo \"$own is not among the hosts\" >&2; exit 1",
                   opening);
    strings_add(&carrier->argv, program);
}

const char *const srun_kept_variables[] = {"SLURM_CONF",
                                           "SLURM_JOB_ID",
                                           "SLURM_HET_SIZE=",
                                           "SLURM_JWT=",
                                           "SLURM_SACK_",
                                           "SLURM_CLUSTER_NAME=",
                                           "SLURM_NETWORK",
                                           "SLURM_SPANK_",
                                           "SLURM_STEPMGR=",
                                           "SLURM_WORKING_CLUSTER=",
                                           NULL};

static bool would_steer_srun(const char *entry)
{
    for (size_t i = 0; srun_kept_variables[i]; i++)
        if (starts_with(entry, srun_kept_variables[i]))
            return false;
    return starts_with(entry, "SLURM_") || starts_with(entry, "SRUN_");
}

/* Slurm sends the environment in clear, so an agent gets only what it and muster-pmix need. To free. */
static char *export_option(const struct strings *env)
{
    static const char *const needed[] = {
        "PATH=",     "LD_LIBRARY_PATH=", "TMPDIR=",       "HOME=",         "HWLOC_",
        "PMIX_MCA_", "OPENSSL_",         "ASAN_OPTIONS=", "UBSAN_OPTIONS="};
    struct buffer option = {0};
    for (size_t i = 0; i < env->count; i++)
        for (size_t n = 0; n < COUNT_OF(needed); n++)
            if (starts_with(env->items[i], needed[n]))
                buffer_printf(&option, "%s%.*s",
                              option.length ? "," : "--export=", (int)strcspn(env->items[i], "=,"),
                              env->items[i]);
    return option.length ? buffer_take(&option) : xstrdup("--export=NONE");
}

/* A step that asks for no particular CPUs, and for no memory, gets all that the job has. */
void srun_begin(struct strings *argv)
{
    strings_extend(argv, (char *[]){"srun", "--job-name=muster", "--kill-on-bad-exit=0", "--no-kill",
                                    "--wait=0", "--mpi=none", "--cpu-bind=none", "--overlap", "--mem=0",
                                    "--chdir=/", "--label", "--ntasks-per-node=1", NULL});
}

static void add_srun(struct carriers *carriers, const struct allocation *allocation, int component,
                     const char *program)
{
    struct carrier carrier = {0};
    struct strings names = {0};
    for (size_t i = 0; i < allocation->host_count; i++) {
        if (allocation->hosts[i].part == component) {
            idset_add(&carrier.hosts, (int64_t)i);
            strings_add(&names, allocation->hosts[i].name);
        }
    }
    if (names.count == 0)
        return;
    if (slurm_gpus_are_not_by_node(component)) {
        strings_extend(&carrier.env, carriers->env.items);
        strings_add(&carrier.env, SRUN_ALL_GPUS);
    }
    struct strings *argv = &carrier.argv;
    srun_begin(argv);
    strings_add(argv, "--input=all");
    strings_adopt(argv, export_option(&carriers->env));
    if (component > 0)
        strings_printf(argv, "--het-group=%d", component);
    strings_printf(argv, "--nodes=%zu", names.count);
    strings_printf(argv, "--ntasks=%zu", names.count);
    strings_add(argv, "--nodelist");
    strings_adopt(argv, strings_join(&names, ","));
    strings_clear(&names);
    add_script(&carrier, "own=$SLURMD_NODENAME", program);
    /* Two components may share a node. */
    for (size_t i = 0; i < allocation->host_count; i++)
        strings_add(argv, allocation->hosts[i].part == component ? allocation->hosts[i].name : "-");
    *ARRAY_PUSH(carriers->items, carriers->count) = carrier;
}

static void list_sruns(struct carriers *carriers, const struct allocation *allocation, const char *program)
{
    env_remove_if(&carriers->env, would_steer_srun);
    strings_add(&carriers->env, SRUN_OUTLIVE_OOM);
    int last = 0;
    for (size_t i = 0; i < allocation->host_count; i++)
        last = MAX(last, allocation->hosts[i].part);
    for (int component = 0; component <= last; component++)
        add_srun(carriers, allocation, component, program);
}

/* Unlike a job, what "flux exec" starts has its broker's CPUs and no PMI, leaves the resources free for the
 * tasks' own "flux run", and gets a stdin that is not recorded in the instance's store. */
static void list_flux(struct carriers *carriers, const struct allocation *allocation, const char *program)
{
    struct carrier *carrier = ARRAY_PUSH(carriers->items, carriers->count);
    struct idset ranks = {0};
    for (size_t i = 0; i < allocation->host_count; i++) {
        idset_add(&carrier->hosts, (int64_t)i);
        idset_add(&ranks, allocation->hosts[i].part);
    }
    struct buffer list = {0};
    for (int64_t rank = -1; (rank = idset_next(&ranks, rank)) >= 0;)
        buffer_printf(&list, "%s%d", list.length ? "," : "", (int)rank);
    idset_clear(&ranks);
    strings_extend(&carrier->argv, (char *[]){"flux", "exec", "--label-io", "--dir=/", "--rank", NULL});
    strings_adopt(&carrier->argv, buffer_take(&list));
    /* The environment is this machine's, but the GPUs are those that each broker, the parent, was given. */
    add_script(
        carrier,
        "own=$(flux getattr rank </dev/null); "
        "gpus=$(tr '\\0' '\\n' </proc/$PPID/environ | grep ^CUDA_VISIBLE_DEVICES=) && export \"$gpus\"",
        program);
    for (size_t i = 0; i < allocation->host_count; i++)
        strings_printf(&carrier->argv, "%d", allocation->hosts[i].part);
}

void carriers_list(struct carriers *carriers, const struct allocation *allocation, const char *program)
{
    strings_extend(&carriers->env, environ);
    if (allocation->provider == PROVIDER_SHELL)
        list_shells(carriers, allocation, program);
    else if (allocation->provider == PROVIDER_SLURM)
        list_sruns(carriers, allocation, program);
    else if (allocation->provider == PROVIDER_FLUX)
        list_flux(carriers, allocation, program);
}

void carriers_clear(struct carriers *carriers)
{
    for (size_t i = 0; i < carriers->count; i++) {
        strings_clear(&carriers->items[i].argv);
        strings_clear(&carriers->items[i].env);
        idset_clear(&carriers->items[i].hosts);
    }
    free(carriers->items);
    strings_clear(&carriers->env);
}
