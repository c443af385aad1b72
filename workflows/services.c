#include "workflows/services.h"

#include <strings.h>

#include "workflows/values.h"

static void declare_variable(struct draft *draft, const char *suffix)
{
    struct reader *reader = draft->reader;
    char *name = service_variable(draft->step->name, suffix);
    size_t other;
    strings_adopt(&reader->service_names, name);
    if (!names_find(&reader->services, name, &other)) {
        names_add(&reader->services, name, draft->position);
        return;
    }
    diagnose(draft->list, draft->name->at,
             "the services \"%s\" and \"%s\" would be found by the same variables",
             reader->job->steps[other].name, draft->step->name);
    advise(draft->list, "rename one of them");
}

void services_read(struct draft *draft, const struct entry *entry)
{
    draft->step->service = value_truth(draft->list, entry);
    if (!draft->step->service || draft->trial)
        return;
    declare_variable(draft, "ADDRESS");
    declare_variable(draft, "PORT");
}

void services_read_ready_timeout(struct draft *draft, const struct entry *entry)
{
    value_duration(draft->list, entry->value, &draft->step->ready_timeout_ms);
    if (draft->step->ready_timeout_ms > 0)
        return;
    diagnose(draft->list, entry->value->at, "no service can be ready in no time");
    advise(draft->list, "give a longer time, such as 5m");
}

void services_check(struct draft *draft)
{
    const struct step_spec *step = draft->step;
    if (!step->service)
        return;
    if (!draft->needed_by) {
        diagnose(draft->list, draft->name->at, "no step needs the service \"%s\", so it would never start",
                 step->name);
        advise(draft->list, "add it to the needs of the steps that use it");
    }
    if (step->list.kind != LISTING_NONE || step->indices_from != NO_STEP || idset_count(&step->indices) > 1) {
        diagnose(draft->list, draft->name->at, "the service \"%s\" cannot have several indices", step->name);
        advise(draft->list, "give it count: 1, and use \"tasks\" for several processes");
    }
}
