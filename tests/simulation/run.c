/* One seed: draws an instance, its jobs and its troubles, and runs until nothing more can happen. */
#include <stdio.h>
#include <unistd.h>

#include "tests/simulation/simulation.h"

#define MOST_TURNS 300000

struct simulation sim;

/* SplitMix64, since neighbouring seeds must have nothing in common. */
int64_t draw(int64_t limit)
{
    uint64_t bits = sim.random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return (int64_t)((bits ^ (bits >> 31)) % (uint64_t)limit);
}

bool one_in(int64_t odds)
{
    return draw(odds) == 0;
}

int64_t draw_delay(int64_t usual_ms)
{
    return draw(1 + (one_in(50) ? 300 : usual_ms));
}

void trace(const char *format, ...)
{
    if (!sim.traces)
        return;
    va_list arguments;
    va_start(arguments, format);
    printf("%6" PRId64 " ms: ", sim.now_ms);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

void violated(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sim.verdict, VERDICT_SIZE, format, arguments);
    va_end(arguments);
    fflush(stdout);
    _exit(1);
}

static void crash(void)
{
    head_crash(one_in(5) ? RECOVERY_ADOPTION : RECOVERY_RESTART);
}

static void kill_head(void)
{
    head_crash(RECOVERY_BEHIND);
}

static void crash_at_write(void)
{
    head_doom(false);
}

static void crash_at_snapshot(void)
{
    head_doom(true);
}

static void fill_disk(void)
{
    disk_fill(draw(2000));
}

static void shut_down(void)
{
    user_shut_down((enum shutdown)draw(SHUTDOWN_CANCEL + 1));
}

static const struct trouble {
    void (*befall)(void);
    int weight;
} troubles[] = {
    {crash, 12},
    {crash_at_write, 6},
    {crash_at_snapshot, 3},
    {kill_head, 5},
    {fill_disk, 2},
    {host_die, 2},
    {host_freeze, 1},
    {host_partition, 2},
    {host_cut, 2},
    {host_terminate, 1},
    {user_drain, 1},
    {head_hasten_snapshot, 6},
    {user_interrupt, 2},
    {user_ask_about_job, 6},
    {user_resize_pool, 2},
    {shut_down, 1},
    {user_resize_work, 10},
    {user_resize_node, 3},
    {user_withdraw_resize, 3},
};

static void make_trouble(void)
{
    const struct trouble *chosen = troubles;
    int64_t total = 0;
    for (const struct trouble *trouble = troubles; trouble < troubles + COUNT_OF(troubles); trouble++)
        chosen = draw(total += trouble->weight) < trouble->weight ? trouble : chosen;
    chosen->befall();
    head_review(sim.controller ? sim.controller->base : sim.world);
}

static void on_submission_due(void *context)
{
    user_submit(context);
}

/* Troubles are spaced by callbacks, so that they strike where things happen, and often come in bunches. */
static void run_until_quiet(int64_t trouble_count)
{
    int64_t spacing = 20 + draw(300);
    int64_t next_trouble = sim.turn + draw(2 * spacing);
    for (const struct event_base *process; (process = processes_step());) {
        REQUIRE(sim.turn < MOST_TURNS, "the instance never comes to rest");
        head_review(process);
        if (sim.turn >= next_trouble && trouble_count-- > 0) {
            make_trouble();
            next_trouble = sim.turn + draw(one_in(2) ? 40 : 2 * spacing);
        }
    }
}

/* An instance that may grow keeps a step that is too large for it, or for what services leave of it, until
 * its user gives up. */
static bool cancel_stranded_job(void)
{
    if (!sim.controller || !sim.may_grow)
        return false;
    const struct model *model = sim.controller->model;
    const struct job *job = model->stranded ? model->stranded->job : NULL;
    bool is_stuck = model->queue && HASH_COUNT(model->attempts) == model->service_count;
    for (const struct job *other = model->jobs; other && is_stuck; other = other->hh.next)
        job = other->all_services.of[RESOURCE_CORES] > 0 ? other : job;
    if (job)
        user_cancel(job->id, EVERY_STEP, &(struct idset){0});
    return job;
}

/* For a last message, so nothing is freed. */
static const char *why_it_waits(const struct job *job)
{
    struct job_status status = {0};
    job_report(job->model, job, &status);
    struct buffer text = {0};
    for (const struct step_status *step = status.steps; step < status.steps + status.step_count; step++)
        buffer_printf(&text, "%s is %s (%s) ", step->name, state_name(step->state),
                      step->why ? step->why : "");
    return text.data;
}

static void check_controller_drained(const struct controller *controller)
{
    const struct model *model = controller->model;
    REQUIRE(!model->jobs, "job %" PRId64 " never ends: %s", model->jobs->id, why_it_waits(model->jobs));
    REQUIRE(!controller->tokens, "job %" PRId64 " stays in phase %d", controller->tokens->id,
            controller->tokens->phase);
    REQUIRE(!controller->is_shutting_down, "the instance never ends");
    REQUIRE(!controller->gatherings && !controller->clients && !controller->absent && !model->held &&
                !model->liens && !model->attempts && !model->followers && !model->waiters &&
                !model->to_answer && !controller->resizings && !controller->polls && !controller->subtotals,
            "the controller's tables have not drained");
    for (const struct agent_peer *peer = controller->peers; peer; peer = peer->hh.next)
        REQUIRE(!peer->visits && !peer->unsent.first && peer->link && peer->node->is_reachable,
                "node %" PRId64 " is not at rest", peer->id);
}

static void favour_followers(void)
{
    sim.has_followers = true;
    sim.host_count = 1;
    sim.latency_ms = draw(4);
    sim.task_ms = draw(3);
    sim.failure_odds = 60;
    sim.resize_odds = 200;
    sim.plan_count = 1 + one_in(4);
}

static void draw_instance(void)
{
    sim.has_store = !one_in(8);
    sim.is_standing = sim.has_store && !one_in(4);
    sim.may_grow = sim.is_standing && !one_in(4);
    sim.host_count = 1 + (int)draw(MOST_HOSTS);

    sim.latency_ms = draw(one_in(2) ? 3 : 30);
    sim.task_ms = draw(one_in(2) ? 5 : 60);
    sim.failure_odds = one_in(2) ? 10 : 200;
    sim.resize_odds = one_in(2) ? 3 : 30;
    sim.plan_count = 1 + (int)draw(MOST_PLANS);
    if (sim.has_store && !sim.is_standing && one_in(2))
        favour_followers();
    for (int i = 0; i < sim.plan_count; i++) {
        plan_draw(&sim.plans[i], i);
        process_later(sim.world,
                      draw(i == 0              ? 10
                           : sim.has_followers ? 100
                                               : 600),
                      on_submission_due, &sim.plans[i]);
    }
}

void simulate(uint64_t seed)
{
    sim.random = seed;
    sim.world = process_create();
    draw_instance();
    head_start();
    hosts_start();
    run_until_quiet(draw(20));
    while (hosts_time_out() || cancel_stranded_job())
        run_until_quiet(0);
    if (sim.controller)
        check_controller_drained(sim.controller);
    users_check_done();
    truth_check_end();
    petitions_check_end();
    if (sim.controller) {
        hosts_check_drained();
        user_shut_down(SHUTDOWN_IF_IDLE);
        run_until_quiet(0);
        REQUIRE(sim.has_ended, "the idle instance does not end");
    }
    hosts_destroy();
    users_destroy();
    network_destroy();
    head_destroy();
    disk_destroy();
    truth_destroy();
    petitions_destroy();
    process_destroy(sim.world);
}
