/* What the parts of a branch share: branch.c holds its session, uplink.c its way to the root, and relay.c its
 * children. */
#pragma once

#include "runtime/tree/dial.h"
#include "runtime/tree/fan.h"
#include "runtime/tree/gate.h"
#include "runtime/tree/stream.h"

/* Why it is dialling. */
enum errand {
    ERRAND_NONE,
    ERRAND_OFFER,   /* dropped after one failure */
    ERRAND_SILENCE, /* dropped if the root is heard after all */
    ERRAND_ORPHAN,
};

struct branch {
    struct event_base *base;
    const struct branch_handler *handler;
    void *context;
    struct contact contact;
    bool takes_children;
    struct terms terms;
    int64_t node;
    struct event *tick;
    int64_t beat_due_ms;
    int64_t heard_ms;
    bool is_leaving;

    int64_t session; /* 0 between two */
    int64_t epoch;
    bool is_open; /* the root has answered for this session */
    struct stream stream;
    struct link_carrier carrier;
    struct link *link; /* it may outlast its session, or the session it */

    struct channel *uplink; /* or NULL */
    struct channel *former; /* the one before, held open until the root knows of the change */
    char *uplink_address;
    int64_t linked_ms;
    struct path path; /* the latest, with the timing */
    struct dial *dial;
    enum errand errand;
    int64_t offered;
    char *proven_address; /* these three from the last connection to the root itself */
    char *own_ip;
    char *root_ip;

    int listener;
    struct gate *gate;
    struct strings addresses;
    struct fan fan;
};

/* branch.c */

/* The path is new, so the session must attach again. */
void branch_rerouted(struct branch *branch);
/* A packet from the root for its own session. */
void branch_receive(struct branch *branch, const struct packet *packet);
void branch_end_session(struct branch *branch);
void branch_set_timing(struct branch *branch, const struct timing *timing);

/* uplink.c */

/* Dials the ancestors and the root. The parent is among them only if there is no uplink. */
void uplink_seek(struct branch *branch, enum errand errand);
void uplink_consider_offer(struct branch *branch, const struct packet *offer);
void uplink_stop_dialling(struct branch *branch);
void uplink_drop_former(struct branch *branch);
void uplink_clear(struct branch *branch);

/* relay.c */

void relay_init(struct branch *branch);
/* Starts to take children, once the branch knows its own address. Safe to repeat. */
void relay_listen(struct branch *branch);
void relay_stop_listening(struct branch *branch);
/* Passes a packet from the root to wherever it is going, which may be this branch. */
void relay_down(struct branch *branch, const struct packet *packet);
void relay_announce_path(struct branch *branch);
void relay_drop_silent(struct branch *branch, int64_t now);
