#include "tests/unit/meter_rig.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/keeper/cgroups.h"
#include "runtime/keeper/children.h"
#include "tests/unit/unit.h"

#define PATIENCE_MS 60000
#define TURN_MS 2

struct rig rig;

static int subject, file;
static int64_t deadline_ms;

static void on_out_of_memory(void *owner, int task, const char *why)
{
    struct trial *trial = owner;
    assert_null(trial->named_why);
    trial->named_task = task;
    trial->named_why = xstrdup(why);
    tally_kill_task(trial->tally, task);
}

static void on_excess_changed(void *owner, int64_t excess_bytes)
{
    struct trial *trial = owner;
    trial->excess_reports++;
    trial->excess_bytes = excess_bytes;
}

void rig_prepare(void)
{
    char *path = sibling_program("meter_subject");
    char *name = sibling_program("meter-XXXXXX");
    int first = open(path, O_RDONLY | O_CLOEXEC);
    /* Above the descriptors that a task is given. */
    subject = fcntl(first, F_DUPFD_CLOEXEC, 10);
    file = mkostemp(name, O_CLOEXEC);
    if (subject < 0 || file < 0)
        abort();
    unlink(name);
    close(first);
    free(name);
    free(path);
}

int rig_set_up(void **state)
{
    (void)state;
    static const struct meter_handler handler = {on_out_of_memory, on_excess_changed};
    struct error error;
    struct statfs system;
    rig = (struct rig){.base = loop_create(&error), .watch = children_watch(&error), .file = file};
    rig.name = xasprintf("muster-test-%.12s", token_create().text);
    rig.meter = meter_create(rig.base, rig.watch, rig.name, &handler);
    rig.file_is_on_disk = fstatfs(file, &system) == 0 && system.f_type != TMPFS_MAGIC;
    deadline_ms = now_ms() + PATIENCE_MS;
    return pipe2(rig.orders, O_CLOEXEC) || pipe2(rig.answers, O_CLOEXEC | O_NONBLOCK) || ftruncate(file, 0) ||
           lseek(file, 0, SEEK_SET);
}

static bool has_cgroup(const char *controller)
{
    bool unified = false;
    char *own = cgroups_own_folder(controller, &unified);
    char *folder = path_join(own ? own : CGROUP_ROOT, rig.name);
    bool exists = access(folder, F_OK) == 0;
    free(folder);
    free(own);
    return exists;
}

int rig_tear_down(void **state)
{
    (void)state;
    children_kill(rig.watch, NULL);
    for (size_t i = 0; i < COUNT_OF(rig.trials); i++) {
        tally_close(rig.trials[i].tally);
        free(rig.trials[i].mark);
        free(rig.trials[i].named_why);
        close(rig.orders[i]);
        close(rig.answers[i]);
    }
    meter_destroy(rig.meter);
    event_base_free(rig.base);
    close(rig.watch);
    bool has_left_any = has_cgroup("memory") || has_cgroup("");
    free(rig.name);
    return has_left_any;
}

bool rig_use(enum gatherer gatherer, int64_t interval_ms)
{
    struct error error;
    return meter_configure(rig.meter, gatherer, interval_ms, &error) == 0;
}

struct trial *rig_trial(int number)
{
    struct trial *trial = &rig.trials[number];
    if (!trial->tally) {
        trial->mark = xasprintf("MARK=%s-%d", rig.name, number);
        trial->tally = tally_open(rig.meter, trial->mark, trial);
    }
    return trial;
}

__attribute__((noinline)) static pid_t launch(char **words, char **env, const int doors[MOST_DOORS],
                                              int given)
{
    pid_t pid = vfork();
    if (pid != 0)
        return pid;
    for (int i = 0; i < MOST_DOORS; i++)
        if (doors[i] >= 0 && write(doors[i], "0", 1) < 0)
            _exit(98);
    setpgid(0, 0);
    dup2(rig.orders[0], STDIN_FILENO);
    dup2(rig.answers[1], STDOUT_FILENO);
    dup2(given, 3);
    fexecve(subject, words, env);
    _exit(98);
}

pid_t rig_start(struct trial *trial, const char *script)
{
    struct strings words = {0};
    strings_add(&words, "meter_subject");
    strings_split(&words, script, " ");
    int doors[MOST_DOORS];
    struct gauge *gauge = gauge_prepare(trial->tally, trial->tasks++, doors);
    pid_t pid = launch(words.items, (char *[]){trial->mark, NULL}, doors, rig.file);
    gauge_start(gauge, pid);
    strings_clear(&words);
    assert_true(pid > 0);
    return pid;
}

void rig_turn(void)
{
    assert_true(now_ms() < deadline_ms);
    struct timeval turn = timeval_from_ms(TURN_MS);
    event_base_loopexit(rig.base, &turn);
    event_base_dispatch(rig.base);
    for (struct ending ending; meter_reap(rig.meter, 0, &ending);) {
        rig.endings++;
        rig.failures += ending.status != 0;
        rig.out_of_memory_endings += ending.out_of_memory != NULL;
    }
}

struct saying rig_hear(void)
{
    struct saying saying;
    RIG_UNTIL(read(rig.answers[0], &saying, sizeof saying) == sizeof saying);
    return saying;
}

void rig_release(int count)
{
    for (int i = 0; i < count; i++)
        assert_int_equal(write(rig.orders[1], "", 1), 1);
}

void rig_finish(void)
{
    RIG_UNTIL(waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) < 0);
}
