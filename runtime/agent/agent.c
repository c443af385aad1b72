/* Takes the controller's orders. */
#include "runtime/agent/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/providers/allocation.h"

static struct known_job *find_job(const struct agent *agent, int64_t id)
{
    struct known_job *job;
    HASH_FIND(hh, agent->jobs, &id, sizeof id, job);
    return job;
}

static void learn_job(struct agent *agent, const struct message *message)
{
    struct known_job *job = xcalloc(1, sizeof *job);
    job->id = message->job;
    struct wire wire = message_reader(message);
    job_spec_transfer_head(&wire, &job->spec);
    if (wire_finish(&wire))
        command_prepare_job(&job->spec, agent->whereabouts == AGENT_AWAY);
    env_set(&job->spec.env, SCRATCH_VARIABLE, agent->scratch->outermost);
    env_set(&job->spec.env, AGENT_VARIABLE, agent->address);
    /* A node that shares no files with the command has yet to see the workflow's folder. */
    if (agent->whereabouts == AGENT_AWAY && !job->spec.direct && job->spec.folder)
        make_folders(job->spec.folder);
    job->output = output_create(agent->base, agent->link, &agent->pipes, message->value);
    job->limit_count = limits_to_set(&job->spec, job->limits);
    HASH_ADD(hh, agent->jobs, id, sizeof job->id, job);
}

/* A new controller tells it again. */
static void learn_step(struct known_job *job, const struct message *message)
{
    struct known_step *step;
    HASH_FIND_INT(job->steps, &message->step, step);
    if (step)
        return;
    step = xcalloc(1, sizeof *step);
    step->number = message->step;
    struct wire wire = message_reader(message);
    step_spec_transfer(&wire, &step->spec);
    HASH_ADD_INT(job->steps, number, step);
}

static void free_job(struct known_job *job)
{
    struct known_step *step = job->steps;
    HASH_CLEAR(hh, job->steps);
    while (step) {
        struct known_step *next = step->hh.next;
        step_spec_clear(&step->spec);
        free(step);
        step = next;
    }
    output_destroy(job->output);
    job_spec_clear(&job->spec);
    file_users_clear(&job->file_users);
    free(job);
}

void agent_review(struct agent *agent, struct known_job *job)
{
    if (job && job->is_forgotten && job->attempt_count == 0)
        free_job(job);
    if (agent->is_leaving && !agent->attempts) {
        agent->is_leaving = false;
        link_send(agent->link, &(struct message){.type = MESSAGE_FAREWELL});
    }
}

static void forget_job(struct agent *agent, struct known_job *job)
{
    reserve_return(agent->reserve, 0);
    HASH_DEL(agent->jobs, job);
    job->is_forgotten = true;
    output_credit(job->output, INT64_MAX);
    if (job->attempt_count == 0)
        free_job(job);
}

static void forget_jobs(struct agent *agent)
{
    struct known_job *job, *next;
    HASH_ITER (hh, agent->jobs, job, next)
        forget_job(agent, job);
}

static void leave(struct agent *agent, int signal)
{
    forget_jobs(agent);
    agent->is_leaving = true;
    struct local_attempt *attempt, *next;
    HASH_ITER (hh, agent->attempts, attempt, next) {
        attempt->is_retired = true;
        attempt_kill(attempt, signal);
    }
    agent_review(agent, NULL);
}

static void start_attempt(struct agent *agent, struct known_job *job, const struct message *message)
{
    struct known_step *step;
    HASH_FIND_INT(job->steps, &message->step, step);
    if (step)
        attempt_begin(agent, job, &step->spec, message);
}

static void keep_follower(struct agent *agent, struct message *message)
{
    reserve_add(agent->reserve, message, HASH_COUNT(agent->attempts));
    attempt_review_reserve(agent);
}

static void tell_attempt(struct local_attempt *attempt, struct message *message)
{
    if (message->type == MESSAGE_SIGNAL)
        attempt_signal(attempt, message->code);
    else if (message->type == MESSAGE_WINDOW)
        stdio_resize(attempt, (struct window){(int)message->value, message->code});
    else if (message->type == MESSAGE_INPUT && attempt->input)
        input_deliver(attempt->input, &message->tail);
}

static void tell_attempts(struct agent *agent, struct known_job *job, struct message *message)
{
    if (message->type == MESSAGE_SIGNAL && (message->code == SIGSTOP || message->code == SIGCONT))
        job->suspended = message->code == SIGSTOP;
    for (struct local_attempt *attempt = agent->attempts; attempt; attempt = attempt->hh.next)
        if (attempt->job == job)
            tell_attempt(attempt, message);
}

static void on_job_message(struct agent *agent, struct known_job *job, struct message *message)
{
    if (message->type == MESSAGE_STEP)
        learn_step(job, message);
    else if (message->type == MESSAGE_START)
        start_attempt(agent, job, message);
    else if (message->type == MESSAGE_FOLLOWER)
        keep_follower(agent, message);
    else if (message->type == MESSAGE_CREDIT)
        output_credit(job->output, message->number);
    else if (message->type == MESSAGE_FORGET)
        forget_job(agent, job);
    else
        tell_attempts(agent, job, message);
}

static void on_attempt_message(struct local_attempt *attempt, const struct message *message)
{
    if (message->type == MESSAGE_KILL)
        attempt_kill(attempt, message->code);
    else if (message->type == MESSAGE_SIGNAL)
        attempt_signal(attempt, message->code);
    else if (message->type == MESSAGE_REFIT)
        resizing_refit(attempt, message);
    else if (message->type == MESSAGE_RETIRE)
        attempt_retire(attempt);
    else if (message->type == MESSAGE_FENCE || message->type == MESSAGE_PEER)
        company_hear(attempt, message);
}

static void be_welcomed(struct agent *agent, const struct message *welcome)
{
    agent->node_id = welcome->node;
    accounting_configure(agent, welcome);
}

/* An order for an attempt that has just ended is dropped. */
static void on_message(void *context, struct message *message)
{
    struct agent *agent = context;
    struct known_job *job = find_job(agent, message->job);
    struct local_attempt *attempt;
    HASH_FIND(hh, agent->attempts, &message->serial, sizeof message->serial, attempt);
    if (message->type == MESSAGE_KILL || message->type == MESSAGE_SIGNAL)
        reserve_return(agent->reserve, 0);
    if (message->type == MESSAGE_RECALL)
        reserve_return(agent->reserve, message->serial);
    else if (message->type == MESSAGE_WELCOME)
        be_welcomed(agent, message);
    else if (message->type == MESSAGE_POLL)
        accounting_answer_poll(agent, message);
    else if (message->type == MESSAGE_RESIZE)
        resizing_answered(agent, message);
    else if (message->type == MESSAGE_LEAVE)
        leave(agent, message->code);
    else if (message->type == MESSAGE_JOB)
        learn_job(agent, message);
    else if (attempt)
        on_attempt_message(attempt, message);
    else if (job)
        on_job_message(agent, job, message);
}

static void on_closed(void *context)
{
    leave(context, SIGKILL);
}

struct agent *agent_create(struct event_base *base, struct link *link, enum whereabouts whereabouts,
                           const struct scratch *scratch, struct error *error)
{
    static const struct link_handler handler = {on_message, on_closed};
    struct agent *agent = xcalloc(1, sizeof *agent);
    *agent = (struct agent){
        .base = base, .link = link, .whereabouts = whereabouts, .watch = -1, .scratch = scratch};
    link_listen(link, &handler, agent);
    agent->reserve = reserve_create(base, link);
    raise_file_limit();
    agent->umask = (int)umask(0);
    umask((mode_t)agent->umask);

    agent->wireup = wireup_create(base, scratch, &attempt_world_handler);
    agent->folder = working_folder();
    agent->null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (agent->null_fd < 0)
        error_format(error, "cannot open /dev/null: %s", strerror(errno));
    if (agent->null_fd < 0 || reaper_start(agent, error) < 0 || callers_listen(agent, error) < 0) {
        agent_destroy(agent);
        return NULL;
    }
    accounting_start(agent, scratch);
    return agent;
}

void agent_destroy(struct agent *agent)
{
    if (!agent)
        return;
    reaper_stop(agent);
    task_forget_starters(agent);
    while (agent->attempts)
        attempt_free(agent->attempts);
    meter_destroy(agent->meter);
    forget_jobs(agent);
    callers_stop(agent);
    reserve_destroy(agent->reserve);
    free(agent->rebind_failure);
    pipes_clear(&agent->pipes);
    wireup_destroy(agent->wireup);

    link_destroy(agent->link);
    if (agent->null_fd >= 0)
        close(agent->null_fd);
    free(agent->folder);
    free(agent);
}
