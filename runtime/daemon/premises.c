#include "runtime/daemon/premises.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/link/local_socket.h"
#include "runtime/model/expand.h"
#include "runtime/store/folder.h"
#include "runtime/store/owner.h"
#include "runtime/tree/listen.h"

/* NULL where no other process will need TCP. */
static const char *where_to_listen(const struct setup *setup)
{
    enum provider provider = setup->allocation.provider;
    if (setup->listen)
        return setup->listen;
    if (setup->state && setup->settings.burst_count > 0)
        return LISTEN_EVERYWHERE;
    if (provider == PROVIDER_HERE)
        return setup->is_standing ? LISTEN_LOOPBACK : NULL;
    if (provider == PROVIDER_STEP && getenv(LEADER_ADDRESS_VARIABLE))
        return getenv(LEADER_ADDRESS_VARIABLE);
    return provider == PROVIDER_LOCAL ? LISTEN_LOOPBACK : LISTEN_EVERYWHERE;
}

/* Agents that wait know the last instance's port. */
static int listen_on_tcp(struct premises *premises, const char *rebind, struct error *error)
{
    const char *where = where_to_listen(premises->setup);
    if (rebind)
        premises->tcp = tcp_listen(rebind, error);
    if (where && premises->tcp < 0 && (premises->tcp = tcp_listen(where, error)) < 0)
        return -1;
    if (!where)
        return 0;
    struct strings *addresses = &premises->contact.addresses;
    tcp_addresses(premises->tcp, addresses);
    char *again =
        addresses->count == 2 ? xstrdup(addresses->items[1]) : xasprintf(":%d", tcp_port(premises->tcp));
    contact_encode(&premises->contact, again, &premises->contact_file);
    free(again);
    return 0;
}

char *premises_node_address(const struct premises *premises)
{
    return xasprintf("%c%s-nodes", LOCAL_PREFIX, premises->name);
}

void premises_distant_addresses(const struct premises *premises, struct contact *contact)
{
    const struct strings *addresses = &premises->contact.addresses;
    strings_extend(&contact->addresses, addresses->items);
    contact_keep_distant(contact);
    if (contact->addresses.count == 0 && addresses->count > 1)
        strings_add(&contact->addresses, addresses->items[addresses->count - 1]);
}

static int listen_locally(struct premises *premises, struct error *error)
{
    char *address = premises_node_address(premises);
    if ((premises->commands = local_listen(premises->name, error)) >= 0)
        premises->nodes = local_listen(address + 1, error);
    free(address);
    return premises->nodes < 0 ? -1 : 0;
}

static void choose_identity(struct premises *premises, char **rebind)
{
    const struct settings *settings = &premises->setup->settings;
    struct contact *contact = &premises->contact;
    struct error ignored;
    premises->is_inherited =
        premises->folder && contact_read(premises->folder, contact, rebind, &ignored) == 0;
    char *address = premises->is_inherited ? xstrdup(contact->addresses.items[0])
                                           : xasprintf("%cmuster-%s", LOCAL_PREFIX, token_create().text);
    strings_clear(&contact->addresses);
    strings_adopt(&contact->addresses, address);
    premises->name = address + 1;
    if (premises->is_inherited)
        return;
    contact->auth = settings->auth;
    contact->munge_socket = settings->munge_socket ? xstrdup(settings->munge_socket) : NULL;
    if (settings->auth != AUTH_MUNGE)
        contact->key = xasprintf("%s%s", token_create().text, token_create().text);
}

/* The generation shows whether some other machine has had the instance since. */
static char *journal_path(const struct premises *premises, int64_t generation, int slot)
{
    return xasprintf("/dev/shm/%s.%" PRId64 ".%d", premises->name, generation, slot);
}

/* A standing instance's journal has a name, so that it outlives the keeper too. Without one, its copy has to
 * do. */
static int open_named_journal(const struct premises *premises, int slot)
{
    char *old = journal_path(premises, premises->generation - 1, slot);
    char *path = journal_path(premises, premises->generation, slot);
    rename(old, path);
    int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK, 0600);
    struct stat status;
    if (fd >= 0 &&
        (fstat(fd, &status) < 0 || status.st_uid != geteuid() || status.st_mode != (S_IFREG | 0600))) {
        close(fd);
        fd = -1;
    }
    free(path);
    free(old);
    return fd;
}

static char *copy_path(const struct premises *premises, int slot)
{
    return xasprintf("%s/journal.%d", premises->folder, slot);
}

static int open_journal(struct premises *premises, int slot, struct error *error)
{
    int fd = premises->folder ? open_named_journal(premises, slot) : -1;
    if ((premises->journal[slot] = fd < 0 ? memory_file("", 0) : fd) < 0)
        return error_set(error, "cannot make the controller's journal: %s", strerror(errno));
    if (!premises->folder)
        return 0;
    char *path = copy_path(premises, slot);
    fd = premises->journal_copy[slot] =
        open(path, O_RDWR | O_CREAT | O_CLOEXEC | (premises->is_inherited ? 0 : O_TRUNC), 0600);
    free(path);
    return fd < 0 ? state_write_error(premises->folder, error) : 0;
}

static int publish(const struct premises *premises, struct error *error)
{
    if (state_write_secret(premises->folder, CONTACT_FILE, &premises->contact_file, error) < 0)
        return -1;
    bool failed = state_sync(premises->folder, CONTACT_FILE) < 0 || state_sync(premises->folder, ".") < 0 ||
                  state_sync(premises->folder, "..") < 0;
    return failed ? state_write_error(premises->folder, error) : 0;
}

static bool has_lost_race(const struct premises *premises, struct error *error)
{
    struct owner owner;
    owner_find(premises->folder, &owner);
    if (owner.generation == premises->setup->owner_generation)
        return false;
    owner_explain_loss(premises->folder, error);
    return true;
}

/* The controller of a keeper that has just been killed takes a moment to notice, and holds the sockets until
 * then. */
static int listen_patiently(struct premises *premises, struct error *error)
{
    enum {
        TRIES = 500,
        PAUSE_US = 10000
    };
    for (int tries = 0; listen_locally(premises, error) < 0; tries++) {
        premises_stop_listening(premises);
        if (!premises->is_inherited || tries == TRIES || has_lost_race(premises, error))
            return -1;
        usleep(PAUSE_US);
    }
    return 0;
}

/* It listens before it says where, so that a live owner can always be reached. */
int premises_open(struct premises *premises, const struct setup *setup, struct error *error)
{
    *premises = (struct premises){.setup = setup, .keeper = getpid(), .commands = -1, .nodes = -1, .tcp = -1};
    if (setup->is_standing && state_make_instance_folder(setup->state, error) < 0)
        return -1;
    premises->folder = setup->is_standing ? state_instance_folder(setup->state) : NULL;
    char *rebind = NULL;
    choose_identity(premises, &rebind);
    bool failed = listen_patiently(premises, error) < 0 || listen_on_tcp(premises, rebind, error) < 0;
    free(rebind);
    if (!failed && premises->folder) {
        premises->generation =
            owner_take(premises->folder, setup->owner_generation, premises->name, getpid(), error);
        failed = premises->generation < 0;
    }
    failed = failed || open_journal(premises, 0, error) < 0 || open_journal(premises, 1, error) < 0;
    return failed || (premises->folder && publish(premises, error) < 0) ? -1 : 0;
}

void premises_stop_listening(struct premises *premises)
{
    int *fds[] = {&premises->commands, &premises->nodes, &premises->tcp};
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        if (*fds[i] >= 0)
            close(*fds[i]);
        *fds[i] = -1;
    }
}

static void remove_file(char *path)
{
    unlink(path);
    free(path);
}

void premises_close(struct premises *premises, bool has_ended)
{
    struct owner owner = {0};
    premises_stop_listening(premises);
    /* The folder may have been removed and made again by another instance. */
    if (premises->generation > 0)
        owner_find(premises->folder, &owner);
    for (int slot = 0; has_ended && premises->generation > 0 && slot < 2; slot++)
        remove_file(journal_path(premises, premises->generation, slot));
    if (has_ended && owner.state == OWNER_HERE && owner.pid == premises->keeper) {
        remove_file(path_join(premises->folder, CONTACT_FILE));
        remove_file(copy_path(premises, 0));
        remove_file(copy_path(premises, 1));
        owner_release(premises->folder, premises->generation);
    }
    contact_clear(&premises->contact);
    buffer_clear(&premises->contact_file);
    free(premises->folder);
}
