#include "runtime/daemon/setup.h"

#include <stdlib.h>

#include "runtime/base/system.h"
#include "runtime/link/protocol.h"
#include "runtime/store/folder.h"

#define CONTACT_LIMIT (1 << 20)

void setup_transfer(struct wire *wire, struct setup *setup)
{
    wire_text(wire, &setup->state);
    wire_bool(wire, &setup->is_standing);
    wire_bool(wire, &setup->is_detached);
    wire_int64(wire, &setup->owner_generation);
    allocation_transfer(wire, &setup->allocation);
    offer_transfer(wire, &setup->offer);
    wire_text(wire, &setup->listen);
    settings_transfer(wire, &setup->settings);
    wire_check(wire, setup->state || !setup->is_standing);
}

void setup_clear(struct setup *setup)
{
    free(setup->state);
    allocation_clear(&setup->allocation);
    offer_clear(&setup->offer);
    free(setup->listen);
    settings_clear(&setup->settings);
}

void node_orders_transfer(struct wire *wire, struct node_orders *orders)
{
    contact_transfer(wire, &orders->contact);
    offer_transfer(wire, &orders->offer);
    wire_text(wire, &orders->key_file);
    wire_int64(wire, &orders->offset);
    wire_text(wire, &orders->group);
    WIRE_ARRAY(wire, orders->cores, orders->core_count);
    for (size_t i = 0; i < orders->core_count; i++)
        WIRE_BOUNDED(wire, orders->cores[i], MOST_CORES + 1);
    wire_int64(wire, &orders->join_timeout_ms);
    WIRE_BOUNDED(wire, orders->gatherer, GATHERER_COUNT);
    wire_bool(wire, &orders->is_private);
    wire_bool(wire, &orders->is_away);
    wire_bool(wire, &orders->is_by_hand);
    wire_bool(wire, &orders->detaches);
    wire_text(wire, &orders->lock);
    wire_check(wire, orders->group && orders->contact.addresses.count > 0);
}

void node_orders_encode(struct node_orders *orders, struct buffer *out)
{

    struct message message = {.type = MESSAGE_SETUP};
    struct wire wire = wire_writer(&message.tail);
    node_orders_transfer(&wire, orders);
    encode_with_hello(&message, out);
}

void node_orders_clear(struct node_orders *orders)
{
    contact_clear(&orders->contact);
    offer_clear(&orders->offer);
    free(orders->group);
    free(orders->key_file);
    free(orders->cores);
    free(orders->lock);
}

static void transfer_file(struct wire *wire, struct contact *contact, char **rebind)
{
    int version = PROTOCOL_VERSION;
    wire_int(wire, &version);
    wire_check(wire, version == PROTOCOL_VERSION);
    contact_transfer(wire, contact);
    wire_text(wire, rebind);
    wire_check(wire, contact->addresses.count > 1 && *contact->addresses.items[0] == LOCAL_PREFIX && *rebind);
}

void contact_encode(struct contact *contact, char *rebind, struct buffer *out)
{
    struct wire wire = wire_writer(out);
    transfer_file(&wire, contact, &rebind);
}

int contact_read(const char *folder, struct contact *contact, char **rebind, struct error *error)
{
    char *path = path_join(folder, CONTACT_FILE);
    char *where = NULL;
    struct buffer bytes = {0};
    int result = buffer_read_plain_file(&bytes, path, CONTACT_LIMIT, error);
    struct wire wire = wire_reader(bytes.data, bytes.length);
    transfer_file(&wire, contact, &where);
    if (result == 0 && !wire_finish(&wire))
        result = error_set(error, "%s is damaged, or is from another version of Muster", path);
    if (result < 0)
        contact_clear(contact);
    if (result == 0 && rebind)
        *rebind = where;
    else
        free(where);
    buffer_clear(&bytes);
    free(path);
    return result;
}

static bool is_near(const char *address)
{
    return *address == LOCAL_PREFIX || starts_with(address, "127.") || starts_with(address, "[::1]");
}

void contact_keep_distant(struct contact *contact)
{
    env_remove_if(&contact->addresses, is_near);
}
