/* SPDX-License-Identifier: MIT */
#include "topology/lines.h"

#include "base/macros.h"

#include <stdint.h>
#include <string.h>

#define ESCAPE 0x1b
#define SAMPLE_BYTES 512
#define DROPPED 0

/* ASCII in wide text leaves zeros in all but one byte of each character, with or without a BOM. */
static void detect_encoding(struct lines *lines)
{
    size_t zeros[4] = {0};
    bool mostly_zero[4];
    const size_t groups = min_u64((uint64_t)(lines->end - lines->at), SAMPLE_BYTES) / 4;
    for (size_t i = 0; i < 4 * groups; i++)
        zeros[i % 4] += lines->at[i] == 0;
    for (size_t i = 0; i < 4; i++)
        mostly_zero[i] = zeros[i] > groups / 4;
    lines->big_endian = mostly_zero[0] && !mostly_zero[3];
    if (mostly_zero[0] == mostly_zero[3])
        lines->unit = 1;
    else
        lines->unit = mostly_zero[1] && mostly_zero[2] ? 4 : 2;
    if (lines->unit == 1 && groups) {
        lines->big_endian = memcmp(lines->at, "\xfe\xff", 2) == 0;
        lines->unit += lines->big_endian || memcmp(lines->at, "\xff\xfe", 2) == 0;
    }
}

void lines_start(struct lines *lines, const void *bytes, size_t size)
{
    lines->at = bytes;
    lines->end = lines->at + size;
    lines->number = 0;
    detect_encoding(lines);
    lines->end -= size % lines->unit;
}

/* A byte that starts no UTF-8 sequence is taken for Latin-1. */
static uint32_t take_narrow(struct lines *lines)
{
    const unsigned char *bytes = lines->at++;
    const size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    if (bytes[0] < 0xc2 || length > (size_t)(lines->end - bytes))
        return bytes[0];
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return bytes[0];
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    lines->at = bytes + length;
    return code;
}

static uint32_t take(struct lines *lines)
{
    if (lines->at == lines->end)
        return '\n';
    if (lines->unit == 1)
        return *lines->at < 0x80 ? *lines->at++ : take_narrow(lines);
    uint32_t code = 0;
    for (size_t i = 0; i < lines->unit; i++)
        code = code << 8 | lines->at[lines->big_endian ? i : lines->unit - 1 - i];
    lines->at += lines->unit;
    return code;
}

static uint32_t peek(struct lines *lines)
{
    const unsigned char *at = lines->at;
    const uint32_t code = take(lines);
    lines->at = at;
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
    const unsigned char *at = lines->at;
    uint32_t code = take(lines);
    if (code == '\r')
        code = take(lines);
    if (code != '\n')
        lines->at = at;
}

static bool is_margin(char plain)
{
    return plain == ' ' || plain == '>' || plain == '`' || plain == '"' || plain == '#';
}

/* Most of a line is printable ASCII, which needs no decoding. Returns the line's new length. */
static size_t copy_plain(struct lines *lines, size_t used)
{
    const unsigned char *at = lines->at;
    const unsigned char *end =
        at + min_u64((uint64_t)(lines->end - at), sizeof lines->text - 1 - used);
    for (char last = lines->text[used - 1]; at < end && *at >= ' ' && *at <= '~'; at++) {
        const char plain = (char)*at;
        lines->text[used] = plain;
        used += (plain != ' ') | (last != ' ');
        last = plain;
    }
    lines->at = at;
    return used;
}

bool lines_next(struct lines *lines)
{
    if (lines->at == lines->end)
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
        if (used && lines->unit == 1)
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

const char *text_after(const char *text, const char *prefix)
{
    for (; text && *prefix; prefix++)
        text = *text == *prefix ? text + 1 : NULL;
    return text;
}

const char *text_past(const char *text, const char *part)
{
    const char *found = text ? strstr(text, part) : NULL;
    return found ? found + strlen(part) : NULL;
}
