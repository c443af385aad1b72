/* Random jobs meet random events. The invariants are checked after each, and every job must end. */
#include "tests/unit/model_fixture.h"

#define SEEDS 4000
#define MOST_EVENTS 20000
#define CORES 6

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
    if (random_below(seed, 3) == 0)
        *ARRAY_PUSH(step->licenses, step->license_count) =
            (struct licenses){xstrdup("tool"), 1 + random_below(seed, 2)};
    for (int earlier = 0; earlier < number; earlier++)
        if (random_below(seed, 3) == 0)
            add_random_need(rig, step, earlier, seed);
    if (random_below(seed, 5) == 0 && idset_count(&step->indices) == 1)
        step->service = true;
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
    int step = (int)random_below(seed, (int64_t)rig->model->jobs->spec.step_count + 1) - 1;
    model_apply(rig->model,
                &(struct model_event){.kind = EVENT_CANCEL, .job = 1, .step = step, .indices = &indices});
    idset_clear(&indices);
    rig_settle(rig);
}

/* A service runs until it is stopped, unless it fails. */
static void act(struct rig *rig, struct attempt *attempt, uint64_t *seed, int64_t odds)
{
    int rank = random_below(seed, attempt->step->tasks);
    int code = random_below(seed, odds) == 0 ? 1 + random_below(seed, 100) : 0;
    if (attempt->members[rank].exited) {
        rig_end(rig, attempt, 0);
    } else if (attempt->step->spec->service && !attempt->kill_signal && code == 0) {
        model_apply(rig->model, &(struct model_event){.kind = EVENT_READY,
                                                      .serial = attempt->serial,
                                                      .node = rig->model->nodes,
                                                      .port = 1});
        rig_settle(rig);
    } else {
        rig_exit(rig, attempt, rank, code);
    }
}

static void random_event(struct rig *rig, uint64_t *seed, int64_t odds)
{
    if (random_below(seed, 300) == 0) {
        interfere(rig, seed);
    } else if (rig->model->attempts && random_below(seed, 10) > 0) {
        act(rig, random_attempt(rig, seed), seed, odds);
    } else {
        assert_true(rig->model->attempts || model_deadline(rig->model) > 0);
        model_apply(rig->model, &(struct model_event){.kind = EVENT_TICK, .now_ms = rig->model->now_ms + 3});
        rig_settle(rig);
    }
}

/* Returns whether the job was admitted. */
static bool run_seed(uint64_t seed)
{
    struct rig rig = rig_create(CORES);
    *ARRAY_PUSH(rig.spec.pools, rig.spec.pool_count) = (struct licenses){xstrdup("tool"), 3};
    for (int64_t steps = 1 + random_below(&seed, 8); steps > 0; steps--)
        add_random_step(&rig, &seed);
    int64_t odds = 5 + random_below(&seed, 500);
    struct strings refusal = {0};
    struct job *admitted = model_submit(rig.model, &rig.spec, NULL, &refusal);
    if (admitted)
        model_launch(rig.model, admitted, 1);
    strings_clear(&refusal);
    rig_settle(&rig);
    int first = 0;
    for (int events = 0; rig.model->jobs; events++) {
        assert_true(events < MOST_EVENTS);
        first = first ? first : rig.model->jobs->exit_code;
        random_event(&rig, &seed, odds);
    }
    assert_true(first == 0 || rig.result.exit_code == first);
    for (size_t i = 0; rig.result.exit_code == 0 && i < rig.result.step_count; i++)
        assert_true(rig.result.steps[i].state == STATE_DONE || rig.result.steps[i].state == STATE_SKIPPED);
    rig_destroy(&rig);
    return admitted;
}

TEST(every_job_ends_with_the_status_of_its_first_failure)
{
    int admitted = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        admitted += run_seed(seed);
    assert_true(admitted > SEEDS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_job_ends_with_the_status_of_its_first_failure)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
