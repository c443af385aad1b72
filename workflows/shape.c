#include "workflows/shape.h"

#include <inttypes.h>
#include <sys/param.h>

#include "runtime/base/units.h"
#include "workflows/values.h"

static int read_count(struct draft *draft, const struct entry *entry)
{
    int64_t count;
    struct error error;
    if (number_parse(entry->value->text, 1, MOST_TASKS, &count, &error) < 0)
        draft->shape.broken = true;
    if (!draft->shape.blamed || !draft->inherited)
        draft->shape.blamed = entry->value;
    draft->shape.inherits |= draft->inherited;
    return (int)value_number(draft->list, entry, 1, MOST_TASKS);
}

void shape_read_tasks(struct draft *draft, const struct entry *entry)
{
    draft->program->tasks = read_count(draft, entry);
    draft->shape.has_tasks = true;
}

void shape_read_nodes(struct draft *draft, const struct entry *entry)
{
    draft->step->nodes = read_count(draft, entry);
}

void shape_read_tasks_per_node(struct draft *draft, const struct entry *entry)
{
    draft->step->tasks_per_node = read_count(draft, entry);
}

void shape_read_group(struct draft *draft, const struct entry *entry)
{
    if (value_is_name(draft->list, entry->value, "a group"))
        draft->step->group = xstrdup(entry->value->text);
}

void shape_read_span_groups(struct draft *draft, const struct entry *entry)
{
    draft->step->spans_groups = value_truth(draft->list, entry);
}

static void advise_counts(struct draft *draft, const char *fix)
{
    blame_step(draft->list, draft->trial ? NULL : draft->step->name);
    advise(draft->list, "%s%s", fix, draft->shape.inherits ? " (\"defaults\" gives some of these)" : "");
}

static void derive_tasks(struct draft *draft)
{
    struct step_spec *step = draft->step;
    step->nodes = MAX(step->nodes, 1);
    int64_t tasks = (int64_t)step->nodes * MAX(step->tasks_per_node, 1);
    if (tasks <= MOST_TASKS) {
        draft->program->tasks = (int)tasks;
        return;
    }
    diagnose(draft->list, draft->shape.blamed->at, "%d nodes of %d tasks pass the limit of %d tasks",
             step->nodes, step->tasks_per_node, MOST_TASKS);
    advise_counts(draft, "lower \"nodes\" or \"tasks-per-node\"");
}

static void check_tasks(struct draft *draft)
{
    const struct step_spec *step = draft->step;
    int tasks = draft->program->tasks;
    int64_t product = (int64_t)step->nodes * step->tasks_per_node;
    if (product && product != tasks) {
        diagnose(draft->list, draft->shape.blamed->at,
                 "\"nodes\" (%d) times \"tasks-per-node\" (%d) is %" PRId64 ", but \"tasks\" is %d",
                 step->nodes, step->tasks_per_node, product, tasks);
        advise_counts(draft, "make them agree, or give only two of the three");
    } else if (tasks < step->nodes) {
        diagnose(draft->list, draft->shape.blamed->at, "there are fewer \"tasks\" (%d) than \"nodes\" (%d)",
                 tasks, step->nodes);
        advise_counts(draft, "lower \"nodes\", or use \"tasks-per-node\" for a count on each");
    }
}

void shape_settle(struct draft *draft)
{
    struct step_spec *step = draft->step;
    if (!draft->shape.blamed || draft->shape.broken)
        return;
    if (!draft->shape.has_tasks) {
        derive_tasks(draft);
    } else if (step->nodes) {
        check_tasks(draft);
    } else if (step->tasks_per_node) {
        step->tasks_per_node = MIN(step->tasks_per_node, draft->program->tasks);
        step->nodes = howmany(draft->program->tasks, step->tasks_per_node);
    }
}

int shape_most_on_a_node(const struct draft *draft)
{
    const struct step_spec *step = draft->step;
    return step->tasks_per_node ? step->tasks_per_node : howmany(draft->program->tasks, MAX(step->nodes, 1));
}
