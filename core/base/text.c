/* SPDX-License-Identifier: MIT */
#include "base/text.h"

#include "base/decoder.h"
#include "base/macros.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_TEXT 2048

static bool is_printable(uint32_t code_point)
{
    static const struct {
        uint32_t first, last;
    } hidden[] = {
        {0x00, 0x1f},     {0x7f, 0x9f},     {0x200e, 0x200f},       {0x2028, 0x202e},
        {0x2066, 0x2069}, {0xd800, 0xdfff}, {0x110000, UINT32_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(hidden); i++)
        if (code_point >= hidden[i].first && code_point <= hidden[i].last)
            return false;
    return true;
}

/* The length of the printable character at `bytes`, or 0 if there is none. */
static size_t printable_length(const unsigned char *bytes, size_t available)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return is_printable(bytes[0]) ? 1 : 0;
    uint32_t code_point = 0;
    const size_t length = bytes[0] < 0xf8 ? utf8_decode(bytes, available, &code_point) : 0;
    return code_point >= smallest[length] && is_printable(code_point) ? length : 0;
}

void text_clean(char *text, size_t size, const char *source, size_t source_size)
{
    const unsigned char *bytes = (const unsigned char *)source;
    const size_t total = source ? strnlen(source, source_size) : 0;
    size_t used = 0;
    for (size_t at = 0; at < total;) {
        const size_t length = printable_length(bytes + at, total - at);
        const size_t needed = length ? length : strlen("\\xNN");
        if (used + needed >= size)
            break;
        if (length)
            memcpy(text + used, bytes + at, length);
        else
            (void)snprintf(text + used, size - used, "\\x%02x", bytes[at]);
        used += needed;
        at += length ? length : 1;
    }
    text[used] = '\0';
}

void text_vformat(char *text, size_t size, const char *format, va_list arguments)
{
    char raw[LONGEST_TEXT];
    if (vsnprintf(raw, sizeof raw, format, arguments) < 0)
        raw[0] = '\0';
    text_clean(text, size, raw, sizeof raw);
}

void text_format(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, size, format, arguments);
    va_end(arguments);
}

void text_append(char *text, size_t size, const char *separator, const char *item)
{
    const size_t used = strlen(text);
    if (*item)
        text_format(text + used, size - used, "%s%s", used ? separator : "", item);
}

bool text_list_contains(const char *const *list, const char *item)
{
    for (; list && *list; list++)
        if (strcasecmp(*list, item) == 0)
            return true;
    return false;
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
