#include "launcher/watch_screen.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <termios.h>
#include <unistd.h>

#include "runtime/base/system.h"

#define HOME "\033[H"
#define ERASE_RIGHT "\033[K"
#define ERASE_BELOW "\033[J"
/* The alternate screen, no cursor, and no folding of lines. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
/* It erases first, for terminals that have only one screen. */
#define LEAVE "\033[m" HOME ERASE_BELOW "\033[?7h\033[?25h\033[?1049l"

static const int leaving_signals[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGTSTP,
                                      SIGUSR1, SIGUSR2, SIGALRM, SIGABRT};

/* Outside the handlers, this is touched only while signals are blocked. */
static struct {
    bool is_entered;
    bool is_muted;
    struct termios modes;
    struct buffer painted;
    struct buffer keepsake;
} screen;

static bool is_in_foreground(void)
{
    pid_t group = tcgetpgrp(STDOUT_FILENO);
    return group < 0 || group == getpgrp();
}

static void enter(struct buffer *out)
{
    screen.is_entered = true;
    screen.is_muted = tcgetattr(STDOUT_FILENO, &screen.modes) == 0;
    struct termios quiet = screen.modes;
    quiet.c_lflag &= ~(tcflag_t)ECHO;
    if (screen.is_muted)
        tcsetattr(STDOUT_FILENO, TCSANOW, &quiet);
    buffer_append_text(out, ENTER);
}

static void leave(void)
{
    if (screen.is_entered)
        write_all(STDOUT_FILENO, LEAVE, strlen(LEAVE));
    /* Keys that were typed unseen must not reach the shell. */
    if (screen.is_muted)
        tcsetattr(STDOUT_FILENO, TCSAFLUSH, &screen.modes);
    write_all(STDOUT_FILENO, screen.keepsake.data, screen.keepsake.length);
    screen.is_entered = screen.is_muted = false;
    screen.painted.length = screen.keepsake.length = 0;
}

/* Only SIGTSTP comes back from its default action. */
static void on_leaving_signal(int number)
{
    int saved = errno;
    struct sigaction own;
    sigset_t one;
    leave();
    sigemptyset(&one);
    sigaddset(&one, number);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &own);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigaction(number, &own, NULL);
    errno = saved;
}

static void on_disturbed(int number)
{
    (void)number;
    screen.painted.length = 0;
}

static void handle(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    struct sigaction before;
    sigfillset(&action.sa_mask);
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

bool screen_open(void)
{
    const char *kind = getenv("TERM");
    if (!isatty(STDOUT_FILENO) || (kind && strcmp(kind, "dumb") == 0))
        return false;
    for (size_t i = 0; i < COUNT_OF(leaving_signals); i++)
        handle(leaving_signals[i], on_leaving_signal);
    handle(SIGWINCH, on_disturbed);
    handle(SIGCONT, on_disturbed);
    return true;
}

/* The last column is left free, since erasing from there takes its character. So is a line for the prompt. */
struct frame screen_frame(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    const char *no_colour = getenv("NO_COLOR");
    return (struct frame){.columns = size.ws_col ? size.ws_col - 1U : 79,
                          .lines = size.ws_row ? MAX(size.ws_row - 1U, 1) : 23,
                          .has_colour = !no_colour || !*no_colour,
                          .wraps = true};
}

static sigset_t block_signals(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    return before;
}

static void replace(struct buffer *buffer, const struct buffer *text)
{
    buffer->length = 0;
    buffer_append(buffer, buffer_text(text), text->length);
}

/* Each line is written over the old one, and all in one call, so that nothing is ever seen blank. */
static void paint(const struct buffer *picture)
{
    struct buffer out = {0};
    if (!screen.is_entered)
        enter(&out);
    buffer_append_text(&out, HOME);
    for (const char *line = buffer_text(picture); *line;) {
        size_t length = strcspn(line, "\n");
        buffer_append(&out, line, length);
        line += length + 1;
        buffer_append_text(&out, *line ? ERASE_RIGHT "\n" : "");
    }
    buffer_append_text(&out, ERASE_BELOW);
    write_all(STDOUT_FILENO, out.data, out.length);
    buffer_clear(&out);
    replace(&screen.painted, picture);
}

void screen_show(const struct buffer *picture, const struct buffer *keepsake)
{
    sigset_t before = block_signals();
    replace(&screen.keepsake, keepsake);
    bool is_there = screen.painted.length > 0 && strcmp(screen.painted.data, buffer_text(picture)) == 0;
    if (!is_there && is_in_foreground())
        paint(picture);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

void screen_keep(const struct buffer *keepsake)
{
    sigset_t before = block_signals();
    replace(&screen.keepsake, keepsake);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

void screen_close(void)
{
    sigset_t before = block_signals();
    leave();
    buffer_clear(&screen.painted);
    buffer_clear(&screen.keepsake);
    sigprocmask(SIG_SETMASK, &before, NULL);
}
