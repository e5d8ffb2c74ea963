/* SPDX-License-Identifier: MIT */
/* The command lines of a transcript, which tell what was filtered out of the lines below them. */
#include "topology/lspci.h"

#include "base/macros.h"
#include "base/text.h"

#include <string.h>

bool lspci_is_command(const char *line)
{
    return strstr(line, "lspci") && !text_after(line, "lspci: ");
}

static bool has_any(const char *text, const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(text, parts[i]))
            return true;
    return false;
}

/* What follows a flag such as -s, which may end a cluster such as -vvvs. */
static const char *value_of(const char *command, const char *end, char flag)
{
    for (const char *at = command; (at = text_past(at, " -")) && at < end;) {
        at += strspn(at, "vntkxbDP");
        if (*at == flag)
            return at + 1 + (at[1] == ' ');
    }
    return NULL;
}

struct lspci_listing lspci_read_command(const char *line)
{
    static const char *const filters[] = {"grep", "head", "tail", "sed ", "awk ", "rg "};
    static const char *const heading_patterns[] = {
        "^[0-9a-f]", "^[a-f0-9]", "^[[:xdigit:]]", "^\\S", "^\\w", "^[^[:space:]]", "^[^\\t]"};
    struct lspci_listing listing = {0};
    const char *command = strstr(line, "lspci");
    const char *rest = command + strcspn(command, "|;&");
    const char *slot = value_of(command, rest, 's');
    listing.loses_lines = *rest == '|' && has_any(rest, filters, COUNT_OF(filters));
    listing.keeps_headings = has_any(rest, heading_patterns, COUNT_OF(heading_patterns)) &&
                             !strstr(rest, ".*") && !strstr(rest + 1, "| ");
    listing.is_selective = slot || value_of(command, rest, 'd');
    listing.has_subject = pci_scan_address(slot, &listing.subject) && !strstr(rest, "lspci");
    return listing;
}
