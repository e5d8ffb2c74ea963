/* SPDX-License-Identifier: MIT */
#include "report/json_parse.h"

#include "base/decoder.h"
#include "base/error.h"
#include "base/text.h"

#include <cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UTF8_BOM "\xef\xbb\xbf"
#define MOST_VALUES 2000000U
#define BOM 0xfeffU
/* The last is the end-of-file mark of DOS. */
#define BLANKS " \t\r\n\x1a"
#define ESCAPE_SIZE sizeof "\\u0000"

static char *put_escape(char *end, uint32_t code)
{
    return end + snprintf(end, ESCAPE_SIZE, "\\u%04x", code & 0xffffU);
}

/* Only strings hold more than ASCII, so wide characters become escapes for cJSON to decode. */
static char *put_unit(char *end, uint32_t code, bool is_wide)
{
    if (!is_wide || code < 0x80) {
        *end = (char)code;
        return end + 1;
    }
    if (code <= 0xffff)
        return code == BOM ? end : put_escape(end, code);
    return put_escape(put_escape(end, 0xd7c0 + (code >> 10)), 0xdc00 | (code & 0x3ff));
}

char *json_narrow(const void *bytes, size_t size, size_t *length)
{
    struct decoder source;
    decoder_start(&source, bytes, size);
    char *text = calloc((source.unit > 1 ? 3 * size : size) + 1, 1);
    if (!text)
        return NULL;
    char *end = text;
    while (source.at < source.end)
        end = put_unit(end, decoder_take_unit(&source), source.unit > 1);
    *length = (size_t)(end - text);
    return text;
}

/* cJSON's error position does not tell a text that ends early from one that is malformed. */
static bool ends_early(const char *at)
{
    size_t depth = 0;
    bool in_string = false;
    for (; *at; at++) {
        if (in_string && *at == '\n' && at[strspn(at, BLANKS)])
            return false;
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '"')
            in_string = !in_string;
        else if (!in_string && strchr("{[", *at))
            depth++;
        else if (!in_string && strchr("}]", *at) && --depth == 0)
            return false;
    }
    return true;
}

/* cJSON takes about 100 bytes for a value, which a text can ask for in two. */
static bool has_too_many_values(const char *at)
{
    size_t count = 0;
    bool in_string = false;
    for (; *at && count <= MOST_VALUES; at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '"')
            in_string = !in_string;
        else
            count += !in_string && (*at == ',' || *at == '[' || *at == '{');
    }
    return count > MOST_VALUES;
}

static size_t line_of(const char *text, const char *at)
{
    size_t line = 1;
    for (; text < at; text++)
        line += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return line;
}

static int parse_text(const char *text, size_t length, cJSON **root, struct interop_error *error)
{
    const char *start = text;
    while (text_after(start, UTF8_BOM))
        start += strlen(UTF8_BOM);
    start += strspn(start, BLANKS);
    if (start == text + length)
        return error_set(error, -EINVAL, "it is empty");
    if (*start != '{')
        return error_set(error, -EINVAL,
                         "it is not a JSON object, as `interop-probe --json` writes: it starts "
                         "with '%.20s'",
                         start);
    if (has_too_many_values(start))
        return error_set(error, -EFBIG, "it is over the limit of %u JSON values for a report",
                         MOST_VALUES);
    const char *end = start;
    errno = 0;
    *root = cJSON_ParseWithOpts(start, &end, false);
    if (!*root && errno == ENOMEM)
        return error_no_memory(error);
    if (!*root && ends_early(start))
        return error_set(error, -EINVAL, "it is truncated: the JSON is still open at line %zu",
                         line_of(text, start + strlen(start)));
    if (!*root)
        return error_set(error, -EINVAL,
                         "line %zu is not valid JSON; look for a stray or missing comma or quote",
                         line_of(text, end));
    end += strspn(end, BLANKS);
    if (end != text + length)
        return error_set(error, -EINVAL,
                         "more follows the JSON at line %zu; keep one report a file",
                         line_of(text, end));
    return 0;
}

int json_parse(const void *bytes, size_t size, cJSON **root, struct interop_error *error)
{
    size_t length = 0;
    *root = NULL;
    char *text = json_narrow(bytes, size, &length);
    if (!text)
        return error_no_memory(error);
    const int status = parse_text(text, length, root, error);
    free(text);
    if (status != 0) {
        cJSON_Delete(*root);
        *root = NULL;
    }
    return status;
}
