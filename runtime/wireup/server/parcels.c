#include "runtime/wireup/server/parcels.h"

#include <stdlib.h>

#include "runtime/wireup/server/infos.h"
#include "runtime/wireup/server/library.h"

void parcel_write(struct buffer *out, struct parcel *parcel, struct guest *const *guests, size_t count)
{
    struct wire wire = wire_writer(out);
    wire_int64(&wire, &parcel->group_id);
    wire_buffer(&wire, &parcel->data);
    for (size_t i = 0; i < count; i++) {
        wire_bool(&wire, &(bool){true});
        /* A transfer stores what it has written, and the other thread may be reading the guest. */
        buffer_append(out, guests[i]->description.data, guests[i]->description.length);
    }
    wire_bool(&wire, &(bool){false});
}

/* libpmix never answers a second request about a world that it was not told of. */
static void learn_world(struct wire *wire)
{
    struct hosted_world world = {0};
    hosted_world_transfer(wire, &world);
    if (wire->failed || guest_by_name(world.name)) {
        hosted_world_clear(&world);
        return;
    }
    world.node = NOT_HERE;
    library_add_world(&guest_add(NOT_HERE, &world)->world, NULL);
}

/* Adds to `whole`, which keeps the first parcel's group id. */
static void read_parcel(struct wire *wire, struct parcel *whole)
{
    int64_t group_id = 0;
    wire_int64(wire, &group_id);
    whole->group_id = whole->group_id ? whole->group_id : group_id;
    wire_buffer(wire, &whole->data);
    while (wire_bounded(wire, 0, 2))
        learn_world(wire);
}

static void release_results(void *results)
{
    infos_free_array(results);
    free(results);
}

static void deliver_group(const struct pending *pending, const struct parcel *whole)
{
    struct infos infos = infos_start();
    infos_add(infos, PMIX_GROUP_CONTEXT_ID, &(size_t){(size_t)whole->group_id}, PMIX_SIZE);
    infos_add(infos, PMIX_GROUP_MEMBERSHIP, &pending->members, PMIX_DATA_ARRAY);
    if (whole->data.length > 0)
        infos_add(infos, PMIX_GROUP_ENDPT_DATA, &(pmix_byte_object_t){whole->data.data, whole->data.length},
                  PMIX_BYTE_OBJECT);
    pmix_data_array_t *results = xcalloc(1, sizeof *results);
    *results = infos_finish(infos);
    pending->grouped(PMIX_SUCCESS, results->array, results->size, pending->context, release_results, results);
}

void parcel_deliver(const struct pending *pending, struct parcel *whole)
{
    if (pending->grouped) {
        deliver_group(pending, whole);
    } else if (pending->gathered) {
        size_t length = whole->data.length;
        char *bytes = length ? buffer_take(&whole->data) : NULL;
        pending->gathered(PMIX_SUCCESS, bytes, length, pending->context, free, bytes);
    } else if (pending->changed) {
        pending->changed(PMIX_SUCCESS, pending->context);
    }
    buffer_clear(&whole->data);
}

/* The ticket is taken last: see modex_ask(). */
bool parcels_answer(const struct message *message)
{
    struct parcel whole = {0};
    struct wire wire = message_reader(message);
    while (wire.next < wire.end)
        read_parcel(&wire, &whole);
    struct pending pending;
    bool makes_sense = wire_finish(&wire) && ticket_take(message->value, &pending);
    if (makes_sense && message->tail.length == 0 && pending.gathered)
        pending.gathered(PMIX_ERR_NOT_FOUND, NULL, 0, pending.context, NULL, NULL);
    else if (makes_sense)
        parcel_deliver(&pending, &whole);
    buffer_clear(&whole.data);
    return makes_sense;
}
