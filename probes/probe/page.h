/* SPDX-License-Identifier: MIT */
/* Text for people, in lines that fit PAGE_COLUMNS. */
#ifndef PROBES_PROBE_PAGE_H
#define PROBES_PROBE_PAGE_H

#include "common/terminal.h"

#include <interop/verify.h>
#include <stdio.h>

#define QUANTITY_SIZE 24

struct page {
    FILE *out;
    bool colour;
};

void page_begin_style(const struct page *page, enum style style);
void page_end_style(const struct page *page, enum style style);
void page_blank_line(const struct page *page);
/* Writes a wrapped paragraph, whose later lines are indented a little more than its first. */
void page_paragraph(const struct page *page, enum style style, size_t indent, const char *format,
                    ...) __attribute__((format(printf, 4, 5)));

enum style style_of_result(enum interop_result result);
/* Writes three digits and a decimal prefix, such as "22.1 MB" for the unit "B". Returns `text`. */
const char *quantity_text(char text[QUANTITY_SIZE], double value, const char *unit);

#endif
