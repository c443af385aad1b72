#include "runtime/link/contact.h"

#include <stdlib.h>

void contact_transfer(struct wire *wire, struct contact *contact)
{
    wire_strings(wire, &contact->addresses);
    wire_text(wire, &contact->key);
    wire_text(wire, &contact->ticket);
    WIRE_BOUNDED(wire, contact->auth, AUTH_COUNT);
    wire_text(wire, &contact->munge_socket);
}

struct contact contact_copy(const struct contact *contact)
{
    struct contact copy = {.key = contact->key ? xstrdup(contact->key) : NULL,
                           .ticket = contact->ticket ? xstrdup(contact->ticket) : NULL,
                           .auth = contact->auth,
                           .munge_socket = contact->munge_socket ? xstrdup(contact->munge_socket) : NULL};
    strings_extend(&copy.addresses, contact->addresses.items);
    return copy;
}

void contact_clear(struct contact *contact)
{
    strings_clear(&contact->addresses);
    free(contact->key);
    free(contact->ticket);
    free(contact->munge_socket);
    *contact = (struct contact){0};
}
