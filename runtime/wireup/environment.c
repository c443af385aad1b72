/* The variables that lead a task's MPI library to its world. docs/wireup.md lists them for users. */
#include "runtime/wireup/environment.h"

#include <stdio.h>
#include <string.h>

#include "runtime/wireup/listener.h"
#include "runtime/wireup/pmi_server.h"
#include "runtime/wireup/protocol.h"
#include "runtime/wireup/world.h"

/* What launchers, Muster among them, tell one task about its own world. Each is the start of an entry. */
static const char *const inherited_prefixes[] = {
    "HYDI_CONTROL_FD=",
    "MPIR_CVAR_CH3_INTERFACE_HOSTNAME=",
    "MPI_LOCALNRANKS=",
    "MPI_LOCALRANKID=",
    "OMPI_APP_CTX_NUM_PROCS=",
    "OMPI_ARGV=",
    "OMPI_COMMAND=",
    "OMPI_COMM_WORLD_",
    "OMPI_FILE_LOCATION=",
    "OMPI_FIRST_RANKS=",
    "OMPI_MCA_ess=",
    "OMPI_MCA_ess_base_",
    "OMPI_MCA_initial_wdir=",
    "OMPI_MCA_mpi_oversubscribe=",
    "OMPI_MCA_num_procs=",
    "OMPI_MCA_orte_app_num=",
    "OMPI_MCA_orte_bound_at_launch=",
    "OMPI_MCA_orte_ess_",
    "OMPI_MCA_orte_externally_bound=",
    "OMPI_MCA_orte_hnp_uri=",
    "OMPI_MCA_orte_jobfam_session_dir=",
    "OMPI_MCA_orte_launch=",
    "OMPI_MCA_orte_local_daemon_uri=",
    "OMPI_MCA_orte_num_nodes=",
    "OMPI_MCA_orte_precondition_transports=",
    "OMPI_MCA_orte_top_session_dir=",
    "OMPI_NUM_APP_CTX=",
    "OMPI_PARENT_PORT=",
    "OMPI_UNIVERSE_SIZE=",
    "OMPI_WORLD_",
    "OPAL_USER_PARAMS_GIVEN=",
    "ORTE_SCHIZO_DETECTION=",
    "PMIX_BFROP_BUFFER_TYPE=",
    "PMIX_DSTORE_",
    "PMIX_GDS_MODULE=",
    "PMIX_HOSTNAME=",
    "PMIX_ID=",
    "PMIX_KEEPALIVE_PIPE=",
    "PMIX_LAUNCHER_",
    "PMIX_NAMESPACE=",
    "PMIX_PARAM_FILE_PASSED=",
    "PMIX_PTL_MODULE=",
    "PMIX_RANK=",
    "PMIX_SECURITY_MODE=",
    "PMIX_SERVER_",
    "PMIX_SYSTEM_TMPDIR=",
    "PMIX_VERSION=",
    "PMI_FD=",
    "PMI_HOSTNAME=",
    "PMI_ID=",
    "PMI_JOBID=",
    "PMI_PORT=",
    "PMI_RANK=",
    "PMI_SIZE=",
    "PMI_SPAWNED=",
    "PMI_SUBVERSION=",
    "PMI_VERSION=",
    "PRTE_LAUNCHED=",
};

/* Where Open MPI keeps shared memory. Killed ranks leave it behind, so it belongs in the world's folder. */
static const char *const memory_settings[] = {
    "OMPI_MCA_btl_sm_backing_directory",
    "OMPI_MCA_btl_vader_backing_directory",
    "OMPI_MCA_osc_rdma_backing_directory",
    "OMPI_MCA_osc_sm_backing_directory",
};

/* One for each generation of the PMIx client. */
static const char *const uri_names[] = {
    "PMIX_SERVER_URI41", "PMIX_SERVER_URI4", "PMIX_SERVER_URI3", "PMIX_SERVER_URI21", "PMIX_SERVER_URI2",
};

/* Tells an outer Muster's folder from one that the user chose. */
static bool is_outer_memory(const char *entry)
{
    for (size_t i = 0; i < COUNT_OF(memory_settings); i++)
        if (starts_with(entry, memory_settings[i]))
            return strstr(entry, "/muster-") && strstr(entry, "/world-");
    return false;
}

bool environment_is_wireup(const char *entry)
{
    for (size_t i = 0; i < COUNT_OF(inherited_prefixes); i++)
        if (*entry == *inherited_prefixes[i] && starts_with(entry, inherited_prefixes[i]))
            return true;
    return is_outer_memory(entry);
}

static void add_default(struct strings *env, const struct strings *chosen, const char *name,
                        const char *value)
{
    if (!env_get(chosen, name))
        env_add(env, name, value);
}

void wireup_prepare_environment(struct strings *env)
{
    env_remove_if(env, environment_is_wireup);
    env_add(env, "PMIX_SECURITY_MODE", SERVER_SECURITY);
    env_add(env, "PMIX_GDS_MODULE", SERVER_STORAGE);
    env_add(env, "PMIX_BFROP_BUFFER_TYPE", SERVER_BUFFER_TYPE);
    /* The oldest server that Muster builds with. Clients ask only whether it is older than 4. */
    env_add(env, "PMIX_VERSION", "4.2.0");
    /* Open MPI 4's other personalities take a rank for a singleton, or for Slurm's or Flux's. */
    add_default(env, env, "OMPI_MCA_schizo", "ompi");
    /* MPICH 5 refuses to choose when it is offered both protocols. */
    add_default(env, env, "MPIR_CVAR_PMI_VERSION", "1");
}

static void add_pmix(const struct world *world, int rank, struct strings *env)
{
    char uri[64];
    snprintf(uri, sizeof uri, SERVER_NAMESPACE ".0;tcp4://127.0.0.1:%d", listener_port(world->listener));
    for (size_t i = 0; i < COUNT_OF(uri_names); i++)
        env_add(env, uri_names[i], uri);
    env_add(env, "PMIX_NAMESPACE", world->name);
    env_add_number(env, "PMIX_RANK", rank);
    env_add(env, "PMIX_HOSTNAME", world->node_name);
    env_add(env, "PMIX_SERVER_TMPDIR", world->files);
    env_add(env, "PMIX_SYSTEM_TMPDIR", world->files);
}

static void add_pmi(const struct world *world, int rank, struct strings *env)
{
    strings_printf(env, "PMI_PORT=127.0.0.1:%d", listener_port(world->listener));
    env_add_number(env, "PMI_ID", pmi_first_id(world->name) + rank);
    env_add_number(env, "PMI_RANK", rank);
    env_add_number(env, "PMI_SIZE", (int)world->layout->size);
    if (world != world->first)
        env_add(env, "PMI_SPAWNED", "1");
}

/* For wrapper scripts that were written for mpirun or Hydra. */
static void add_ranks(const struct world *world, int rank, struct strings *env)
{
    int local_rank = world->layout->tasks[rank].local_rank;
    env_add_number(env, "OMPI_COMM_WORLD_RANK", rank);
    env_add_number(env, "OMPI_COMM_WORLD_SIZE", (int)world->layout->size);
    env_add_number(env, "OMPI_COMM_WORLD_LOCAL_RANK", local_rank);
    env_add_number(env, "OMPI_COMM_WORLD_LOCAL_SIZE", world->local_size);
    env_add_number(env, "OMPI_COMM_WORLD_NODE_RANK", world->first_node_rank + local_rank);
    env_add_number(env, "MPI_LOCALRANKID", local_rank);
    env_add_number(env, "MPI_LOCALNRANKS", world->local_size);
}

void world_environment(const struct world *world, int rank, const struct strings *inherited,
                       struct strings *env)
{
    add_pmix(world, rank, env);
    add_pmi(world, rank, env);
    add_ranks(world, rank, env);
    for (size_t i = 0; i < COUNT_OF(memory_settings); i++)
        add_default(env, inherited, memory_settings[i], world->memory);
    if (world->layout->oversubscribed) {
        env_add(env, "OMPI_MCA_mpi_oversubscribe", "1");
        add_default(env, inherited, "OMPI_MCA_mpi_yield_when_idle", "1");
    }
}
