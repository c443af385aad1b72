/* Random requests on random parts of several machines. */
#include "runtime/topology/place.h"
#include "tests/unit/unit.h"

#define SEEDS 20000
#define MOST_HOSTS 3
#define PICK(seed, words) (words)[random_below(seed, COUNT_OF(words))]

static struct place_request random_request(uint64_t *seed)
{
    static const char *const mappings[] = {":corecpus",
                                           "slot",
                                           "node",
                                           "core",
                                           "hwthread",
                                           "l3cache",
                                           "numa",
                                           "socket:span",
                                           "ppr:2:package",
                                           "ppr:1:l3cache",
                                           "ppr:3:node",
                                           "slot:hwtcpus",
                                           "package:hwtcpus",
                                           "numa:oversubscribe"};
    static const char *const bindings[] = {":if-supported", ":if-supported", "core", "hwthread",
                                           "l3cache",       "package",       "none"};
    struct place_request request = {.ranking = (enum ranking)random_below(seed, RANK_COUNT),
                                    .cpus_per_task = (int)random_below(seed, 4)};
    struct error error;
    assert_int_equal(request_map_by(&request, PICK(seed, mappings), &error), 0);
    assert_int_equal(request_bind_to(&request, PICK(seed, bindings), &error), 0);
    return request;
}

static void random_cores(uint64_t *seed, const struct machine *machine, struct idset *cores)
{
    idset_add(cores, random_below(seed, machine_core_count(machine)));
    for (int core = 0; core < machine_core_count(machine); core++)
        if (random_below(seed, 4) > 0)
            idset_add(cores, core);
}

static void check_node(const struct problem *problem, const struct layout *layout, int node)
{
    const struct place_request *request = problem->request;
    const struct place_host *host = &problem->hosts[node];
    enum level own = request->hwthreads || request->map_level == LEVEL_HWTHREAD ? LEVEL_HWTHREAD : LEVEL_CORE;
    bool shares_objects = request->binding == BIND_OBJECT && request->bind_level < own;
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc();
    hwloc_cpuset_t used = hwloc_bitmap_alloc();
    for (int64_t core = IDSET_NONE; (core = idset_next(host->cores, core)) != IDSET_NONE;)
        hwloc_bitmap_or(allowed, allowed, machine_core(host->machine, (int)core)->threads);
    int local_rank = 0;
    for (const struct placed_task *task = layout->tasks; task < layout->tasks + layout->size; task++) {
        if (task->node != node)
            continue;
        assert_int_equal(task->local_rank, local_rank++);
        assert_true(task->cores > 0);
        assert_true(task->cpus || layout->oversubscribed || request->binding == BIND_NONE);
        if (!task->cpus)
            continue;
        assert_false(hwloc_bitmap_iszero(task->cpus));
        assert_true(hwloc_bitmap_isincluded(task->cpus, allowed));
        assert_true(shares_objects || !hwloc_bitmap_intersects(task->cpus, used));
        hwloc_bitmap_or(used, used, task->cpus);
    }
    hwloc_bitmap_free(used);
    hwloc_bitmap_free(allowed);
}

static bool places_soundly(const struct problem *problem)
{
    struct layout layout = {0};
    struct error error;
    if (place(problem, &layout, NULL, &error) < 0)
        return false;
    assert_true(problem->cohorts->tasks == 0 || layout.size == (size_t)problem->cohorts->tasks);
    for (int node = 0; node < layout.node_count; node++)
        check_node(problem, &layout, node);
    layout_clear(&layout);
    return true;
}

/* The scheduler counts on this: what can be placed on the idle machine can be placed on any choice. */
static void check_choice(const struct place_request *request, struct place_host host, int tasks)
{
    struct problem problem = {request, &host, 1, &(struct cohort){tasks}, 1};
    struct idset cores = {0};
    struct error error;
    if (place_choose(&problem, &cores, NULL, &error) == 0) {
        assert_int_equal(idset_count(&cores), tasks * request->cpus_per_task);
        host.cores = &cores;
        assert_true(places_soundly(&problem));
    }
    idset_clear(&cores);
}

static bool run_seed(uint64_t seed, struct machine *const *machines, int64_t machine_count)
{
    struct place_request request = random_request(&seed);
    struct place_host hosts[MOST_HOSTS];
    struct idset cores[MOST_HOSTS] = {0};
    for (int i = 0; i < MOST_HOSTS; i++) {
        hosts[i] = (struct place_host){"n", machines[random_below(&seed, machine_count)], .cores = &cores[i]};
        random_cores(&seed, hosts[i].machine, &cores[i]);
    }
    struct cohort cohort = {(int)random_below(&seed, 12)};
    size_t host_count = 1 + (size_t)random_below(&seed, MOST_HOSTS);
    bool placed = places_soundly(&(struct problem){&request, hosts, host_count, &cohort, 1});
    if (request.cpus_per_task && cohort.tasks)
        check_choice(&request, hosts[0], cohort.tasks);
    for (int i = 0; i < MOST_HOSTS; i++)
        idset_clear(&cores[i]);
    return placed;
}

TEST(masks_are_not_empty_and_allowed_and_disjoint)
{
    struct error error;
    struct machine *machines[] = {machine_describe("package:2 numa:2 l3:2 core:3 pu:2", &error),
                                  machine_describe("package:3 l3:1 core:5 pu:1", &error),
                                  machine_describe("l3:2 core:2 pu:4", &error)};
    int placed = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        placed += run_seed(seed, machines, COUNT_OF(machines));
    assert_true(placed > SEEDS / 2);
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        machine_destroy(machines[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(masks_are_not_empty_and_allowed_and_disjoint)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
