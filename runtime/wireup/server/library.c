#include "runtime/wireup/server/library.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/units.h"
#include "runtime/wireup/environment.h"
#include "runtime/wireup/server/channel.h"
#include "runtime/wireup/server/describe.h"
#include "runtime/wireup/server/upcalls.h"

#define LOOPBACK_URI "tcp4://127.0.0.1:"

/* An outer launcher's variables would make the library that launcher's client. */
static void forget_outer_launcher(void)
{
    struct strings inherited = {0};
    strings_extend(&inherited, environ);
    for (size_t i = 0; i < inherited.count; i++) {
        char *entry = inherited.items[i];
        if (environment_is_wireup(entry)) {
            entry[strcspn(entry, "=")] = '\0';
            unsetenv(entry);
        }
    }
    strings_clear(&inherited);
}

static void choose_settings(void)
{
    setenv("PMIX_MCA_gds", SERVER_STORAGE, 1);
    setenv("PMIX_MCA_psec", SERVER_SECURITY, 1);
    setenv("PMIX_BFROP_BUFFER_TYPE", SERVER_BUFFER_TYPE, 1);
    /* The "native" form of a list of nodes can change their order, as for "a1,b-1,a2". */
    setenv("PMIX_MCA_preg", "raw", 1);
    /* A fence takes the same path on one node as on many. */
    setenv("PMIX_MCA_pmix_server_fence_localonly_opt", "0", 1);
}

void library_start(const struct server_setup *setup, const struct hardware *hardware)
{
    forget_outer_launcher();
    choose_settings();
    struct infos infos = infos_start();
    infos_add_text(infos, PMIX_SERVER_NSPACE, SERVER_NAMESPACE);
    infos_add_rank(infos, PMIX_SERVER_RANK, 0);
    infos_add_text(infos, PMIX_HOSTNAME, setup->hostname);
    infos_add_text(infos, PMIX_SERVER_TMPDIR, setup->folder);
    infos_add_text(infos, PMIX_SYSTEM_TMPDIR, setup->folder);
    infos_add_flag(infos, PMIX_SERVER_TOOL_SUPPORT, false);
    infos_add_flag(infos, PMIX_SERVER_REMOTE_CONNECTIONS, false);
    infos_add(infos, PMIX_TOPOLOGY2, &(pmix_topology_t){.source = "hwloc", .topology = hardware->topology},
              PMIX_TOPO);
    /* The library goes on using the topology in here. */
    static pmix_data_array_t settings;
    settings = infos_finish(infos);
    require(PMIx_server_init(&upcalls, settings.array, settings.size), "start the PMIx server");
}

static pmix_proc_t name_rank(const struct hosted_world *world, size_t rank)
{
    pmix_proc_t name;
    PMIX_LOAD_PROCID(&name, world->name, (pmix_rank_t)rank);
    return name;
}

/* Given no callback, the library's registrations wait until they are done. */
void library_add_world(const struct hosted_world *world, const struct hardware *hardware)
{
    struct description description = describe_world(world, hardware);
    pmix_proc_t name = name_rank(world, PMIX_RANK_WILDCARD);
    require(PMIx_server_register_nspace(name.nspace, layout_local_size(&world->layout, world->node),
                                        description.infos, description.count, NULL, NULL),
            "register the world");
    description_clear(&description);
    for (size_t rank = 0; rank < world->layout.size; rank++) {
        name.rank = (pmix_rank_t)rank;
        if (world->layout.tasks[rank].node == world->node)
            require(PMIx_server_register_client(&name, geteuid(), getegid(), NULL, NULL, NULL),
                    "register a rank");
    }
}

static int find_port(const struct strings *env)
{
    const char *uri = env_get(env, "PMIX_SERVER_URI4");
    const char *address = uri ? strstr(uri, LOOPBACK_URI) : NULL;
    int64_t port;
    struct error error;
    if (!address || number_parse(address + strlen(LOOPBACK_URI), 1, UINT16_MAX, &port, &error) < 0)
        channel_fail("the PMIx server listens at %s, not on 127.0.0.1: check any PMIX_MCA_ptl settings",
                     uri ? uri : "an unknown address");
    return (int)port;
}

int library_client_environment(const struct hosted_world *world, struct strings *env)
{
    size_t rank = 0;
    while (rank < world->layout.size && world->layout.tasks[rank].node != world->node)
        rank++;
    pmix_proc_t name = name_rank(world, rank);
    char **entries = NULL;
    require(PMIx_server_setup_fork(&name, &entries), "learn the PMIx server's address");
    for (char **entry = entries; entry && *entry; entry++)
        strings_adopt(env, *entry);
    free(entries);
    return find_port(env);
}
