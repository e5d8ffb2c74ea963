/* SPDX-License-Identifier: MIT */
/* Colour and progress, which appear only on a terminal. */
#ifndef PROBES_COMMON_TERMINAL_H
#define PROBES_COMMON_TERMINAL_H

#include <stdbool.h>

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_GOOD,
    STYLE_DOUBTFUL,
    STYLE_BAD,
};

/* Whether `fd` is a terminal that shows colour, and NO_COLOR does not forbid it. */
bool terminal_wants_colour(int fd);
/* The escape sequence that switches to `style`. */
const char *style_sequence(enum style style);

/*
 * Shows one line on stderr in place of the last, if that is a terminal and the program is in its
 * foreground. Ctrl-C clears the line, unless the program handles or ignores that signal.
 */
void progress_show(const char *text);
void progress_clear(void);

#endif
