/* Inside the controller: requests for more nodes, and where they come from. */
#pragma once

#include "runtime/controller/state.h"

enum burst_state {
    BURST_STORED, /* the provider may or may not have it */
    BURST_ASKED,
    BURST_RELEASING,
    BURST_OVER,
    BURST_STATE_COUNT
};

/* One request. Its ticket has its name, and its nodes are those that joined with that. */
struct burst {
    /* In the journal: */
    struct burst_order order; /* with no ticket */
    int64_t token;
    enum burst_state state;
    bool has_had_nodes;
    struct idset joined; /* the ids of those that this controller has seen */

    bool is_busy;         /* with a commit or an errand */
    enum burst_verb verb; /* of the next errand, or of that one */
    int64_t due_ms;
    int64_t pause_ms; /* between checks */
    int failed_stops;
    int64_t activity;
    int64_t active_ms;
    int64_t joined_ms; /* when its latest node did */
    int64_t asker;     /* the number of a client that waits to hear */
    struct burst *prev, *next;
};

/* What has been learned of one of the settings' bursts. */
struct burst_source {
    char *name;
    uint64_t edition; /* of its settings. What was learned of another is forgotten */
    int failures;
    int64_t next_try_ms;
    char *trouble; /* or NULL */
    bool has_sample;
    struct amounts sample; /* what one of its nodes offers */
    int64_t lasts_ms;      /* and for how long, or 0 for ever */
    struct burst_source *next;
};

/* burst_life.c */
/* Takes the order's contents. */
struct burst *burst_begin(struct controller *controller, struct burst_order *order, int64_t token);
void burst_review(struct controller *controller, struct burst *burst);
void burst_release(struct controller *controller, struct burst *burst);
struct burst *bursts_find(const struct controller *controller, int64_t token);
void bursts_stored(struct controller *controller, int64_t token);
/* Tells the command that asked for it, if one waits. `failure` is NULL for a success. */
void bursts_answer(struct controller *controller, struct burst *burst, const char *failure);
void bursts_note_node(struct controller *controller, const struct node *node);
bool bursts_apply(struct controller *controller, const struct message *entry);
void bursts_transfer(struct wire *wire, struct controller *controller);
void bursts_destroy(struct controller *controller);

/* burst_sources.c */
struct burst_source *source_of(struct controller *controller, const char *name);
void source_forget(struct burst_source *source);
/* Whether the request was made with its source's present settings. */
bool source_is_unchanged(struct controller *controller, const struct burst *burst);
void source_failed(struct controller *controller, const char *name, const char *why);
/* Whether ready work could use more of its nodes. */
bool source_is_wanted(struct controller *controller, const struct burst_settings *settings);
/* Has the bursts reviewed in a moment, if there may be anything to do. */
void bursts_keep_watch(struct controller *controller);
void bursts_serve(struct client *client, const struct message *request);
/* Adds a line for each request that waits, and for each provider that fails. */
void bursts_explain(const struct controller *controller, struct strings *lines);
