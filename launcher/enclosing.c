#include "launcher/enclosing.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/base/units.h"
#include "runtime/model/expand.h"

static bool is_agent_here(const struct roster *roster, int pid)
{
    for (const struct roster_entry *node = roster->nodes; node < roster->nodes + roster->node_count; node++)
        if (node->facts.pid == pid && node->state != NODE_LOST && strcmp(node->facts.host, host_name()) == 0)
            return true;
    return false;
}

/* Agents are subreapers, so a task's own stays among its ancestors, through nested commands too. */
bool enclosing_is(struct session *session, int64_t job)
{
    struct roster roster = {0};
    int ancestor = 0;
    if (getenv(MARK_VARIABLE) && session_roster(session, job, &roster, &(struct error){0}) == 0)
        ancestor = getppid();
    while (ancestor > 0 && !is_agent_here(&roster, ancestor))
        ancestor = process_parent(ancestor);
    roster_clear(&roster);
    return ancestor > 0;
}

/* The variable alone is no proof, since a launch that keeps no state has an id too. */
int64_t enclosing_private_job(struct session *session)
{
    const char *text = getenv(task_variable_name(VARIABLE_JOB));
    int64_t job = 0;
    if (!text || number_parse(text, 1, INT64_MAX, &job, &(struct error){0}) < 0)
        return 0;
    free(session_find_owner(session, job));
    return session->owner.state != OWNER_NONE && !session->owner.is_standing && enclosing_is(session, job)
               ? job
               : 0;
}
