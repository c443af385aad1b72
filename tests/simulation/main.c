/* Runs the seeds in a child, so that the seed is told however that dies. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/simulation/simulation.h"

#define USUAL_SEEDS 1000

struct shared {
    int64_t seed;
    int64_t sights[SIGHT_COUNT];
    char verdict[VERDICT_SIZE];
};

static int64_t setting(const char *name, int64_t otherwise)
{
    return getenv(name) ? strtoll(getenv(name), NULL, 10) : otherwise;
}

static bool seeds_pass(struct shared *shared, int64_t first, int64_t count, bool hides_attempts)
{
    snprintf(shared->verdict, VERDICT_SIZE, "the simulation died");
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        for (shared->seed = first; shared->seed < first + count; shared->seed++) {
            sim = (struct simulation){.traces = setting("SIM_TRACE", 0),
                                      .hides_attempts = hides_attempts,
                                      .sights = shared->sights,
                                      .verdict = shared->verdict};
            simulate((uint64_t)shared->seed);
        }
        shared->seed--;
        snprintf(shared->verdict, VERDICT_SIZE, "this seed or an earlier one has leaked");
        exit(0);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/* A simulation that no longer reaches these would pass whatever the product did. */
static bool has_seen_everything(const struct shared *shared)
{
    static const char *const names[SIGHT_COUNT] = {
        [SIGHT_ATTEMPT] = "first attempts",
        [SIGHT_RETRY] = "retries",
        [SIGHT_FOLLOWER] = "followers",
        [SIGHT_STOPPED_FOLLOWER] = "followers that start after being stopped",
        [SIGHT_FENCE] = "fences",
        [SIGHT_INPUT] = "pieces of input",
        [SIGHT_FULL_WINDOW] = "waits for credit",
        [SIGHT_LIST] = "lists",
        [SIGHT_JOB_DONE] = "jobs done",
        [SIGHT_CRASH] = "crashes",
        [SIGHT_CRASH_IN_RECOVERY] = "crashes during a recovery",
        [SIGHT_CRASH_AT_SNAPSHOT] = "crashes at a snapshot",
        [SIGHT_DISOWNED] = "attempts lost with the head",
        [SIGHT_NODE_LOST] = "retries after a node's loss",
        [SIGHT_STALL] = "stalls of the store",
        [SIGHT_RESIZE_GRANTED] = "resizes granted",
        [SIGHT_RESIZE_REFUSED] = "resizes refused",
        [SIGHT_RESIZE_QUEUED] = "resizes queued",
        [SIGHT_RESIZE_WITHDRAWN] = "resizes withdrawn",
        [SIGHT_REFIT] = "refits",
        [SIGHT_MEASUREMENT] = "measurements",
    };
    bool has_seen = true;
    for (size_t i = 0; i < SIGHT_COUNT; i++) {
        printf("%10" PRId64 " %s\n", shared->sights[i], names[i]);
        has_seen &= shared->sights[i] > 0;
    }
    return has_seen;
}

static bool catches_broken_reconciliation(struct shared *shared)
{
    bool is_caught = !seeds_pass(shared, 1, 100, true) && strstr(shared->verdict, "starts twice");
    printf("a broken reconciliation is %s seed %" PRId64 ": %s\n", is_caught ? "caught by" : "MISSED, up to",
           shared->seed, shared->verdict);
    return is_caught;
}

int main(void)
{
    struct shared *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return 1;
    int64_t count = setting("SIM_SEEDS", USUAL_SEEDS);
    if (!seeds_pass(shared, setting("SIM_FIRST_SEED", 1), count, false)) {
        printf("seed %" PRId64 ": %s\nto watch it: SIM_FIRST_SEED=%" PRId64 " SIM_SEEDS=1 SIM_TRACE=1\n",
               shared->seed, shared->verdict, shared->seed);
        return 1;
    }
    printf("%" PRId64 " seeds passed\n", count);
    return count < USUAL_SEEDS || (has_seen_everything(shared) && catches_broken_reconciliation(shared)) ? 0
                                                                                                         : 1;
}
