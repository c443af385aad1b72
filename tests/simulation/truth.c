/* What has really run where, and the promises that are checked against it. */
#include "runtime/controller/charges.h"
#include "runtime/controller/nodes.h"
#include "runtime/model/step.h"
#include "tests/simulation/simulation.h"

struct life *life_create(int64_t incarnation, int cores)
{
    REQUIRE(sim.life_count < MOST_LIVES, "the nodes join again without end");
    sim.lives[sim.life_count] = (struct life){sim.life_count, incarnation, cores};
    return &sim.lives[sim.life_count++];
}

struct life *life_find(int64_t incarnation)
{
    for (struct life *life = sim.lives; life < sim.lives + sim.life_count; life++)
        if (life->incarnation == incarnation)
            return life;
    violated("no node has the incarnation %" PRId64, incarnation);
}

struct dossier *dossier_of(int64_t job)
{
    REQUIRE(job > 0 && job < MOST_JOBS, "there is no job %" PRId64, job);
    return &sim.dossiers[job];
}

struct deed *deed_find(int64_t serial)
{
    struct deed *deed;
    LL_SEARCH_SCALAR(sim.deeds, deed, serial, serial);
    return deed;
}

static const struct step_spec *spec_of(const struct deed *deed)
{
    return &dossier_of(deed->job)->plan->spec.steps[deed->step];
}

bool deed_has_lost_a_node(const struct deed *deed)
{
    for (int i = 0; i < deed->part_count; i++)
        if (deed->parts[i].life->is_written_off)
            return true;
    return false;
}

static bool has_succeeded(const struct deed *deed)
{
    return deed->good_tasks == (spec_of(deed)->is_batch ? 1 : spec_of(deed)->programs->tasks);
}

static bool is_running(const struct deed *deed)
{
    for (int i = 0; i < deed->part_count && !deed->is_condemned; i++)
        if (deed->parts[i].cores > 0 && !deed->parts[i].life->is_written_off)
            return true;
    return false;
}

/* The latest attempt at an index that still counts, or NULL. */
static const struct deed *latest_deed(int64_t job, int step, int64_t index)
{
    const struct deed *deed = sim.deeds;
    while (deed && (deed->job != job || deed->step != step || deed->index != index || deed->is_disowned))
        deed = deed->next;
    return deed;
}

static void note_deed(struct deed *deed)
{
    deed->pool = sim.controller ? sim.controller->settings.pools->count : 0;
    deed->granted_turn = sim.turn;
    deed->stopped_turn = INT64_MAX;
    trace("attempt %" PRId64 " is granted: %" PRId64 "/%d/%" PRId64 ", number %d, on %d nodes", deed->serial,
          deed->job, deed->step, deed->index, deed->number, deed->part_count);
    const struct deed *last = latest_deed(deed->job, deed->step, deed->index);
    REQUIRE(deed->number == (last ? last->number + 1 : 1), "attempt %" PRId64 " has the wrong number",
            deed->serial);
    REQUIRE(!last || !has_succeeded(last) || deed_has_lost_a_node(last),
            "attempt %" PRId64 " repeats work that has succeeded", deed->serial);
    for (const struct deed *old = sim.deeds; old && dossier_of(deed->job)->plan->spec.direct; old = old->next)
        REQUIRE(old->job != deed->job, "the direct launch %" PRId64 " runs again", deed->job);
    sim.sights[last ? SIGHT_RETRY : SIGHT_ATTEMPT]++;
    sim.sights[SIGHT_NODE_LOST] += last && deed_has_lost_a_node(last);
    LL_PREPEND(sim.deeds, deed);
}

static void note_grant(const struct attempt *attempt)
{
    struct deed *deed = xcalloc(1, sizeof *deed);
    *deed = (struct deed){attempt->serial, attempt->step->job->id, attempt->step->number, attempt->index,
                          attempt->number};
    for (size_t i = 0; i < attempt->part_count; i++)
        deed->parts[deed->part_count++].life = life_find(attempt->parts[i].grant.node->facts.incarnation);
    note_deed(deed);
}

void truth_follow(const struct message *follower, struct life *life)
{
    struct deed *deed = xcalloc(1, sizeof *deed);
    *deed = (struct deed){follower->serial,     follower->job,       follower->step,  follower->index,
                          (int)follower->value, .is_follower = true, .part_count = 1, .parts = {{life}}};
    sim.sights[SIGHT_FOLLOWER]++;
    const struct job *job = sim.controller ? model_job(sim.controller->model, deed->job) : NULL;
    sim.sights[SIGHT_STOPPED_FOLLOWER] +=
        job && !step_index_is(&job->steps[deed->step], deed->index, STATE_WAITING);
    note_deed(deed);
}

void truth_watch_controller(void)
{
    const struct model *model = sim.controller->model;
    sim.was_told_to_end |= sim.controller->shutdown_signal != 0;
    sim.was_killed |= sim.controller->shutdown_signal == SIGKILL;
    for (struct life *life = sim.lives; life < sim.lives + sim.life_count; life++) {
        const struct agent_peer *peer = peer_by_incarnation(sim.controller, life->incarnation);
        life->has_joined |= peer != NULL;
        life->is_written_off |= life->has_joined && (!peer || peer->node->state == NODE_LOST);
    }
    for (const struct job *job = model->jobs; job; job = job->hh.next) {
        struct dossier *dossier = dossier_of(job->id);
        struct plan *plan = plan_named(job->spec.name);
        REQUIRE(!dossier->plan || dossier->plan == plan, "the id %" PRId64 " is used again", job->id);
        dossier->plan = plan;
    }
    for (const struct attempt *attempt = model->attempts; attempt; attempt = attempt->hh.next) {
        if (!deed_find(attempt->serial))
            note_grant(attempt);
        struct deed *stopped = attempt->kill_signal ? deed_find(attempt->serial) : NULL;
        if (stopped)
            stopped->stopped_turn = MIN(stopped->stopped_turn, sim.turn);
    }
    petitions_watch_controller();
}

void truth_disown(int64_t last_serial)
{
    petitions_disown();
    for (struct deed *deed = sim.deeds; deed && deed->serial > last_serial; deed = deed->next) {
        deed->is_disowned = true;
        deed->is_condemned = false;
        sim.sights[SIGHT_DISOWNED]++;
    }
    for (int64_t job = 1; job < MOST_JOBS; job++) {
        struct dossier *dossier = dossier_of(job);
        dossier->is_forgotten |= dossier->plan && !dossier->has_outcome && !charge_find(sim.controller, job);
        if (dossier->plan && dossier->plan->spec.direct)
            dossier->plan->was_stopped = true;
    }
}

/* Refits that are sent together come in any order, so one may count on the cores that another will free. */
static int cores_in_use(const struct deed *deed, const struct deed_part *part, bool is_refit)
{
    bool is_shrinking = is_refit && deed->cores_sent > 0 && deed->cores_sent < part->holding.cores;
    return is_shrinking ? part->cores / part->holding.cores * deed->cores_sent : part->cores;
}

static void check_cores(const struct deed *new, const struct life *life, bool is_refit)
{
    int64_t cores = 0;
    for (const struct deed *deed = sim.deeds; deed; deed = deed->next)
        for (int i = 0; i < deed->part_count; i++)
            cores += deed->parts[i].life == life ? cores_in_use(deed, &deed->parts[i], is_refit) : 0;
    REQUIRE(cores <= life->cores, "attempt %" PRId64 " overdraws its node's cores", new->serial);
}

void truth_check_licenses(const struct deed *new)
{
    int64_t licenses = 0;
    int64_t pool = 0;
    for (const struct deed *deed = sim.deeds; deed; deed = deed->next) {
        if (!is_running(deed))
            continue;
        const struct step_spec *step = spec_of(deed);
        pool = MAX(pool, deed->pool);
        licenses += petitions_licenses(deed, step->license_count ? step->licenses->count : 0, &pool);
    }
    REQUIRE(licenses <= pool, "attempt %" PRId64 " overdraws the licences", new->serial);
}

static void check_siblings(const struct deed *new)
{
    int64_t siblings = 0;
    for (const struct deed *deed = sim.deeds; deed; deed = deed->next) {
        if (!is_running(deed))
            continue;
        bool is_sibling = deed->job == new->job && deed->step == new->step;
        siblings += is_sibling;
        REQUIRE(deed == new || !is_sibling || deed->index != new->index,
                "attempts %" PRId64 " and %" PRId64 " run one index at once", deed->serial, new->serial);
    }
    REQUIRE(!spec_of(new)->max_running || siblings <= spec_of(new)->max_running,
            "attempt %" PRId64 " exceeds max-running", new->serial);
}

static bool is_met(const struct deed *dependant, const struct need *need)
{
    const struct dossier *dossier = dossier_of(dependant->job);
    if (need->kind == NEED_READY)
        return dossier->was_ready[need->step];
    for (int64_t index = 0; index < dossier->plan->indices[need->step]; index++) {
        const struct deed *deed = latest_deed(dependant->job, need->step, index);
        if (need->kind == NEED_EACH && index != dependant->index)
            continue;
        if (deed && (deed->serial > dependant->serial || is_running(deed)))
            return false;
        if (need->kind <= NEED_EACH && !(deed && has_succeeded(deed)))
            return false;
    }
    return true;
}

void truth_start(struct deed *deed, int position, const struct life *life, int cores)
{
    struct deed_part *part = &deed->parts[position];
    REQUIRE(part->life == life, "attempt %" PRId64 " starts on the wrong node", deed->serial);
    REQUIRE(!part->has_started, "attempt %" PRId64 " starts twice on one node", deed->serial);
    part->has_started = true;
    part->cores = cores;
    if (life->is_written_off || deed->is_disowned)
        return;
    check_cores(deed, life, false);
    truth_check_licenses(deed);
    check_siblings(deed);
    const struct step_spec *step = spec_of(deed);
    for (size_t i = 0; i < step->need_count; i++)
        REQUIRE(is_met(deed, &step->needs[i]), "attempt %" PRId64 " starts before step %d allows it",
                deed->serial, step->needs[i].step);
}

void truth_note_refit(const struct message *refit)
{
    struct holding holding = {0};
    struct wire wire = message_reader(refit);
    holding_transfer(&wire, &holding);
    struct deed *deed = deed_find(refit->serial);
    if (deed)
        deed->cores_sent = holding.cores;
}

void truth_refit(struct deed *deed, int position, int cores)
{
    struct deed_part *part = &deed->parts[position];
    bool grows = cores > part->cores;
    if (part->cores == 0)
        return;
    part->cores = cores;
    sim.sights[SIGHT_REFIT]++;
    if (grows && !part->life->is_written_off && !deed->is_disowned)
        check_cores(deed, part->life, true);
}

void truth_follow_output(int64_t *place, const struct message *output, const char *reader)
{
    REQUIRE(output->number - output_cost(output) == *place,
            "%s finds a gap or a repeat in job %" PRId64 "'s output, after %" PRId64, reader, output->job,
            *place);
    *place = output->number;
}

/* A new controller says again what the last one said, which changes nothing. */
static void record_attempt(struct dossier *dossier, const struct message *record)
{
    struct result *old = &dossier->results[record->step][record->index];
    struct result new = {(int)record->value, (enum state)record->rank, record->code};
    bool is_same = new.number == old->number;
    if (new.number < old->number || (is_same && new.state == STATE_RUNNING))
        return;
    REQUIRE(is_same ? old->state == STATE_RUNNING || (new.state == old->state &&new.code == old->code)
                    : old->state == STATE_WAITING,
            "%" PRId64 "/%d/%" PRId64 " is recorded as %s in attempt %d, and then as %s in attempt %d",
            record->job, record->step, record->index, state_name(old->state), old->number,
            state_name(new.state), new.number);
    *old = new;
}

static void record_outcome(struct dossier *dossier, const struct message *record)
{
    struct job_status status = {0};
    struct wire wire = message_reader(record);
    job_status_transfer(&wire, &status);
    REQUIRE(!dossier->has_outcome || dossier->outcome == status.state, "job %" PRId64 " ends in two ways",
            record->job);
    dossier->has_outcome = true;
    dossier->outcome = status.state;
    job_status_clear(&status);
}

/* Whether a full disk may have cost the job its last records. */
static bool truth_excuses(const struct plan *plan)
{
    return sim.has_stalled && (plan->was_stopped || sim.was_told_to_end);
}

void truth_record(const struct message *record)
{
    struct dossier *dossier = dossier_of(record->job);
    if (record->type == RECORD_ATTEMPT) {
        record_attempt(dossier, record);
    } else if (record->type == RECORD_STATUS) {
        record_outcome(dossier, record);
    } else if (record->type == RECORD_OUTPUT && !truth_excuses(dossier->plan)) {
        int64_t *place = &dossier->stored[life_find(record->node)->number];
        if (record->number > *place)
            truth_follow_output(place, record, "the store");
    }
}

static void check_deed(const struct deed *deed)
{
    const struct dossier *dossier = dossier_of(deed->job);
    const struct plan *plan = dossier->plan;
    const struct result *result = &dossier->results[deed->step][deed->index];
    bool is_stored = sim.has_store && !truth_excuses(plan);
    /* The instance ends with its node, and its job is resumed. */
    if (deed->is_follower && deed_has_lost_a_node(deed))
        return;
    if (is_stored && deed == latest_deed(deed->job, deed->step, deed->index)) {
        REQUIRE(result->number == deed->number && result->state != STATE_RUNNING,
                "attempt %" PRId64 " has no result", deed->serial);
        REQUIRE(result->state != STATE_DONE || has_succeeded(deed) || spec_of(deed)->service,
                "attempt %" PRId64 " is recorded as done, but was not", deed->serial);
        REQUIRE(result->state != STATE_FAILED || !has_succeeded(deed) || deed_has_lost_a_node(deed),
                "attempt %" PRId64 " is recorded as failed, but succeeded", deed->serial);
    }
    for (const struct deed_part *part = deed->parts; part < deed->parts + deed->part_count; part++) {
        if (part->life->is_written_off)
            continue;
        REQUIRE(part->has_started, "attempt %" PRId64 " never started on one of its nodes", deed->serial);
        REQUIRE(!is_stored || plan->spec.direct || sim.was_killed ||
                    dossier->stored[part->life->number] >= part->output_end,
                "the store lacks output of attempt %" PRId64, deed->serial);
        REQUIRE(!plan->has_outcome || sim.was_told_to_end || truth_excuses(plan) ||
                    plan->shown[part->life->number] >= part->output_end,
                "a command has missed output of attempt %" PRId64, deed->serial);
    }
}

static void check_job(int64_t job, const struct dossier *dossier)
{
    const struct plan *plan = dossier->plan;
    REQUIRE(!plan->id || plan->id == job, "job %" PRId64 " is also job %" PRId64, plan->id, job);
    if (!sim.has_store || truth_excuses(plan))
        return;
    REQUIRE(dossier->has_outcome && !dossier->is_owned, "job %" PRId64 " has not ended in its store", job);
    sim.sights[SIGHT_JOB_DONE] += dossier->outcome == STATE_DONE;
}

void truth_check_end(void)
{
    for (const struct deed *deed = sim.deeds; deed; deed = deed->next)
        if (!deed->is_disowned && !dossier_of(deed->job)->is_forgotten)
            check_deed(deed);
    for (int64_t job = 1; job < MOST_JOBS; job++)
        if (dossier_of(job)->plan && !dossier_of(job)->is_forgotten)
            check_job(job, dossier_of(job));
    for (const struct plan *plan = sim.plans; plan < sim.plans + sim.plan_count; plan++)
        REQUIRE(!plan->id || plan->is_attached || truth_excuses(plan) || !dossier_of(plan->id)->is_forgotten,
                "job %" PRId64 " was acknowledged, and then lost", plan->id);
}

void truth_destroy(void)
{
    for (struct deed *deed; (deed = sim.deeds); free(deed))
        sim.deeds = deed->next;
    for (int i = 0; i < sim.plan_count; i++)
        job_spec_clear(&sim.plans[i].spec);
}
