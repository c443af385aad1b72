/* What an instance's keeper holds for one controller after another: its sockets, key, journal and ownership.
 */
#pragma once

#include "runtime/daemon/setup.h"

struct premises {
    const struct setup *setup;
    pid_t keeper;
    const char *name; /* of the socket for commands; the contact's first address */
    int commands;
    int nodes; /* a local socket too */
    int tcp;   /* or -1 */
    struct contact contact;
    struct buffer contact_file; /* empty without `tcp` */
    int journal[2];

    /* A standing instance's: */
    char *folder;
    int64_t generation;
    int journal_copy[2];
    bool is_inherited; /* from a keeper that was killed */
};

/* Call premises_close() even on failure. */
int premises_open(struct premises *premises, const struct setup *setup, struct error *error);
/* The address of `nodes`, to free. */
char *premises_node_address(const struct premises *premises);
/* Gives `contact` those for other machines, or if there are none the loopback one. */
void premises_distant_addresses(const struct premises *premises, struct contact *contact);
/* So that nodes and commands learn that the instance has gone; also for a child that is no controller. */
void premises_stop_listening(struct premises *premises);
/* With `has_ended`, nothing is left for a later instance to adopt. */
void premises_close(struct premises *premises, bool has_ended);
