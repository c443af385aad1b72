#include "launcher/local.h"

#include <sys/utsname.h>

#include "runtime/agent/agent.h"
#include "runtime/base/loop.h"
#include "runtime/controller/controller.h"
#include "runtime/keeper/keeper.h"
#include "runtime/link/protocol.h"

struct local {
    struct job_spec *job;
    const struct machine *machine;
    const struct attach_options *options;
};

static int serve(struct event_base *base, const struct local *local, const struct keeper_ward *ward)
{
    struct utsname system;
    uname(&system);
    struct controller *controller = controller_create(base);
    struct link *near;
    struct link *far;
    link_pair(base, &near, &far);
    controller_add_node(controller, near, 0, system.nodename, local->machine);
    struct error error;
    struct agent *agent = agent_create(base, far, 0, ward->scratch, &error);
    int status = EXIT_MUSTER;
    if (agent) {
        link_pair(base, &near, &far);
        controller_add_client(controller, near);
        struct message message = {.type = MESSAGE_SUBMIT};
        struct wire wire = wire_writer(&message.tail);
        job_spec_transfer(&wire, local->job);
        link_send(far, &message);
        status = attach_run(base, far, local->job, local->options, ward->signals);
        link_destroy(far);
    } else {
        say("%s", error.text);
    }
    agent_destroy(agent);
    controller_destroy(controller);
    return status == ATTACH_LOST ? EXIT_MUSTER : status;
}

static int child_main(void *context, const struct keeper_ward *ward)
{
    const struct local *local = context;
    struct error error;
    struct event_base *base = loop_create(&error);
    int status = EXIT_MUSTER;
    if (base) {
        status = serve(base, local, ward);
        event_base_free(base);
    } else {
        say("%s", error.text);
    }
    return status;
}

int local_run(struct job_spec *job, const struct machine *machine, const struct attach_options *options)
{
    const struct stdio_spec *stdio = &job->steps->stdio;
    enum typing typing = stdio->terminal == TERMINAL_INTERACTIVE ? TYPING_KEYS : TYPING_LINES;
    return keeper_run(child_main, &(struct local){job, machine, options},
                      stdio->stdin_rank == STDIN_NONE ? TYPING_UNUSED : typing);
}
