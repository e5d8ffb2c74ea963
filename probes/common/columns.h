/* SPDX-License-Identifier: MIT */
/* UTF-8 text, measured in terminal columns. */
#ifndef PROBES_COMMON_COLUMNS_H
#define PROBES_COMMON_COLUMNS_H

#include <stdio.h>

#define PAGE_COLUMNS 100U

/* Makes the C library read UTF-8, as the report's strings are, whatever the user's locale. */
void columns_start(void);

size_t columns_of(const char *text);
/* The bytes of the longest start of `text` that fits `limit` columns. */
size_t columns_prefix(const char *text, size_t limit);

/* Writes at most `limit` columns, with "..." for the middle if need be. Returns how many. */
size_t put_shortened(FILE *out, const char *text, size_t limit);
/* Writes lines that fit the page. The first is indented by `indent`, the others by `hanging`. */
void put_wrapped(FILE *out, const char *text, size_t indent, size_t hanging);
/* Writes control characters, reordering marks and invalid UTF-8 as "\xNN". */
void put_escaped(FILE *out, const char *text);

#endif
