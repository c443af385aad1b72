/* Parts: a host list, a host file, and a scheduler's variables, one on each line. */
#include "launcher/hosts.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/hostlist.h"
#include "runtime/providers/host_names.h"
#include "runtime/providers/schedulers.h"
#include "runtime/topology/request.h"
#include "tests/fuzz/fuzz.h"

FORM(allocation, allocation_clear)

static struct error error;

static bool read_hosts(const char *list, bool has_file)
{
    struct hosts hosts = {0};
    struct host_choice choice = {0};
    bool is_sound = (!*list || hosts_add_list(&hosts, list, &choice, &error) == 0) &&
                    (!has_file || hosts_add_file(&hosts, "hosts", &error) == 0);
    REQUIRE(hosts.count <= MOST_HOSTS && choice.count <= hosts.count);
    for (size_t i = 0; i < hosts.count; i++) {
        const struct named_host *host = &hosts.items[i];
        /* Both become arguments of a remote shell. */
        REQUIRE(host_name_check(host->name, &error) == 0 && (!host->user || *host->user != '-'));
        REQUIRE(hosts_find(&hosts, host->name) == (int)i);
        REQUIRE(host_slots(host) >= 0 && host_slots(host) <= MOST_TASKS);
    }
    free(choice.positions);
    hosts_clear(&hosts);
    return is_sound;
}

static bool read_allocation(int (*find)(struct allocation *, struct error *))
{
    struct allocation allocation = {0};
    bool is_sound = find(&allocation, &error) == 0;
    if (is_sound) {
        REQUIRE(allocation.host_count > 0 && allocation.host_count <= MOST_HOSTS);
        for (size_t i = 0; i < allocation.host_count; i++)
            REQUIRE(host_name_check(allocation.hosts[i].name, &error) == 0);
        require_round_trip(&allocation_form, &allocation);
    }
    allocation_clear(&allocation);
    return is_sound;
}

/* Flux is left out, since only its own command can say what it has. */
static bool read_variables(const char *text)
{
    struct strings env = {0};
    strings_split(&env, text, "\n");
    char **own = environ;
    environ = env.items;
    bool is_sound = read_allocation(scheduler_variable("PBS_NODEFILE")     ? pbs_find
                                    : scheduler_variable("LSB_MCPU_HOSTS") ? lsf_find
                                                                           : slurm_find);
    REQUIRE(allocation_own_index() >= 0 && slurm_time_left_ms(false) >= 0);
    environ = own;
    strings_clear(&env);
    return is_sound;
}

static bool run(const struct buffer *input)
{
    struct parts parts = parts_split(input);
    files_hold(&parts.of[1]);
    bool is_sound = parts.of[2].length > 0 ? read_variables(parts.of[2].data)
                                           : read_hosts(parts.of[0].data, parts.of[1].length > 0);
    files_hold(NULL);
    parts_clear(&parts);
    return is_sound;
}

static void sow(void)
{
    seed_text(ACCEPTED, "a:4,me@n[1-2]g[0,03],localhost");
    seed_text(ACCEPTED, "a,b:2" NEXT_PART "a slots = 2 max_slots=4 # two\r\nme@b:3\nc[1-3]\n");
    seed_text(REFUSED, "-oProxyCommand=x");
    seed_text(ACCEPTED, NEXT_PART NEXT_PART "SLURM_JOB_ID=7\nSLURM_JOB_NODELIST=a[1-3]\nSLURM_NTASKS=5\n"
                                            "SLURM_JOB_CPUS_PER_NODE=4(x2),2\nSLURM_TASKS_PER_NODE=2(x2),1\n"
                                            "SLURM_JOB_END_TIME=99\nSLURM_NODEID=1");
    seed_text(ACCEPTED, NEXT_PART NEXT_PART "SLURM_JOB_ID=7\nSLURM_HET_SIZE=2\nSLURM_NODELIST_HET_GROUP_0=a\n"
                                            "SLURM_JOB_NODELIST_HET_GROUP_1=b[1-2]");
    seed_text(ACCEPTED, NEXT_PART "a\na\nb" NEXT_PART "PBS_NODEFILE=f\nNCPUS=2");
    seed_text(ACCEPTED, NEXT_PART NEXT_PART "LSB_MCPU_HOSTS=a 4 b 2");
}

const struct target hosts_target = {"hosts", run, sow};
