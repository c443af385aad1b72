#include "launcher/takeover.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/daemon/setup.h"
#include "runtime/store/folder.h"

/* Twelve heartbeats, and as long as NFS may by default show an old time. */
#define SILENCE_MS (12 * HEARTBEAT_MS + 5000)
#define LOOK_MS 250

/* Returns the owner as last seen, and whether it beat. Only a change counts, since clocks may differ. */
static bool hear_heartbeat(const char *folder, const char *what, struct owner *owner)
{
    owner_find(folder, owner);
    struct owner first = *owner;
    if (first.state == OWNER_ELSEWHERE)
        say("%s was running on %s: listening for its heartbeat, for up to %d s", what, first.host,
            SILENCE_MS / 1000);
    for (int64_t deadline = now_ms() + SILENCE_MS; owner->state == OWNER_ELSEWHERE && now_ms() < deadline;) {
        if (owner->generation != first.generation || owner->heartbeat_ns != first.heartbeat_ns)
            return true;
        usleep(LOOK_MS * 1000);
        owner_find(folder, owner);
    }
    return false;
}

int takeover_instance(struct session *session, bool forced, struct error *error)
{
    char *folder = session_find_owner(session, 0);
    struct owner *owner = &session->owner;
    bool is_alive = owner->state == OWNER_HERE || (!forced && hear_heartbeat(folder, "an instance", owner));
    free(folder);
    return is_alive ? error_set(error, "an instance is running in %s already, on %s: \"muster stop\" ends it",
                                session->state, owner->host)
                    : 0;
}

int takeover_read_origin(struct session *session, int64_t job, bool forced, struct origin *origin,
                         struct error *error)
{
    char *folder = state_job_folder(session->state, job);
    struct owner owner;
    char *what = xasprintf("job %" PRId64, job);
    bool is_alive = !forced && hear_heartbeat(folder, what, &owner);
    free(what);
    if (forced)
        owner_find(folder, &owner);
    free(folder);
    if (is_alive)
        return error_set(error, "job %" PRId64 " is still running on %s: wait for it, or cancel it there",
                         job, owner.host);
    if (!forced && session_awaits_adoption(session, &owner))
        return error_set(error,
                         "the instance of job %" PRId64 " was killed, and its tasks may still be running: "
                         "\"muster start\" adopts them, and --force runs them again",
                         job);
    session->dead_generation = owner.generation;
    struct answer answer = {0};
    if (session_ask(session, &(struct message){.type = MESSAGE_ORIGIN, .job = job}, &answer, error) < 0)
        return -1;
    struct wire wire = message_reader(&answer.last);
    origin_transfer(&wire, origin);
    answer_clear(&answer);
    return wire_finish(&wire) ? 0 : error_set(error, "the record of job %" PRId64 " arrived damaged", job);
}
