/* SPDX-License-Identifier: MIT */
#include "topology/lines.h"

#include "base/macros.h"

#include <stdint.h>
#include <string.h>

#define ESCAPE 0x1b
#define DROPPED 0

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

static bool is_margin(char plain)
{
    return plain == ' ' || plain == '>' || plain == '`' || plain == '"' || plain == '#';
}

/* Most of a line is printable ASCII, which needs no decoding. Returns the line's new length. */
static size_t copy_plain(struct lines *lines, size_t used)
{
    const unsigned char *at = lines->source.at;
    const unsigned char *end =
        at + min_u64((uint64_t)(lines->source.end - at), sizeof lines->text - 1 - used);
    for (char last = lines->text[used - 1]; at < end && *at >= ' ' && *at <= '~'; at++) {
        const char plain = (char)*at;
        lines->text[used] = plain;
        used += (plain != ' ') | (last != ' ');
        last = plain;
    }
    lines->source.at = at;
    return used;
}

bool lines_next(struct lines *lines)
{
    if (lines->source.at == lines->source.end)
        return false;
    size_t used = 0;
    uint32_t code = take(lines);
    for (; code != '\n' && code != '\r'; code = take(lines)) {
        const char plain = to_ascii(code);
        if (code == ESCAPE)
            skip_control_sequence(lines);
        const bool is_spare =
            used ? plain == ' ' && lines->text[used - 1] == ' ' : is_margin(plain);
        if (plain != DROPPED && !is_spare && used < sizeof lines->text - 1)
            lines->text[used++] = plain;
        if (used && lines->source.unit == 1)
            used = copy_plain(lines, used);
    }
    if (code == '\r')
        finish_line_end(lines);
    while (used && strchr(" `\"", lines->text[used - 1]))
        used--;
    lines->text[used] = '\0';
    lines->number++;
    return true;
}
