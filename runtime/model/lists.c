#include "runtime/model/lists.h"

#include <inttypes.h>

#include "runtime/model/failure.h"
#include "runtime/model/needs.h"
#include "runtime/model/nodes.h"
#include "runtime/model/step.h"

static int parse(struct step *step, const struct buffer *text, struct idset *indices, struct error *error)
{
    const struct list_spec *list = &step->spec->list;
    if (listing_parse(list->kind, list->file, text, &step->items, error) < 0)
        return -1;
    if (items_count(&step->items) - 1 > INT64_MAX - list->start)
        return error_set(error, "with this \"start\", %s would give an index over the limit of 2^63-1",
                         list->file);
    int64_t last = list->start + (items_count(&step->items) - 1);
    idset_add_range(indices, list->start, last);
    if (step->is_numbered &&
        (idset_next(&step->indices, IDSET_NONE) < list->start || idset_last(&step->indices) > last))
        return error_set(error, "--indices names some that %s lacks: it gives %" PRId64 "-%" PRId64,
                         list->file, list->start, last);
    return 0;
}

void lists_load(struct model *model, struct step *step, const struct buffer *text)
{
    struct error error;
    struct idset indices = {0};
    if (parse(step, text, &indices, &error) < 0) {
        items_clear(&step->items);
        step_fail(model, step, error.text, EXIT_MUSTER);
    } else if (!step->is_numbered) {
        needs_number(model, step, &indices);
    }
    step_touch(model, step);
    idset_clear(&indices);
}

void lists_variables(const struct step *step, int64_t index, struct strings *variables)
{
    for (size_t i = 0; i < step->spec->list_step_count; i++) {
        const struct step *source = &step->job->steps[step->spec->list_steps[i]];
        const struct list_spec *list = &source->spec->list;
        items_variables(list->kind == LISTING_NONE ? &list->items : &source->items, index - list->start,
                        variables);
    }
}

void attempt_variables(const struct attempt *attempt, struct strings *variables)
{
    const struct step *step = attempt->step;
    lists_variables(step, attempt->index, variables);
    for (size_t i = 0; i < step->spec->need_count && step->uses_services; i++) {
        const struct step *service = step_needed(step, i);
        if (!service->spec->service)
            continue;
        char *address = service_variable(service->spec->name, "ADDRESS");
        char *port = service_variable(service->spec->name, "PORT");
        env_add(variables, address, nodes_address(step->job->model, service->address));
        env_add_number(variables, port, service->port);
        free(port);
        free(address);
    }
}
