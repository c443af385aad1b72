/* An instance's keeper: makes its premises, starts its first nodes, keeps a controller running, and clears
 * up. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/daemon/control.h"
#include "runtime/daemon/daemon.h"
#include "runtime/daemon/first_nodes.h"
#include "runtime/keeper/children.h"
#include "runtime/link/protocol.h"

/* For nodes to end their tasks and leave, and for ssh or srun to notice; a little more for each node. */
#define LEAVING_MS 3000
#define LEAVING_MS_PER_NODE 10

struct instance {
    struct premises premises;
    int lifeline; /* -1 for a standing one */
};

static int run_controller(void *context, const struct restart_ward *ward)
{
    const struct instance *instance = context;
    return control_main(&instance->premises, instance->lifeline, ward);
}

static void tell_address(int lifeline, const char *name)
{
    struct message accepted = {.type = MESSAGE_ACCEPTED};
    struct buffer bytes = {0};
    buffer_append_text(&accepted.tail, name);
    frame_encode(&accepted, &bytes);
    write_all(lifeline, bytes.data, bytes.length);
    buffer_clear(&bytes);
    buffer_clear(&accepted.tail);
}

static void redirect_stderr(const char *folder)
{
    char *path = folder ? path_join(folder, "log") : xstrdup("/dev/null");
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    dup2(fd < 0 ? STDOUT_FILENO : fd, STDERR_FILENO);
    if (fd >= 0)
        close(fd);
    free(path);
}

static int keep(struct instance *instance, const struct restarter *restarter, struct error *error)
{
    struct premises *premises = &instance->premises;
    const struct setup *setup = premises->setup;
    tell_address(instance->lifeline, premises->name);
    if (setup->is_detached)
        redirect_stderr(premises->folder);
    pid_t starter = first_nodes_start(premises, restarter, instance->lifeline, error);
    if (setup->is_standing) {
        close(instance->lifeline);
        instance->lifeline = -1;
    }
    int status = starter < 0 ? -1 : restarter_run(restarter, run_controller, instance, error);
    if (status < 0)
        say("the instance has ended, because %s", error->text);
    if (status != 0 && status != EXIT_NEVER_STARTED)
        control_mourn(premises, status < 0 ? error->text : "its controller could not go on");
    premises_stop_listening(premises);
    if (status == EXIT_NEVER_STARTED && starter > 0 && waitpid(starter, NULL, WNOHANG) == 0)
        kill(starter, SIGTERM);
    children_finish(restarter->watch, NULL,
                    LEAVING_MS + LEAVING_MS_PER_NODE * (int64_t)setup->allocation.host_count);
    return status == 0 || status == EXIT_NEVER_STARTED ? 0 : EXIT_MUSTER;
}

int instance_main(struct setup *setup, int lifeline)
{
    struct error error;
    struct restarter restarter;
    struct instance instance = {.lifeline = lifeline};
    if (restarter_init(&restarter, &error) < 0) {
        say("%s", error.text);
        return EXIT_MUSTER;
    }
    bool is_open = premises_open(&instance.premises, setup, &error) == 0;
    if (!is_open)
        say("%s", error.text);
    int status = is_open ? keep(&instance, &restarter, &error) : EXIT_MUSTER;
    premises_close(&instance.premises, is_open || !instance.premises.is_inherited);
    return status;
}
