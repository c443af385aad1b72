#include "launcher/inflow.h"

#include <stdlib.h>
#include <uthash.h>
#include <utlist.h>

#include "runtime/base/loop.h"
#include "runtime/link/protocol.h"
#include "runtime/link/queue.h"

/* A long line loses the floor when its node is silent for this long, though it has credit. */
#define PAUSE_MS 500

struct node_flow {
    int64_t node;
    int64_t seen, shown; /* places in its output */
    int64_t owed;        /* cost */
    UT_hash_handle hh;
    struct node_flow *next_owed;
};

struct inflow {
    inflow_shower *show;
    void *context;
    struct node_flow *sources;
    struct node_flow *owed;
    struct node_flow *floor;
    struct queue held;
    struct event *pause;
    bool is_stalled;
    bool was_stalled; /* during this pause */
};

static struct node_flow *source_of(struct inflow *inflow, int64_t node)
{
    struct node_flow *source;
    HASH_FIND(hh, inflow->sources, &node, sizeof node, source);
    if (!source) {
        source = xcalloc(1, sizeof *source);
        source->node = node;
        HASH_ADD(hh, inflow->sources, node, sizeof source->node, source);
    }
    return source;
}

static void owe(struct inflow *inflow, struct node_flow *source, int64_t cost)
{
    if (source->owed < CREDIT_STEP && source->owed + cost >= CREDIT_STEP)
        LL_PREPEND2(inflow->owed, source, next_owed);
    source->owed += cost;
}

static void await_pause(struct inflow *inflow)
{
    inflow->was_stalled = inflow->is_stalled;
    timer_set(inflow->pause, PAUSE_MS);
}

static void offer(struct inflow *inflow, struct message *output)
{
    struct node_flow *source = source_of(inflow, output->node);
    if (inflow->floor && inflow->floor != source) {
        queue_add(&inflow->held, output);
        return;
    }
    inflow->floor = output->value == OUTPUT_MID_LINE ? source : NULL;
    if (output->value == OUTPUT_MID_LINE)
        await_pause(inflow);
    source->shown = output->number;
    owe(inflow, source, output_cost(output));
    inflow->show(inflow->context, output);
}

static void release_held(struct inflow *inflow)
{
    while (!inflow->floor && inflow->held.first) {
        struct queue held = inflow->held;
        inflow->held = (struct queue){0};
        struct node_flow *holder = NULL;
        for (struct message output; queue_take(&held, &output); buffer_clear(&output.tail)) {
            /* Once anything is held back again, only the line that is under way may pass it. */
            if (inflow->held.first && (!inflow->floor || inflow->floor != holder))
                queue_add(&inflow->held, &output);
            else
                offer(inflow, &output);
            holder = inflow->floor;
        }
    }
}

static void on_pause(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct inflow *inflow = context;
    if (inflow->floor && inflow->was_stalled) {
        await_pause(inflow);
        return;
    }
    inflow->floor = NULL;
    release_held(inflow);
}

void inflow_add(struct inflow *inflow, struct message *output)
{
    struct node_flow *source = source_of(inflow, output->node);
    if (output->number <= source->seen) {
        owe(inflow, source, output_cost(output));
        return;
    }
    source->seen = output->number;
    offer(inflow, output);
    release_held(inflow);
}

void inflow_flush(struct inflow *inflow)
{
    while (inflow->held.first) {
        inflow->floor = NULL;
        release_held(inflow);
    }
}

void inflow_credit(struct inflow *inflow, struct link *link)
{
    inflow->is_stalled = !link;
    inflow->was_stalled |= inflow->is_stalled;
    for (struct node_flow *source; link && (source = inflow->owed); inflow->owed = source->next_owed) {
        source->owed = 0;
        link_send(link,
                  &(struct message){.type = MESSAGE_CREDIT, .node = source->node, .number = source->shown});
    }
}

struct inflow *inflow_create(struct event_base *base, inflow_shower *show, void *context)
{
    struct inflow *inflow = xcalloc(1, sizeof *inflow);
    *inflow = (struct inflow){show, context, .pause = must(evtimer_new(base, on_pause, inflow))};
    return inflow;
}

void inflow_destroy(struct inflow *inflow)
{
    struct node_flow *source = inflow->sources;
    HASH_CLEAR(hh, inflow->sources);
    while (source) {
        struct node_flow *next = source->hh.next;
        free(source);
        source = next;
    }
    queue_clear(&inflow->held);
    event_free(inflow->pause);
    free(inflow);
}
