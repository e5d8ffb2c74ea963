/* SPDX-License-Identifier: MIT */
#include "collect/redact.h"

#include "common/draft.h"

#include <ctype.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REDACTED "<redacted>"
#define ADDRESS_CHARACTERS "0123456789abcdefABCDEF:.-"
#define SHORTEST_SERIAL 4
/* A MAC address has as many, and so has any GUID or UUID. */
#define IDENTIFYING_DIGITS 12

enum treatment {
    SCRUB,      /* loses serial numbers and addresses */
    SCRUB_TEXT, /* and names too, which elsewhere could be words of ours, such as "host" */
    KEEP_VERSION,
    DROP,
};

/* One to a line. */
struct secrets {
    char *serials;
    char *names;
};

static enum treatment treatment_of(const char *key, size_t length)
{
    static const struct {
        const char *key;
        enum treatment treatment;
    } members[] = {
        {"boot_id", DROP},        {"uuid", DROP},         {"description", DROP},
        {"file", DROP},           {"searched", DROP},     {"kernel", KEEP_VERSION},
        {"reason", SCRUB_TEXT},   {"driver", SCRUB_TEXT}, {"version", SCRUB_TEXT},
        {"problems", SCRUB_TEXT},
    };
    for (size_t i = 0; i < sizeof members / sizeof *members; i++)
        if (strlen(members[i].key) == length && strncmp(members[i].key, key, length) == 0)
            return members[i].treatment;
    return SCRUB;
}

static void add_serial(FILE *out, const char *serial)
{
    const size_t length = strcspn(serial, "\n");
    if (length >= SHORTEST_SERIAL && strcspn(serial, "0123456789") < length)
        fprintf(out, "%.*s\n", (int)length, serial);
}

static char *find_serials(const struct interop_report *report)
{
    struct draft draft;
    glob_t files = {0};
    FILE *out = draft_start(&draft);
    for (size_t i = 0; i < report->device_count; i++)
        add_serial(out, report->devices[i]->uuid);
    for (size_t i = 0; i < report->memory_count; i++)
        add_serial(out, report->memories[i]->uuid);
    glob("/sys/{class/dmi/id/*_serial,bus/usb/devices/*-*/serial}", GLOB_BRACE, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char line[256];
        FILE *file = fopen(files.gl_pathv[i], "re");
        if (file && fgets(line, sizeof line, file))
            add_serial(out, line);
        if (file)
            fclose(file);
    }
    globfree(&files);
    return draft_finish(&draft);
}

static char *find_names(void)
{
    static const char *const users[] = {"SUDO_USER", "USER"};
    struct draft draft;
    char host[256] = "";
    FILE *out = draft_start(&draft);
    gethostname(host, sizeof host - 1);
    fprintf(out, "%s\n%.*s\n", host, (int)strcspn(host, "."), host);
    for (size_t i = 0; i < sizeof users / sizeof *users; i++) {
        const char *user = getenv(users[i]);
        if (user && strcmp(user, "root") != 0)
            fprintf(out, "%s\n", user);
    }
    return draft_finish(&draft);
}

/* The length of the entry of `list` that `text` starts with, or 0. */
static size_t match(const char *list, const char *text, const char *end, bool as_word)
{
    for (size_t length; *list; list += length + 1) {
        length = strcspn(list, "\n");
        if (length && length <= (size_t)(end - text) && strncasecmp(list, text, length) == 0 &&
            !(as_word &&
              (isalnum((unsigned char)text[-1]) || isalnum((unsigned char)text[length]))))
            return length;
    }
    return 0;
}

/* The length of the IP or MAC address, GUID or UUID that `text` starts with, or 0. */
static size_t match_address(const char *text)
{
    size_t length = strspn(text, ADDRESS_CHARACTERS);
    size_t digits = 0;
    size_t dots = 0;
    while (length && !isxdigit((unsigned char)text[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++) {
        digits += isxdigit((unsigned char)text[i]) != 0;
        dots += text[i] == '.' && isdigit((unsigned char)text[i + 1]);
    }
    const bool is_pci_address =
        dots == 1 && length > 5 && text[length - 2] == '.' && text[length - 5] == ':';
    const bool identifies =
        digits >= IDENTIFYING_DIGITS || dots >= 3 || memmem(text, length, "::", 2);
    return isxdigit((unsigned char)*text) && identifies && !is_pci_address ? length : 0;
}

/* `text` follows a string's opening quote, so the character before it can be read. */
static void scrub(FILE *out, const char *text, const char *end, const struct secrets *secrets,
                  bool is_free_text)
{
    for (const char *start = text; text < end;) {
        const bool is_in_home = text - start >= 6 && strncmp(text - 6, "/home/", 6) == 0;
        size_t length = match(secrets->serials, text, end, false);
        if (!length && is_free_text)
            length = match(secrets->names, text, end, true);
        if (!length && !isxdigit((unsigned char)text[-1]) && text[-1] != '.')
            length = match_address(text);
        if (!length && is_in_home)
            length = strcspn(text, "/ \\\"");
        if (length)
            fputs(REDACTED, out);
        else
            length = fwrite(text, 1, *text == '\\' ? 2 : 1, out);
        text += length ? length : 1;
    }
}

static const char *end_of_string(const char *text)
{
    while (*text && *text != '"')
        text += *text == '\\' && text[1] ? 2 : 1;
    return text;
}

char *redact_json(const char *json, const struct interop_report *report)
{
    const struct secrets secrets = {find_serials(report), find_names()};
    enum treatment treatment = SCRUB;
    struct draft draft;
    FILE *out = draft_start(&draft);
    for (const char *quote; (quote = strchr(json, '"'));) {
        const char *text = quote + 1;
        const char *end = end_of_string(text);
        const bool is_key = *end && end[1] == ':';
        fwrite(json, 1, (size_t)(text - json), out);
        if (is_key) {
            treatment = treatment_of(text, (size_t)(end - text));
            fwrite(text, 1, (size_t)(end - text), out);
        } else if (treatment == KEEP_VERSION) {
            fwrite(text, 1, strspn(text, "0123456789."), out);
        } else if (treatment == DROP) {
            fputs(REDACTED, out);
        } else {
            scrub(out, text, end, &secrets, treatment == SCRUB_TEXT);
        }
        fputc('"', out);
        json = end + (*end != '\0');
    }
    fputs(json, out);
    free(secrets.names);
    free(secrets.serials);
    return draft_finish(&draft);
}
