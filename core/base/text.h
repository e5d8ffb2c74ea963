/* SPDX-License-Identifier: MIT */
/* Text that is safe to show: one line of printable UTF-8, whatever it was made from. */
#ifndef CORE_BASE_TEXT_H
#define CORE_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* Room for one message. */
#define TEXT_LINE_SIZE 1024

/*
 * Copies up to `source_size` bytes, or to a terminator. Control characters, invisible reordering
 * marks and invalid UTF-8 become "\xNN". What does not fit is cut at a character. NULL is empty.
 */
void text_clean(char *text, size_t size, const char *source, size_t source_size);

/* snprintf, cleaned. An argument may be `text` itself. */
void text_format(char *text, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void text_vformat(char *text, size_t size, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

/* Appends `item`, after `separator` unless `text` is empty. An empty item adds nothing. */
void text_append(char *text, size_t size, const char *separator, const char *item);

/* Whether a list that ends with NULL, and may be NULL, holds `item` in either case. */
bool text_list_contains(const char *const *list, const char *item);

/* What follows `prefix`, or NULL if `text`, which may be NULL, does not start with it. */
const char *text_after(const char *text, const char *prefix);
/* What follows the first `part`, or NULL. */
const char *text_past(const char *text, const char *part);

#endif
