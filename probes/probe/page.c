/* SPDX-License-Identifier: MIT */
#include "probe/page.h"

#include "common/columns.h"
#include "common/program.h"

#include <stdarg.h>
#include <stdlib.h>

#define HANGING_INDENT 2

void page_begin_style(const struct page *page, enum style style)
{
    if (page->colour && style != STYLE_PLAIN)
        fputs(style_sequence(style), page->out);
}

void page_end_style(const struct page *page, enum style style)
{
    if (page->colour && style != STYLE_PLAIN)
        fputs(style_sequence(STYLE_PLAIN), page->out);
}

void page_blank_line(const struct page *page)
{
    fputc('\n', page->out);
}

void page_paragraph(const struct page *page, enum style style, size_t indent, const char *format,
                    ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        fail_no_memory();
    page_begin_style(page, style);
    put_wrapped(page->out, text, indent, indent + HANGING_INDENT);
    page_end_style(page, style);
    free(text);
}

enum style style_of_result(enum interop_result result)
{
    switch (result) {
    case INTEROP_RESULT_DELIVERED:
        return STYLE_GOOD;
    case INTEROP_RESULT_UNSUPPORTED:
    case INTEROP_RESULT_NOT_RUN:
        return STYLE_PLAIN;
    case INTEROP_RESULT_NO_PROBE:
    case INTEROP_RESULT_UNVERIFIED:
    case INTEROP_RESULT_UNAVAILABLE:
        return STYLE_DOUBTFUL;
    default:
        return STYLE_BAD;
    }
}

const char *quantity_text(char text[QUANTITY_SIZE], double value, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E", NULL};
    const char *const *prefix = prefixes;
    for (; value >= 999.5 && prefix[1]; prefix++)
        value /= 1000;
    const int decimals = prefix == prefixes ? 0 : (value < 99.95) + (value < 9.995);
    snprintf(text, QUANTITY_SIZE, "%.*f %s%s", decimals, value, *prefix, unit);
    return text;
}
