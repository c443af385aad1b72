#include "launcher/watch.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "launcher/watch_screen.h"
#include "runtime/base/loop.h"
#include "runtime/base/system.h"

#define SCREEN_PAUSE_MS 500
#define SNAPSHOT_PAUSE_MS 1000
/* A controller that is slow to answer is left alone for this many times as long, up to a limit. */
#define PATIENCE 4
#define LONGEST_PAUSE_MS 5000
/* After this long without an answer, the picture says that it is out of date. */
#define SILENCE_MS 3000

static const struct frame snapshot_frame = {.columns = 99, .lines = 200};

struct watcher {
    struct session *session;
    struct target *target;
    bool as_json;
    bool has_screen;
    struct lookout lookout;
    struct overview overview;
    struct buffer printed; /* the gist of the last snapshot */
    struct event *silence;
    bool is_silent;
};

/* All but the rates and times left, which change with the mere passing of time. */
static void take_gist(const struct overview *overview, struct buffer *gist)
{
    struct overview still = *overview;
    still.rows = xcalloc(still.row_count + 1, sizeof *still.rows);
    for (size_t i = 0; i < still.row_count; i++) {
        still.rows[i] = overview->rows[i];
        still.rows[i].beat_ns = still.rows[i].left_ms = 0;
    }
    still.job.beat_ns = still.job.left_ms = 0;
    struct wire wire = wire_writer(gist);
    overview_transfer(&wire, &still);
    free(still.rows);
}

static void print_if_changed(struct watcher *watcher)
{
    struct buffer gist = {0};
    struct buffer picture = {0};
    take_gist(&watcher->overview, &gist);
    bool is_new =
        gist.length != watcher->printed.length || memcmp(gist.data, watcher->printed.data, gist.length) != 0;
    if (is_new && watcher->as_json) {
        overview_print_json(&watcher->overview);
    } else if (is_new) {
        picture_draw(&watcher->overview, &snapshot_frame, &picture);
        printf("%s%s", watcher->printed.length ? "\n" : "", buffer_text(&picture));
    }
    fflush(stdout);
    buffer_clear(&picture);
    buffer_clear(&watcher->printed);
    watcher->printed = gist;
}

/* The picture that stays has its sentences whole, for the terminal to fold. */
static void paint(const struct overview *overview, bool is_last)
{
    struct buffer picture = {0};
    struct buffer keepsake = {0};
    struct frame frame = screen_frame();
    picture_draw(overview, &frame, &picture);
    frame.wraps = false;
    picture_draw(overview, &frame, &keepsake);
    if (is_last)
        screen_keep(&keepsake);
    else
        screen_show(&picture, &keepsake);
    buffer_clear(&picture);
    buffer_clear(&keepsake);
}

static void show(struct watcher *watcher, bool is_last)
{
    if (watcher->has_screen)
        paint(&watcher->overview, is_last);
    else
        print_if_changed(watcher);
}

/* Runs while a request waits for its answer. */
static void on_silence(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct watcher *watcher = context;
    if (!watcher->is_silent)
        strings_add(&watcher->overview.notes,
                    "the controller does not answer: waiting for it, or for the next one");
    watcher->is_silent = true;
    show(watcher, false);
    timer_set(watcher->silence, SCREEN_PAUSE_MS);
}

/* Returns 1 once the target has ended. */
static int refresh(struct watcher *watcher, struct error *error)
{
    struct overview fresh = {0};
    size_t lines = watcher->has_screen ? screen_frame().lines : snapshot_frame.lines;
    int64_t most_rows = watcher->as_json ? INT32_MAX : (int64_t)lines;
    int result;
    timer_set(watcher->silence, SILENCE_MS);
    if (watcher->target->job) {
        result = gather_job(watcher->session, watcher->target, most_rows, &fresh, error);
    } else {
        gather_folder(watcher->session, &watcher->lookout, most_rows, &fresh);
        result = watcher->lookout.is_over;
    }
    event_del(watcher->silence);
    watcher->is_silent = false;
    overview_clear(&watcher->overview);
    watcher->overview = fresh;
    return result;
}

/* Returns false if stdout has lost its reader. */
static bool pause_for(struct watcher *watcher, int64_t ms)
{
    for (int64_t due_ms = now_ms() + ms; ms > 0; ms = due_ms - now_ms()) {
        int ready = poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, (int)ms);
        if (ready > 0)
            return false;
        if (ready < 0)
            show(watcher, false);
    }
    return true;
}

static int follow(struct watcher *watcher, struct error *error)
{
    int64_t least_ms = watcher->has_screen ? SCREEN_PAUSE_MS : SNAPSHOT_PAUSE_MS;
    for (;;) {
        int64_t asked_ms = now_ms();
        int result = refresh(watcher, error);
        if (result < 0)
            return -1;
        bool is_blank = result > 0 && !watcher->target->job && idset_is_empty(&watcher->lookout.shown);
        if (!is_blank || watcher->as_json)
            show(watcher, result > 0);
        int64_t pause_ms = MAX(least_ms, MIN(PATIENCE * (now_ms() - asked_ms), LONGEST_PAUSE_MS));
        if (result > 0 || ferror(stdout) || !pause_for(watcher, pause_ms))
            return 0;
    }
}

int watch_run(struct session *session, struct target *target, bool as_json, struct error *error)
{
    struct watcher watcher = {session, target, as_json, .has_screen = !as_json && screen_open()};
    watcher.silence = must(evtimer_new(session->base, on_silence, &watcher));
    int result = follow(&watcher, error);
    if (watcher.has_screen)
        screen_close();
    if (result == 0 && !target->job && !as_json && idset_is_empty(&watcher.lookout.shown))
        say("no job is running in %s: \"muster status\" lists those that have ended", session->state);
    event_free(watcher.silence);
    lookout_clear(&watcher.lookout);
    overview_clear(&watcher.overview);
    buffer_clear(&watcher.printed);
    return result;
}
