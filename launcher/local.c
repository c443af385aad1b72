#include "launcher/local.h"

#include "launcher/attach.h"
#include "runtime/agent/agent.h"
#include "runtime/base/loop.h"
#include "runtime/base/system.h"
#include "runtime/controller/controller.h"
#include "runtime/link/protocol.h"

static struct link *dial(void *link, bool again)
{
    return again ? NULL : link;
}

static int serve(struct event_base *base, struct controller *controller, const struct job_spec *job,
                 bool quiet, const struct keeper_ward *ward)
{
    struct link *near;
    struct link *far;
    link_pair(base, &near, &far);
    controller_accept(controller, near, NULL);
    send_hello(far);
    struct attach_options options = {quiet, NULL, {ward->signals, keeper_next_signal}, dial, far};
    int status = attach_run(base, &(struct submission){.attached = true, .spec = *job}, &options);
    link_destroy(far);
    return status == ATTACH_LOST ? EXIT_MUSTER : status;
}

int local_run(const struct job_spec *job, struct machine *machine, bool quiet, const struct keeper_ward *ward)
{
    struct error error;
    struct event_base *base = loop_create(&error);
    if (!base) {
        say("%s", error.text);
        machine_destroy(machine);
        return EXIT_MUSTER;
    }
    const struct settings settings = {.timing = DEFAULT_TIMING};
    struct controller *controller = controller_create(base, &(struct controller_setup){&settings}, &error);
    struct link *near;
    struct link *far;
    link_pair(base, &near, &far);
    controller_add_node(
        controller, near,
        &(struct node_facts){.host = xstrdup(host_name()), .group = xstrdup(HOME_GROUP), .machine = machine});
    struct agent *agent = agent_create(base, far, AGENT_IN_COMMAND, ward->scratch, &error);
    if (!agent)
        say("%s", error.text);
    int status = agent ? serve(base, controller, job, quiet, ward) : EXIT_MUSTER;
    agent_destroy(agent);
    controller_destroy(controller);
    event_base_free(base);
    return status;
}
