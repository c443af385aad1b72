#include <inttypes.h>
#include <stdlib.h>

#include "launcher/commands.h"
#include "launcher/enclosing.h"
#include "launcher/table.h"
#include "launcher/target.h"
#include "runtime/base/units.h"
#include "runtime/store/folder.h"

static json_t *node_json(const struct roster_entry *node)
{
    const struct node_facts *facts = &node->facts;
    const int64_t *offered = node->offered.of;
    const int64_t *left = node->free.of;
    return json_pack(
        "{sI so so so ss si sI sI sI sI sI sI}", "id", (json_int_t)facts->id, "host", json_text(facts->host),
        "parent", node->parent == NO_PARENT ? json_null() : json_integer(node->parent), "group",
        json_text(facts->group), "state", node_state_name(node->state), "pid", facts->pid, "cores",
        (json_int_t)offered[RESOURCE_CORES], "free_cores", (json_int_t)left[RESOURCE_CORES], "gpus",
        (json_int_t)offered[RESOURCE_GPUS], "free_gpus", (json_int_t)left[RESOURCE_GPUS], "memory_bytes",
        (json_int_t)offered[RESOURCE_MEMORY], "free_memory_bytes", (json_int_t)left[RESOURCE_MEMORY]);
}

static void print_json(const struct roster *roster)
{
    json_t *nodes = json_array();
    for (size_t i = 0; i < roster->node_count; i++)
        json_array_append_new(nodes, node_json(&roster->nodes[i]));
    json_print(json_pack("{s{si so} so so}", "controller", "pid", roster->pid, "address",
                         roster->address ? json_text(roster->address) : json_null(), "nodes", nodes,
                         "messages", json_texts(&roster->notes)));
}

static char *amount_cell(const struct roster_entry *node, enum resource resource)
{
    struct quantity (*format)(int64_t) = resource == RESOURCE_MEMORY ? size_format : number_format;
    if ((node->offered.of[resource] == 0 && node->free.of[resource] == 0) || node->state == NODE_LOST)
        return xstrdup("-");
    int64_t left = node->free.of[resource];
    struct quantity offered = format(node->offered.of[resource]);
    return left < 0 ? xasprintf("0/%s (%s over)", offered.text, format(-left).text)
                    : xasprintf("%s/%s", format(left).text, offered.text);
}

static void print_table(const struct roster *roster)
{
    char *heading[] = {"ID",         "HOST",      "GROUP",       "STATE", "PARENT",
                       "FREE CORES", "FREE GPUS", "FREE MEMORY", NULL};
    struct table cells = {0};
    table_extend(&cells, heading);
    for (const struct roster_entry *node = roster->nodes; node < roster->nodes + roster->node_count; node++) {
        table_add(&cells, number_format(node->facts.id).text);
        table_add(&cells, node->facts.host);
        table_add(&cells, node->facts.group);
        table_add(&cells, node_state_name(node->state));
        table_add(&cells, node->parent == NO_PARENT ? "-" : number_format(node->parent).text);
        for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
            table_adopt(&cells, amount_cell(node, resource));
    }
    table_print(&cells, COUNT_OF(heading) - 1);
    for (size_t i = 0; i < roster->notes.count; i++)
        print_line("%s", roster->notes.items[i]);
    table_clear(&cells);
}

/* 0 for the standing instance, which is also the one to complain of if nothing runs. */
static int64_t choose_instance(struct session *session)
{
    int64_t job = enclosing_private_job(session);
    if (job)
        return job;
    free(session_find_owner(session, 0));
    struct idset jobs = {0};
    if (session->owner.state == OWNER_NONE)
        state_list_jobs(session->state, &jobs);
    while (!idset_is_empty(&jobs) && session->owner.state == OWNER_NONE) {
        job = idset_last(&jobs);
        idset_remove(&jobs, job);
        free(session_find_owner(session, job));
    }
    idset_clear(&jobs);
    return session->owner.state == OWNER_NONE ? 0 : job;
}

static int show(struct session *session, struct target *target, void *as_json, struct error *error)
{
    struct roster roster = {0};
    int result =
        session_roster(session, target->job ? target->job : choose_instance(session), &roster, error);
    if (result == 0)
        (*(bool *)as_json ? print_json : print_table)(&roster);
    roster_clear(&roster);
    return result;
}

int command_nodes(char **arguments)
{
    const char *state = NULL;
    const char *job = NULL;
    bool as_json = false;
    const struct command_line line = {
        "muster nodes", "[OPTIONS] [JOB]",
        "Lists an instance's nodes, with what each offers and has free: those "
        "of the standing instance, else of the\n"
        "newest running job, or of the job that is named. In a task, they are its own instance's.",
        "--json",
        (struct option_group[]){
            {"Options", json_option_table, &as_json}, {NULL, state_option_table, &state}, {0}}};
    enum parse_result parsed = options_parse_all(&line, arguments, &job, 0, 1);
    return parsed == PARSE_GO_ON ? target_run(state, job, show, &as_json) : options_exit_status(parsed);
}
