/* muster-pmix: the OpenPMIx server for one attempt on one node. An agent starts it, with their socket as
 * stdin. The main thread obeys the agent, and libpmix's own thread serves the clients. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/wireup/server/channel.h"
#include "runtime/wireup/server/library.h"
#include "runtime/wireup/server/modex.h"
#include "runtime/wireup/server/parcels.h"
#include "runtime/wireup/server/requests.h"
#include "runtime/wireup/server/upcalls.h"

struct server {
    struct server_setup setup;
    struct hardware hardware;
    bool library_started;
};

static _Noreturn void refuse(void)
{
    channel_fail("the agent sent a message that makes no sense: is it from another version?");
}

static void set_up(struct server *server, const struct message *message)
{
    struct wire wire = message_reader(message);
    server_setup_transfer(&wire, &server->setup);
    if (!wire_finish(&wire))
        refuse();
    hardware_load(&server->hardware, server->setup.topology_file);
    channel_send(&(struct message){.type = SERVER_DESCRIBED});
}

static void announce(const struct guest *guest)
{
    struct strings env = {0};
    struct message ready = {.type = SERVER_READY, .serial = guest->serial};
    ready.value = library_client_environment(&guest->world, &env);
    struct wire wire = wire_writer(&ready.tail);
    wire_strings(&wire, &env);
    channel_send(&ready);
    strings_clear(&env);
}

static void add_world(struct server *server, const struct message *message)
{
    struct hosted_world world = {0};
    struct wire wire = message_reader(message);
    hosted_world_transfer(&wire, &world);
    if (!wire_finish(&wire))
        refuse();
    if (!server->library_started)
        library_start(&server->setup, &server->hardware);
    server->library_started = true;
    const struct guest *guest = guest_add(message->serial, &world);
    library_add_world(&guest->world, &server->hardware);
    announce(guest);
}

/* Returns whether the message made sense. */
static bool serve(const struct message *message)
{
    if (message->type == SERVER_FETCH)
        return modex_serve(message);
    if (message->type == SERVER_PARCELS)
        return parcels_answer(message);
    return message->type == SERVER_ANSWER && requests_answer(message);
}

static void obey(struct server *server, struct message *message)
{
    bool is_set_up = server->setup.folder;
    struct guest *guest = guest_by_serial(message->serial);
    if (message->type == SERVER_SETUP && !is_set_up)
        set_up(server, message);
    else if (message->type == SERVER_ADD_WORLD && is_set_up && !guest)
        add_world(server, message);
    else if (message->type == SERVER_FENCE_DONE && guest)
        upcalls_finish_fence(guest, &message->tail);
    else if (!serve(message))
        refuse();
}

int main(void)
{
    struct stat input;
    if (fstat(STDIN_FILENO, &input) < 0 || !S_ISSOCK(input.st_mode)) {
        say("muster-pmix is started by muster, when a task enters MPI; see \"muster --help\"");
        return EXIT_MUSTER;
    }
    /* libpmix writes to clients that may have died. */
    signal(SIGPIPE, SIG_IGN);
    struct server server = {0};
    struct message message;
    while (channel_receive(&message)) {
        obey(&server, &message);
        buffer_clear(&message.tail);
    }
    /* The agent removes the files. Exit handlers would race with libpmix's thread, and report its leaks. */
    _exit(0);
}
