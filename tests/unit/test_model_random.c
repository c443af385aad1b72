/* Random jobs meet random events on random nodes. The invariants are checked after each, every job must end,
 * and a snapshot with what followed it must give the same state. */
#include <sys/param.h>

#include "tests/unit/model_fixture.h"

#define ONE_NODE_SEEDS 1200
#define CLUSTER_SEEDS 700
#define MOST_EVENTS 50000
#define CORES 6
#define MOST_NODES 7

/* What the seeds have met between them. */
struct tally {
    int admitted;
    int wide;
    int abandoned;
    int dismissed;
    int given_up;
    int under_lien;
    int crashes;
    int resizes[RESIZE_REFUSED + 1];
    int impasses;
    int granted_later;
    int overdrawn;
    int larger_retries;
};

struct world {
    struct rig rig;
    uint64_t seed;
    int64_t odds;      /* against a task's failing */
    int troubles_left; /* that may yet befall the nodes and pools */
    int jobs_left;
    int64_t resize_odds; /* or 0 for none */
    int64_t last_token;
    bool has_nodes; /* several */
    struct tally *tally;
};

static bool one_in(uint64_t *seed, int64_t odds)
{
    return random_below(seed, odds) == 0;
}

static void add_random_need(struct rig *rig, struct step_spec *step, int earlier, uint64_t *seed)
{
    const struct step_spec *needed = &rig->spec.steps[earlier];
    enum need_kind kind = needed->service ? NEED_READY : (enum need_kind)random_below(seed, NEED_READY);
    if (kind == NEED_EACH && step->need_count > 0)
        kind = NEED_SUCCESS;
    if (kind == NEED_EACH)
        idset_copy(&step->indices, &needed->indices);
    rig_need(step, earlier)->kind = kind;
}

static void add_random_step(struct rig *rig, uint64_t *seed)
{
    static const char *const sets[] = {"0", "10-19", "3,7,20-30:5", "1-4"};
    int number = (int)rig->spec.step_count;
    struct step_spec *step =
        rig_step(rig, "step", sets[random_below(seed, COUNT_OF(sets))], 1 + random_below(seed, 3));
    step->cores = 1 + random_below(seed, 2);
    step->placement.gpus_per_task = random_below(seed, 3) == 0;
    if (random_below(seed, 4) == 0)
        step->placement = (struct place_request){.mapping = MAP_OBJECT, .map_level = LEVEL_PACKAGE};
    step->max_running = random_below(seed, 3);
    step->on_failure = (enum failure_action)random_below(seed, ACTION_COUNT);
    step->retries = random_below(seed, 4) == 0;
    step->retry_delay_ms = random_below(seed, 2) * 10;
    step->max_failures = random_below(seed, 8) - 1;
    step->memory_bytes = random_below(seed, 3) * 15;
    if (step->retries)
        *ARRAY_PUSH(step->later_memory.bytes, step->later_memory.count) = 32;
    if (random_below(seed, 3) == 0)
        *ARRAY_PUSH(step->licenses, step->license_count) =
            (struct licenses){xstrdup("tool"), 1 + random_below(seed, 2)};
    for (int earlier = 0; earlier < number; earlier++)
        if (random_below(seed, 3) == 0)
            add_random_need(rig, step, earlier, seed);
    if (random_below(seed, 5) == 0 && idset_count(&step->indices) == 1)
        step->service = true;
}

static const char *random_group(uint64_t *seed)
{
    return one_in(seed, 4) ? "cloud" : HOME_GROUP;
}

static void widen(struct step_spec *step, uint64_t *seed)
{
    int tasks = step->programs->tasks += one_in(seed, 3) ? (int)random_below(seed, 6) : 0;
    if (one_in(seed, 4))
        step->nodes = 1 + (int)random_below(seed, tasks < 3 ? tasks : 3);
    else if (one_in(seed, 4))
        step->tasks_per_node = 1 + (int)random_below(seed, 3);
    if (one_in(seed, 10))
        step->placement =
            (struct place_request){.mapping = MAP_PPR, .map_level = LEVEL_PACKAGE, .per_object = 2};
    step->group = one_in(seed, 8) ? xstrdup(random_group(seed)) : NULL;
    step->spans_groups = one_in(seed, 3);
    step->is_batch = one_in(seed, 6);
    step->retries_node_loss = one_in(seed, 2);
    step->timeout_ms = one_in(seed, 3) ? 900 + random_below(seed, 100) : 0;
}

/* Unlike a node's report, a crash or a snapshot may come between any two orders. */
static void settle(struct world *world)
{
    struct rig *rig = &world->rig;
    struct order order;
    for (rig_check(rig);; rig_check(rig)) {
        if (world->has_nodes && one_in(&world->seed, 40))
            rig_snapshot(rig);
        if (!model_next(rig->model, &order))
            return;
        world->tally->abandoned += order.kind == ORDER_ABANDON;
        world->tally->dismissed += order.kind == ORDER_DISMISS;
        world->tally->given_up += order.kind == ORDER_GIVE_UP;
        world->tally->granted_later += order.kind == ORDER_ANSWER && !order.failure;
        for (size_t i = 0; order.kind == ORDER_START && i < rig->model->scratch->start.count; i++)
            assert_false(rig->model->scratch->start.shares[i].node->is_overdrawn);
        int first_failure = order.kind == ORDER_FINISH ? order.job->exit_code : 0;
        rig_commit(rig, &order);
        for (size_t i = 0; order.kind == ORDER_START && i < order.attempt->part_count; i++) {
            assert_true(order.attempt->parts[i].grant.node->is_reachable);
            assert_int_equal(order.attempt->parts[i].grant.node->state, NODE_UP);
        }
        world->tally->larger_retries += order.kind == ORDER_START && order.attempt->rung > 0;
        world->tally->wide += order.kind == ORDER_START && order.attempt->part_count > 1;
        for (size_t i = 0; order.kind == ORDER_FINISH && !first_failure && i < rig->result.step_count; i++)
            assert_true(rig->result.steps[i].state == STATE_DONE ||
                        rig->result.steps[i].state == STATE_SKIPPED);
    }
}

static void submit(struct world *world)
{
    uint64_t *seed = &world->seed;
    struct rig *rig = &world->rig;
    for (int64_t steps = 1 + random_below(seed, world->has_nodes ? 4 : 8); steps > 0; steps--) {
        add_random_step(rig, seed);
        if (world->has_nodes)
            widen(&rig->spec.steps[rig->spec.step_count - 1], seed);
    }
    char *reason = rig_offer(rig);
    world->tally->admitted += !reason;
    world->jobs_left--;
    free(reason);
}

static struct attempt *random_attempt(const struct rig *rig, uint64_t *seed)
{
    struct attempt *attempt = rig->model->attempts;
    for (int64_t skip = random_below(seed, HASH_COUNT(attempt)); skip > 0; skip--)
        attempt = attempt->hh.next;
    return attempt;
}

static void interfere(struct rig *rig, uint64_t *seed)
{
    struct idset indices = {0};
    idset_add_range(&indices, 3, 3 + random_below(seed, 12));
    rig_input(rig, (struct model_event){EVENT_CANCEL, .job = 1 + random_below(seed, rig->last_id + 1),
                                        .step = (int)random_below(seed, 5) - 1, .indices = &indices});
    idset_clear(&indices);
}

/* The first task of the part that has yet to end, by its node's numbering; or NO_RANK. */
static int live_task(const struct attempt *attempt, const struct part *part)
{
    struct layout layout = {0};
    attempt_place(attempt, &layout);
    int position = (int)(part - attempt->parts);
    assert_int_equal(layout.node_count, attempt->part_count);
    assert_int_equal(layout.tasks->node, 0);
    assert_int_equal(layout_local_size(&layout, position), attempt->step->spec->is_batch ? 1 : part->tasks);
    int found = NO_RANK;
    for (size_t i = part->spawned_count; i-- > 0;)
        found = part->spawned[i].exited ? found : (int)(layout.size + i);
    for (int rank = attempt->step->tasks; rank-- > 0;)
        found = layout.tasks[rank].node != position || attempt->members[rank].exited ? found : rank;
    layout_clear(&layout);
    return found;
}

static bool waits_to_grow(const struct model *model, const struct attempt *attempt)
{
    for (const struct waiter *waiter = model->waiters; waiter; waiter = waiter->next)
        for (size_t i = 0; i < waiter->bill.attempt_count; i++)
            if (waiter->bill.attempts[i] == attempt)
                return true;
    return false;
}

/* An attempt that waits to grow does nothing else, so an impasse that is missed keeps its job from ending.
 * A service runs until it is stopped, unless it fails; a batch step's other parts wait to be stopped. */
static void act(struct world *world, struct attempt *attempt)
{
    uint64_t *seed = &world->seed;
    const struct part *part = &attempt->parts[random_below(seed, (int64_t)attempt->part_count)];
    const struct step_spec *spec = attempt->step->spec;
    if (waits_to_grow(world->rig.model, attempt) || part->ended ||
        (spec->is_batch && part != attempt->parts && !attempt->kill_signal))
        return;
    struct model_event event = {EVENT_TASK_ENDED, .serial = attempt->serial, .node = part->grant.node,
                                .tasks = 2, .port = 1};
    event.fault.rank = live_task(attempt, part);
    event.fault.code = one_in(seed, world->odds) ? 1 + (int)random_below(seed, 100) : 0;
    event.fault.cause = event.fault.code > 70 ? CAUSE_OUT_OF_MEMORY : CAUSE_EXIT;
    assert_int_equal(event.fault.rank == NO_RANK, part->live_tasks == 0);
    if (event.fault.rank == NO_RANK)
        event.kind = EVENT_ATTEMPT_ENDED;
    else if (spec->service && !attempt->kill_signal && event.fault.code == 0)
        event.kind = EVENT_READY;
    else if (world->has_nodes && one_in(seed, 100))
        event.kind = one_in(seed, 2) ? EVENT_SPAWNED : EVENT_JOINED;
    rig_input(&world->rig, event);
}

static struct wish random_wish(uint64_t *seed, int64_t odds, int64_t least, int64_t most)
{
    bool is_set = one_in(seed, odds);
    return (struct wish){is_set, least + random_below(seed, most - least + 1)};
}

/* Each task stays where it is, with its GPUs, and either gains CPUs or loses some. */
static void assert_kept(const struct layout *before, const struct attempt *attempt)
{
    struct layout after = {0};
    attempt_place(attempt, &after);
    assert_int_equal(after.size, before->size);
    for (size_t rank = 0; rank < after.size; rank++) {
        const struct placed_task *was = &before->tasks[rank];
        const struct placed_task *is = &after.tasks[rank];
        assert_true(was->node == is->node && was->local_rank == is->local_rank);
        assert_string_equal(was->gpus ? was->gpus : "", is->gpus ? is->gpus : "");
        assert_int_equal(hwloc_bitmap_weight(is->cpus), is->cores * 2);
        assert_true(hwloc_bitmap_isincluded(was->cpus, is->cpus) ||
                    hwloc_bitmap_isincluded(is->cpus, was->cpus));
    }
    layout_clear(&after);
}

static void resize_work(struct world *world, const struct attempt *attempt)
{
    uint64_t *seed = &world->seed;
    struct rig *rig = &world->rig;
    struct resize resize = {++world->last_token, one_in(seed, 4) ? RESIZE_STEPS : RESIZE_ATTEMPT,
                            attempt->serial, attempt->step->job->id, attempt->step->number};
    if (one_in(seed, 2))
        idset_add(&resize.indices, attempt->index);
    else if (one_in(seed, 4))
        resize.step = NO_STEP;
    resize.cores = random_wish(seed, 2, 1, 3);
    resize.memory_bytes = random_wish(seed, 2, 0, 50);
    resize.timeout_ms = random_wish(seed, 8, 0, 1000);
    resize.max_running = random_wish(seed, resize_is_lasting(&resize) ? 3 : 50, 0, 3);
    struct licenses tool = {"tool", random_below(seed, 4)};
    resize.licenses = &tool;
    resize.license_count = one_in(seed, 2);
    resize.waits = !one_in(seed, 4);
    resize.forces = one_in(seed, 6);
    struct layout before = {0};
    attempt_place(attempt, &before);
    int64_t least_free = MIN(rig->model->pools->free, 0);
    world->tally->resizes[rig_ask(rig, resize)]++;
    world->tally->impasses += strstr(rig->refusal.text, "wait for ever") != NULL;
    assert_true(rig->model->pools->free >= least_free);
    assert_kept(&before, attempt);
    layout_clear(&before);
    idset_clear(&resize.indices);
}

static void resize_something(struct world *world)
{
    uint64_t *seed = &world->seed;
    struct rig *rig = &world->rig;
    const struct attempt *attempt = random_attempt(rig, seed);
    struct node *node = attempt->parts[random_below(seed, (int64_t)attempt->part_count)].grant.node;
    int64_t kind = random_below(seed, 20);
    if (kind == 0) {
        struct resize resize = {++world->last_token, RESIZE_NODE, .node = node->id};
        resize.cores = random_wish(seed, 2, 2, CORES);
        resize.memory_bytes = random_wish(seed, 2, 60, 200);
        rig_ask(rig, resize);
    } else if (kind == 1) {
        rig_withdraw(rig, world->last_token - random_below(seed, 3));
    } else if (kind < 6 && !node->is_retired) {
        rig_input(rig, (struct model_event){EVENT_MEASURED, .serial = attempt->serial, .node = node,
                                            .bytes = random_below(seed, 3) * 30});
    } else {
        resize_work(world, attempt);
    }
    world->tally->overdrawn += node->is_overdrawn;
}

static void add_node(struct world *world, int64_t id)
{
    static const int sizes[] = {2, 4, 4, CORES, 12};
    const char *group = random_group(&world->seed);
    int64_t ends_ms = random_below(&world->seed, 3) * 1000;
    rig_node_until(&world->rig, id, group, sizes[random_below(&world->seed, COUNT_OF(sizes))], ends_ms);
}

/* The twin takes over, as after a crash. */
static void crash(struct world *world)
{
    struct rig *rig = &world->rig;
    rig_snapshot(rig);
    model_destroy(rig->model);
    rig->model = rig->twin;
    rig->twin = NULL;
    rig_snapshot(rig);
    world->tally->crashes++;
}

static void make_trouble(struct world *world)
{
    struct rig *rig = &world->rig;
    int64_t id = random_below(&world->seed, MOST_NODES);
    struct node *node = model_node(rig->model, id);
    int64_t kind = random_below(&world->seed, 8);
    world->troubles_left--;
    if (!node || (node->state == NODE_LOST && kind != 3 && kind != 4)) {
        add_node(world, id);
    } else if (kind < 3) {
        rig_input(rig, (struct model_event){EVENT_NODE_LOST, .node = node});
        if (kind == 0 && one_in(&world->seed, 2))
            add_node(world, id);
    } else if (kind < 5) {
        rig_input(rig, (struct model_event){EVENT_NODE_DRAIN, .node = node});
    } else if (kind == 5) {
        model_reach(rig->model, node, false);
    } else if (kind == 6) {
        rig_pool(rig, "tool", 1 + random_below(&world->seed, 4));
    } else {
        crash(world);
    }
}

/* Time heals one node. Returns whether any is in need of that. */
static bool heal(struct world *world)
{
    struct rig *rig = &world->rig;
    for (struct node *node = rig->model->nodes; node; node = node->hh.next) {
        if (node->state == NODE_UP && !node->is_reachable) {
            model_reach(rig->model, node, true);
            return true;
        }
        if (node->state == NODE_LOST && !node->is_cleared) {
            world->tally->under_lien += rig->model->liens != NULL;
            rig_input(rig, (struct model_event){EVENT_NODE_CLEARED, .node = node});
            return true;
        }
    }
    return false;
}

static void pass_time(struct world *world)
{
    struct rig *rig = &world->rig;
    struct model *model = rig->model;
    if (!heal(world) && model->may_grow && !world->troubles_left) {
        model->may_grow = false;
        if (rig->twin)
            rig->twin->may_grow = false;
    }
    rig_input(rig, (struct model_event){EVENT_TICK, .now_ms = model->now_ms + 3});
}

/* Every step that waits can say why. */
static void ask_why(const struct model *model)
{
    for (const struct job *job = model->jobs; job; job = job->hh.next) {
        struct job_status status = {0};
        job_report(model, job, &status);
        for (size_t i = 0; i < status.step_count; i++)
            assert_true(idset_is_empty(&status.steps[i].indices[STATE_WAITING]) || status.steps[i].why);
        job_status_clear(&status);
    }
}

static void random_event(struct world *world)
{
    uint64_t *seed = &world->seed;
    struct rig *rig = &world->rig;
    if (world->jobs_left > 0 && one_in(seed, 4))
        submit(world);
    else if (world->troubles_left > 0 && one_in(seed, 20))
        make_trouble(world);
    else if (world->resize_odds && rig->model->attempts && one_in(seed, world->resize_odds))
        resize_something(world);
    else if (one_in(seed, 300))
        interfere(rig, seed);
    else if (one_in(seed, 50))
        ask_why(rig->model);
    else if (rig->model->attempts && !one_in(seed, 10))
        act(world, random_attempt(rig, seed));
    else
        pass_time(world);
    settle(world);
}

static void run_seed(uint64_t seed, bool has_nodes, struct tally *tally)
{
    struct world world = {rig_create(CORES), seed, .jobs_left = 1, .has_nodes = has_nodes, .tally = tally};
    struct rig *rig = &world.rig;
    rig_pool(rig, "tool", 3);
    world.odds = 5 + random_below(&world.seed, 500);
    world.resize_odds = random_below(&world.seed, 3) * 4;
    if (has_nodes) {
        world.jobs_left += (int)random_below(&world.seed, 6);
        world.troubles_left = (int)random_below(&world.seed, 10);
        rig->model->may_grow = one_in(&world.seed, 2);
        for (int64_t id = random_below(&world.seed, MOST_NODES); id > 0; id--)
            add_node(&world, id);
        rig_snapshot(rig);
    }
    int64_t watched = 0;
    int first_failure = 0;
    for (int events = 0; rig->model->jobs || world.jobs_left > 0; events++) {
        if (events == MOST_EVENTS)
            fail_msg("with the seed %d, job %d never ends", (int)seed, (int)rig->model->jobs->id);
        random_event(&world);
        const struct job *job = model_job(rig->model, watched);
        assert_true(!job || !first_failure || job->exit_code == first_failure);
        watched = rig->model->jobs ? rig->model->jobs->id : 0;
        first_failure = watched ? rig->model->jobs->exit_code : 0;
    }
    if (has_nodes)
        rig_compare(rig);
    rig_destroy(rig);
}

TEST(every_job_ends_with_the_status_of_its_first_failure)
{
    struct tally tally = {0};
    for (uint64_t seed = 1; seed <= ONE_NODE_SEEDS; seed++)
        run_seed(seed, false, &tally);
    assert_true(tally.admitted > ONE_NODE_SEEDS / 2);
}

TEST(many_jobs_end_on_changing_nodes_and_replay_gives_the_same_state)
{
    struct tally tally = {0};
    for (uint64_t seed = 1; seed <= CLUSTER_SEEDS; seed++)
        run_seed(seed, true, &tally);
    assert_true(tally.admitted > CLUSTER_SEEDS && tally.wide > CLUSTER_SEEDS);
    assert_true(tally.abandoned && tally.dismissed && tally.given_up && tally.under_lien && tally.crashes);
    assert_true(tally.resizes[RESIZE_GRANTED] && tally.resizes[RESIZE_QUEUED] &&
                tally.resizes[RESIZE_REFUSED]);
    assert_true(tally.impasses && tally.granted_later && tally.overdrawn && tally.larger_retries);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_job_ends_with_the_status_of_its_first_failure),
        cmocka_unit_test(many_jobs_end_on_changing_nodes_and_replay_gives_the_same_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
