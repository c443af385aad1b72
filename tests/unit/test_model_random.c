/* Random jobs meet random events. The invariants are checked after each, and every job must end. */
#include <signal.h>

#include "tests/unit/model_fixture.h"

#define SEEDS 2000
#define CORES 6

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
    for (int earlier = 0; earlier < number; earlier++)
        if (random_below(seed, 3) == 0)
            rig_need(step, earlier);
}

static struct attempt *random_attempt(const struct rig *rig, uint64_t *seed)
{
    struct attempt *attempt = rig->model->attempts;
    for (int64_t skip = random_below(seed, HASH_COUNT(attempt)); skip > 0; skip--)
        attempt = attempt->hh.next;
    return attempt;
}

/* Returns the status that the job must now have, if it had none. */
static int random_event(struct rig *rig, uint64_t *seed, int64_t odds)
{
    if (random_below(seed, 500) == 0) {
        model_apply(rig->model, &(struct model_event){.kind = EVENT_STOP_JOB, .job = 1, .signal = SIGINT});
        rig_settle(rig);
        return 130;
    }
    struct attempt *attempt = random_attempt(rig, seed);
    int rank = random_below(seed, attempt->step->tasks);
    if (attempt->members[rank].exited) {
        rig_end(rig, attempt, 0);
        return 0;
    }
    int code = random_below(seed, odds) == 0 ? 1 + random_below(seed, 100) : 0;
    int status = attempt->kill_signal ? 0 : code;
    rig_exit(rig, attempt, rank, code);
    return status;
}

static void run_seed(uint64_t seed)
{
    struct rig rig = rig_create(CORES);
    for (int64_t steps = 1 + random_below(&seed, 6); steps > 0; steps--)
        add_random_step(&rig, &seed);
    int64_t odds = 5 + random_below(&seed, 200);
    rig_submit(&rig);
    int first = 0;
    while (rig.model->attempts) {
        int status = random_event(&rig, &seed, odds);
        first = first ? first : status;
    }
    assert_null(rig.model->jobs);
    assert_int_equal(rig.result.exit_code, first);
    for (size_t i = 0; first == 0 && i < rig.result.step_count; i++)
        assert_int_equal(rig.result.steps[i].state, STATE_DONE);
    rig_destroy(&rig);
}

TEST(every_job_ends_with_the_status_of_its_first_failure)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        run_seed(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_job_ends_with_the_status_of_its_first_failure)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
