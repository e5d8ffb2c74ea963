/* SPDX-License-Identifier: MIT */
#include "common/columns.h"

#include <locale.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>

#define ELLIPSIS "..."
#define WIDEST_CHARACTER 2
#define LONGEST_CHARACTER 4

struct character {
    size_t bytes;
    size_t columns;
    bool printable;
};

void columns_start(void)
{
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "");
}

static bool reorders_text(wchar_t code)
{
    return code == 0x200e || code == 0x200f || (code >= 0x202a && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* What the C library does not know counts as wide, so that a line still fits. */
static struct character first_character(const char *text)
{
    mbstate_t state = {0};
    wchar_t code = 0;
    size_t bytes = mbrtowc(&code, text, strnlen(text, LONGEST_CHARACTER), &state);
    if (bytes > LONGEST_CHARACTER) {
        for (bytes = 1; ((unsigned char)text[bytes] & 0xc0) == 0x80;)
            bytes++;
        return (struct character){bytes, WIDEST_CHARACTER, false};
    }
    const int columns = wcwidth(code);
    if (columns < 0)
        return (struct character){bytes, WIDEST_CHARACTER, false};
    return (struct character){bytes, (size_t)columns, !reorders_text(code)};
}

size_t columns_of(const char *text)
{
    size_t columns = 0;
    while (*text) {
        const struct character next = first_character(text);
        columns += next.columns;
        text += next.bytes;
    }
    return columns;
}

size_t columns_prefix(const char *text, size_t limit)
{
    size_t bytes = 0;
    while (text[bytes]) {
        const struct character next = first_character(text + bytes);
        if (next.columns > limit)
            break;
        limit -= next.columns;
        bytes += next.bytes;
    }
    return bytes;
}

size_t put_shortened(FILE *out, const char *text, size_t limit)
{
    const size_t whole = columns_of(text);
    if (whole <= limit) {
        fputs(text, out);
        return whole;
    }
    if (limit < strlen(ELLIPSIS))
        return 0;
    const size_t room = limit - strlen(ELLIPSIS);
    const size_t head_bytes = columns_prefix(text, room / 2);
    const char *tail = text + head_bytes;
    const size_t head_columns = whole - columns_of(tail);
    while (head_columns + columns_of(tail) > room)
        tail += first_character(tail).bytes;
    fprintf(out, "%.*s" ELLIPSIS "%s", (int)head_bytes, text, tail);
    return head_columns + strlen(ELLIPSIS) + columns_of(tail);
}

/* Breaks at a space, or within a word that is longer than a line. */
static size_t line_length(const char *text, size_t limit)
{
    const size_t fitting = columns_prefix(text, limit);
    const char *space = text[fitting] ? memrchr(text, ' ', fitting + 1) : NULL;
    return space ? (size_t)(space - text) : fitting;
}

void put_wrapped(FILE *out, const char *text, size_t indent, size_t hanging)
{
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        const size_t length = line_length(text, PAGE_COLUMNS - indent);
        fprintf(out, "%*s%.*s\n", (int)indent, "", (int)length, text);
        text += length;
        indent = hanging;
    }
}

void put_escaped(FILE *out, const char *text)
{
    while (*text) {
        const struct character next = first_character(text);
        for (size_t i = 0; i < next.bytes; i++)
            fprintf(out, next.printable ? "%c" : "\\x%02x", (unsigned char)*text++);
    }
}
