/* SPDX-License-Identifier: MIT */
#include "topology/lines.h"

#include "base/macros.h"

#include <stdint.h>
#include <string.h>

#define ESCAPE 0x1b
#define DROPPED 0
#define TAB_WIDTH 8

void lines_start(struct lines *lines, const void *bytes, size_t size)
{
    decoder_start(&lines->source, bytes, size);
    lines->number = 0;
}

/* A byte that starts no UTF-8 sequence is taken for Latin-1. */
static uint32_t take_narrow(struct decoder *source)
{
    uint32_t code = 0;
    const size_t length = utf8_decode(source->at, (size_t)(source->end - source->at), &code);
    source->at += length;
    return length ? code : *source->at++;
}

static uint32_t take(struct lines *lines)
{
    struct decoder *source = &lines->source;
    if (source->at == source->end)
        return '\n';
    if (source->unit == 1)
        return *source->at < 0x80 ? *source->at++ : take_narrow(source);
    return decoder_take_unit(source);
}

static uint32_t peek(struct lines *lines)
{
    const unsigned char *at = lines->source.at;
    const uint32_t code = take(lines);
    lines->source.at = at;
    return code;
}

/* lspci prints ASCII, so anything else is an editor's stand-in for it, or of no use. */
static char to_ascii(uint32_t code)
{
    static const struct {
        uint32_t first, last;
        char plain;
    } stand_ins[] = {
        {'\t', '\t', ' '},         {0x00, 0x1f, DROPPED},     {0x7f, 0x7f, DROPPED},
        {0xa0, 0xa0, ' '},         {0x2000, 0x200a, ' '},     {0x200b, 0x200f, DROPPED},
        {0x2010, 0x2015, '-'},     {0x202f, 0x202f, ' '},     {0x2212, 0x2212, '-'},
        {0x2060, 0x2060, DROPPED}, {0xfeff, 0xfeff, DROPPED}, {0x3000, 0x3000, ' '},
    };
    if (code >= ' ' && code <= '~')
        return (char)code;
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
        if (code >= stand_ins[i].first && code <= stand_ins[i].last)
            return stand_ins[i].plain;
    return '?';
}

static void skip_control_sequence(struct lines *lines)
{
    if (peek(lines) != '[')
        return;
    take(lines);
    while (peek(lines) >= ' ' && take(lines) < '@')
        continue;
}

/* Counts CRLF as one end, and CR CR LF too, which a second conversion leaves. */
static void finish_line_end(struct lines *lines)
{
    const unsigned char *at = lines->source.at;
    uint32_t code = take(lines);
    if (code == '\r')
        code = take(lines);
    if (code != '\n')
        lines->source.at = at;
}

/* Most of a line is printable ASCII, which needs no decoding. */
static void copy_plain(struct lines *lines, struct line *line)
{
    const unsigned char *at = lines->source.at;
    const size_t room =
        min_u64((uint64_t)(lines->source.end - at), sizeof line->text - 1 - line->length);
    size_t length = 0;
    while (length < room && at[length] >= ' ' && at[length] <= '~')
        length++;
    memcpy(line->text + line->length, at, length);
    line->length += length;
    lines->source.at += length;
}

static void put(struct line *line, char plain, size_t count)
{
    count = plain == DROPPED ? 0 : min_u64(count, sizeof line->text - 1 - line->length);
    memset(line->text + line->length, plain, count);
    line->length += count;
}

static bool is_trailing(char plain)
{
    return plain == ' ' || plain == '`' || plain == '"';
}

/* Keeps the indentation that follows the quoting, since the columns of a tree are evidence. */
static void trim(struct line *line)
{
    while (line->length && is_trailing(line->text[line->length - 1]))
        line->length--;
    line->text[line->length] = '\0';
    const char first = line->text[line_indent(line->text)];
    size_t quoting = first > '>' && first != '`' ? 0 : strspn(line->text, " >`\"#");
    while (quoting && line->text[quoting - 1] == ' ')
        quoting--;
    if (quoting == 0)
        return;
    quoting += line->text[quoting] == ' ';
    line->length -= quoting;
    memmove(line->text, line->text + quoting, line->length + 1);
}

bool lines_next(struct lines *lines, struct line *line)
{
    if (lines->source.at == lines->source.end)
        return false;
    line->length = 0;
    uint32_t code = take(lines);
    for (; code != '\n' && code != '\r'; code = take(lines)) {
        if (code == ESCAPE)
            skip_control_sequence(lines);
        put(line, to_ascii(code), code == '\t' ? TAB_WIDTH - line->length % TAB_WIDTH : 1);
        if (lines->source.unit == 1)
            copy_plain(lines, line);
    }
    if (code == '\r')
        finish_line_end(lines);
    /* rsyslog writes a tab as its octal code. */
    for (char *tab = line->text;
         (tab = memchr(tab, '#', line->length - (size_t)(tab - line->text))); tab++)
        if (line->text + line->length - tab >= 4 && memcmp(tab, "#011", 4) == 0)
            memset(tab, ' ', 4);
    trim(line);
    line->number = ++lines->number;
    return true;
}
