/* A root and its branches on loopback, which send each other numbered messages and check every one.
 * Branches run on the root's loop, or in processes of their own that can be killed and frozen. */
#pragma once

#include <sys/types.h>

#include "runtime/base/system.h"
#include "runtime/tree/branch.h"
#include "runtime/tree/root.h"
#include "tests/unit/unit.h"

#define RIG_NODES 48
#define RIG_KEY "the instance's key"
#define RIG_TICKET "cloud"
#define RIG_TICKET_KEY "the ticket's key"

enum {
    RIG_HELLO = 10, /* rank: the node's number */
    RIG_NUMBERED,   /* serial, value: the length of the tail, code: whether to send it back */
    RIG_TO_ALL,     /* value: the length of the tail */
    RIG_LEAVE,      /* a node in its own process exits with status 0 */
};

/* One end of a session. */
struct end {
    struct link *link;
    int openings;
    int closings;
    int64_t sent;
    int64_t received;
    int received_by_all;
    int64_t received_at_close;
};

struct node {
    struct end here;    /* the branch's end */
    struct end at_root; /* the root's */
    struct branch *branch;
    pid_t pid;
    const char *group; /* NULL for one that is not enlisted */
    bool has_ticket;   /* as the root sees it */
    int setbacks;
    enum setback setback;
    struct error why;
};

extern struct rig {
    struct event_base *base;
    struct root *root;
    int local_listener;
    int tcp_listener;
    char *local_address;
    char *tcp_address;
    struct contact own;
    struct contact contact; /* for the next node: at first, the TCP address and the key */
    struct timing timing;
    bool is_ticket_revoked;
    bool takes_children;
    struct node nodes[RIG_NODES];
    int node_count;
} rig;

int rig_set_up(void **state);
int rig_tear_down(void **state);
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

/* Runs the loop once, for a moment at most. Fails the test if it has gone on far too long. */
void rig_turn(void);
#define RUN_UNTIL(condition) \
    while (!(condition))     \
    rig_turn()

void rig_start_root(void);
/* Destroys the root's links, then the root. The listeners stay. */
void rig_stop_root(void);
/* The same, but no goodbye reaches a node over TCP. */
void rig_crash_root(void);
void rig_set_text(char **text, const char *value);
/* Replaces the addresses of `rig.contact`. `second` may be NULL. */
void rig_aim(const char *first, const char *second);
/* A listener on loopback, and its address, to free. */
int rig_listen(char **address);
int rig_connect(const char *address);

/* The first only starts it. The others wait until the root has met it. */
struct node *rig_add(const char *group);
struct node *rig_join(const char *group);
struct node *rig_fork(const char *group);
/* Adds a node that must get that setback, in those words, and no session. */
void rig_expect_setback(enum setback setback, const char *words);
int rig_wait(struct node *node);

/* NULL for the root. */
struct node *rig_parent(const struct node *node);
int rig_depth(const struct node *node);
int rig_children(const struct node *parent);

void end_send(struct end *end, int64_t length, bool wants_echo);
void end_hang_up(struct end *end);
void rig_send_to_all(int type, int64_t length);
/* Returns once a message has been to the node and back. */
void rig_ping(struct node *node);

/* The TCP connections in this process. */
size_t rig_connections(int *fds, size_t most);
