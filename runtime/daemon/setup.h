/* What a command tells each musterd that it starts, as the tail of a MESSAGE_SETUP. */
#pragma once

#include "runtime/link/contact.h"
#include "runtime/link/frame.h"
#include "runtime/model/offer.h"
#include "runtime/providers/allocation.h"

/* In a standing instance's folder: a line for each burst that it could not release as it ended. */
#define LEAKS_FILE "unreleased"

/* For "musterd instance". */
struct setup {
    char *state;              /* absolute; NULL to keep none */
    bool is_standing;         /* otherwise it ends when its command has gone and it has no job */
    bool is_detached;         /* so it must not keep its command's stderr */
    int64_t owner_generation; /* of the last standing instance, which the command has judged to be gone */
    struct allocation allocation;
    struct offer offer;
    char *listen; /* or NULL */
    struct settings settings;
};

/* For "musterd node". */
struct node_orders {
    struct contact contact;
    struct offer offer;
    char *key_file; /* that holds the key, where the orders travel in clear and MUNGE will not do; or NULL */
    int64_t offset; /* or ANY_NODE_ID */
    char *group;
    int *cores; /* the most that the node with each index may offer, as in an allotted_host */
    size_t core_count;
    int64_t join_timeout_ms;
    enum gatherer gatherer; /* that it must be able to use */
    bool is_private;        /* its instance cannot come back, once nothing listens */
    bool is_away;           /* see AGENT_AWAY */
    bool is_by_hand;        /* a user has started it, and is told what happens */
    bool detaches;          /* once it has joined, so that what started it can end */
    char *lock; /* starts the name of a local socket that each node holds, so that none is started twice; or
                   NULL */
};

void setup_transfer(struct wire *wire, struct setup *setup);
void setup_clear(struct setup *setup);

/* Appends them as a frame. */
void node_orders_encode(struct node_orders *orders, struct buffer *out);
void node_orders_transfer(struct wire *wire, struct node_orders *orders);
void node_orders_clear(struct node_orders *orders);

/* Fills a zeroed contact from the CONTACT_FILE in `folder`. Its first address is the local one. `*rebind`,
 * unless NULL, gets what to listen on so as to have the others again. */
int contact_read(const char *folder, struct contact *contact, char **rebind, struct error *error);
/* What that file holds. */
void contact_encode(struct contact *contact, char *rebind, struct buffer *out);
/* Drops the addresses that mean something else on another machine. */
void contact_keep_distant(struct contact *contact);
