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

void contact_clear(struct contact *contact)
{
    strings_clear(&contact->addresses);
    free(contact->key);
    free(contact->ticket);
    free(contact->munge_socket);
    *contact = (struct contact){0};
}
