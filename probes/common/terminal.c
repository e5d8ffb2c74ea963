/* SPDX-License-Identifier: MIT */
#include "common/terminal.h"

#include "common/columns.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"
#define USUAL_COLUMNS 80U

static atomic_bool progress_visible;

static bool is_capable_terminal(int fd)
{
    const char *type = getenv("TERM");
    return isatty(fd) && !(type && strcmp(type, "dumb") == 0);
}

bool terminal_wants_colour(int fd)
{
    const char *no_colour = getenv("NO_COLOR");
    return is_capable_terminal(fd) && !(no_colour && *no_colour);
}

const char *style_sequence(enum style style)
{
    static const char *const sequences[] = {
        [STYLE_PLAIN] = "\033[0m", [STYLE_STRONG] = "\033[1m",    [STYLE_FAINT] = "\033[2m",
        [STYLE_GOOD] = "\033[32m", [STYLE_DOUBTFUL] = "\033[33m", [STYLE_BAD] = "\033[31m",
    };
    return sequences[style];
}

void progress_clear(void)
{
    if (atomic_exchange(&progress_visible, false))
        (void)!write(STDERR_FILENO, ERASE_LINE, sizeof ERASE_LINE - 1);
}

static void clear_and_die(int signal_number)
{
    progress_clear();
    raise(signal_number);
}

static void clear_on_interrupt(void)
{
    const struct sigaction clear = {.sa_handler = clear_and_die, .sa_flags = (int)SA_RESETHAND};
    struct sigaction current;
    if (sigaction(SIGINT, NULL, &current) == 0 && current.sa_handler == SIG_DFL)
        sigaction(SIGINT, &clear, NULL);
}

static bool is_in_background(void)
{
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

void progress_show(const char *text)
{
    if (!is_capable_terminal(STDERR_FILENO) || is_in_background())
        return;
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    /* A line that wrapped could not be erased. */
    const size_t limit = (window.ws_col ? window.ws_col : USUAL_COLUMNS) - 1;
    clear_on_interrupt();
    atomic_store(&progress_visible, true);
    fprintf(stderr, ERASE_LINE "%.*s", (int)columns_prefix(text, limit), text);
    fflush(stderr);
}
