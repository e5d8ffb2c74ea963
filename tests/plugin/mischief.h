/* SPDX-License-Identifier: MIT */
/* What a rogue plugin does wrong, chosen by the name of its file. rogues.txt lists the names. */
#ifndef TESTS_PLUGIN_MISCHIEF_H
#define TESTS_PLUGIN_MISCHIEF_H

#include <stdbool.h>
#include <stddef.h>

/* Escapes, JSON syntax, format directives, invalid UTF-8, a C1 control and a reordering mark. */
#define HOSTILE_TEXT "evil\x1b[2J\n\"\\%n\xff\xc2\x9b\xe2\x80\xae\r\x7f\xed\xa0\x80\xe2\x82"

/* Whether the file is NAME.so. */
bool is_named(const char *name);
/* In a file named ACT-STAGE.so, commits that act. Returns what the hook should, if it does. */
int misbehave_in(const char *stage);
/* The mark is the file that $ROGUE_MARK names. Returns whether it is new. */
bool make_mark(void);
void remove_mark(void);
/* Fills a field with HOSTILE_TEXT, over and over, and leaves no terminator. */
void fill_with_hostile_text(char *field, size_t size);

#endif
