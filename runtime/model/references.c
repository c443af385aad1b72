#include "runtime/model/references.h"

struct job *job_refer(struct wire *wire, const struct model *model, struct job *job)
{
    int64_t id = job ? job->id : 0;
    wire_int64(wire, &id);
    job = wire_is_reading(wire) ? model_job(model, id) : job;
    wire_check(wire, job);
    return wire->failed ? NULL : job;
}

struct step *step_refer(struct wire *wire, const struct model *model, struct step *step)
{
    struct job *job = job_refer(wire, model, step ? step->job : NULL);
    if (!job)
        return NULL;
    int64_t number = wire_bounded(wire, step ? step->number : 0, (int64_t)job->spec.step_count);
    return wire->failed ? NULL : &job->steps[number];
}

struct attempt *attempt_refer(struct wire *wire, const struct model *model, struct attempt *attempt)
{
    int64_t serial = attempt ? attempt->serial : 0;
    wire_int64(wire, &serial);
    attempt = wire_is_reading(wire) ? model_attempt(model, serial) : attempt;
    wire_check(wire, attempt);
    return wire->failed ? NULL : attempt;
}

struct part *part_refer(struct wire *wire, const struct model *model, struct part *part)
{
    struct attempt *attempt = attempt_refer(wire, model, part ? part->attempt : NULL);
    if (!attempt)
        return NULL;
    int64_t position = wire_bounded(wire, part ? part - attempt->parts : 0, (int64_t)attempt->part_count);
    return wire->failed ? NULL : &attempt->parts[position];
}

struct node *node_refer(struct wire *wire, const struct model *model, struct node *node)
{
    int64_t id = node ? node->id : 0;
    int64_t serial = node ? node->serial : 0;
    wire_int64(wire, &id);
    wire_int64(wire, &serial);
    node = wire_is_reading(wire) ? model_node(model, id) : node;
    if (!node || node->serial != serial)
        DL_SEARCH_SCALAR(model->retired, node, serial, serial);
    wire_check(wire, node);
    return wire->failed ? NULL : node;
}
