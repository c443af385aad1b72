#include "runtime/keeper/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A shell sends no signal when it brings a running job to the foreground. */
#define FOREGROUND_CHECK_MS 100

int terminal_open(struct terminal *terminal, bool raw)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    terminal->pipe = ends[1];
    terminal->wants_raw = raw;
    return ends[0];
}

/* A terminal that does not control this process has no background. */
static bool in_foreground(void)
{
    pid_t group = tcgetpgrp(STDIN_FILENO);
    return group < 0 || group == getpgrp();
}

static void make_raw(struct terminal *terminal)
{
    if (tcgetattr(STDIN_FILENO, &terminal->saved) < 0)
        return;
    struct termios raw = terminal->saved;
    cfmakeraw(&raw);
    /* Muster's own lines still need their carriage returns, and one more after a task's does no harm. */
    raw.c_oflag = terminal->saved.c_oflag;
    terminal->is_raw = tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
}

int terminal_prepare(struct terminal *terminal, struct pollfd *wait)
{
    *wait = (struct pollfd){.fd = -1};
    if (terminal->pipe < 0)
        return -1;
    if (terminal->length > 0) {
        *wait = (struct pollfd){.fd = terminal->pipe, .events = POLLOUT};
        return -1;
    }
    if (!in_foreground())
        return FOREGROUND_CHECK_MS;
    if (terminal->wants_raw && !terminal->is_raw)
        make_raw(terminal);
    *wait = (struct pollfd){.fd = STDIN_FILENO, .events = POLLIN};
    return -1;
}

static void finish(struct terminal *terminal)
{
    close(terminal->pipe);
    terminal->pipe = -1;
}

void terminal_copy(struct terminal *terminal)
{
    if (terminal->length == 0) {
        /* SIGTTIN is blocked, so a read from the background fails instead of stopping the keeper. */
        ssize_t count = read(STDIN_FILENO, terminal->typed, sizeof terminal->typed);
        if (count > 0)
            terminal->length = (size_t)count;
        else if (count == 0 || (errno != EAGAIN && in_foreground()))
            finish(terminal);
        return;
    }
    /* A write of this size to a pipe is whole or nothing. */
    if (write(terminal->pipe, terminal->typed, terminal->length) >= 0)
        terminal->length = 0;
    else if (errno != EAGAIN)
        finish(terminal);
}

void terminal_restore(struct terminal *terminal)
{
    if (terminal->is_raw)
        tcsetattr(STDIN_FILENO, TCSANOW, &terminal->saved);
    terminal->is_raw = false;
}
