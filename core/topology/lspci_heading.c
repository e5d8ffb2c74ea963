/* SPDX-License-Identifier: MIT */
/* The first line of a function's record: its address or path, its class and its name. */
#include "topology/lspci.h"

#include "base/error.h"
#include "base/text.h"
#include "topology/identity.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_CLASS_NAME 64

/* "10de:2330" */
static const char *scan_ids(const char *text, struct pci_function *function)
{
    uint64_t vendor = 0;
    uint64_t device = 0;
    text = pci_scan_hex(text_after(pci_scan_hex(text, 4, 4, &vendor), ":"), 4, 4, &device);
    if (text) {
        function->vendor = (uint16_t)vendor;
        function->device = (uint16_t)device;
    }
    return text;
}

static void cut_at(char *text, const char *part)
{
    char *found = strstr(text, part);
    if (found)
        *found = '\0';
}

/* What its pci.ids lacks, lspci calls "Device 738c", "Device 1002:738c" or, with -n, "1002:738c".
 */
static void read_number_for_name(struct pci_function *function, const char *name)
{
    uint64_t number = 0;
    const char *space = strrchr(name, ' ');
    const char *rest = pci_scan_hex(space ? space + 1 : name, 4, 4, &number);
    if (!rest || (space && (space - name < 6 || strncasecmp(space - 6, "Device", 6) != 0)))
        return;
    function->is_unnamed = *rest == ':' || (space && !*rest);
    if (space && !*rest)
        function->device = (uint16_t)number;
}

void lspci_read_name(struct arena *arena, struct pci_function *function, const char *text)
{
    char name[256];
    snprintf(name, sizeof name, "%s", text + (*text == ' '));
    cut_at(name, " (rev ");
    cut_at(name, " (prog-if ");
    char *bracket = strrchr(name, '[');
    if (bracket && bracket > name && text_after(scan_ids(bracket + 1, function), "]")) {
        bracket[-1] = '\0';
        /* -nn leaves out the number by which a plain lspci names an unknown device. */
        const char *last_word = strrchr(name, ' ');
        if (strcmp(last_word ? last_word + 1 : name, "Device") == 0)
            snprintf(bracket - 1, sizeof " ffff", " %04x", function->device);
    } else if (!scan_ids(name, function)) {
        scan_ids(text_after(name, "Device "), function);
    }
    read_number_for_name(function, name);
    const char *copy = arena_copy(arena, name, strlen(name));
    function->facts.name = copy ? copy : "";
}

/* The class is "3D controller", "3D controller [0302]", "Class 0302" or "0302". */
static void read_class_and_name(struct arena *arena, struct pci_function *function,
                                const char *text)
{
    char name[128];
    uint64_t code = 0;
    const size_t length = strcspn(text, ":");
    snprintf(name, sizeof name, "%.*s", (int)length, text);
    const char *end = pci_scan_hex(name, 4, 4, &code);
    const bool is_number = (end && !*end) || pci_scan_hex(text_past(name, "["), 4, 4, &code) ||
                           pci_scan_hex(text_after(name, "Class "), 4, 4, &code);
    function->class_code = is_number ? (uint16_t)code : pci_class_named(name);
    lspci_read_name(arena, function, text + length + 1);
}

/* One step of a path: "/01:00.0" after -PP, and "/00.0" after -P, which prints no bus. */
static const char *scan_step(const char *text, uint64_t *id, bool *has_bus)
{
    text = text_after(text, "/");
    const char *rest = text ? pci_scan_address(text, id) : NULL;
    *has_bus = rest != NULL;
    return rest || !text ? rest : pci_scan_slot(text, id);
}

static const char *skip_path(const char *line)
{
    uint64_t id = 0;
    bool has_bus = false;
    const char *rest = pci_scan_address(line, &id);
    while (rest && *rest == '/')
        rest = scan_step(rest, &id, &has_bus);
    return rest;
}

/* "19:00.0 3D controller: NVIDIA ..."; other tools, and people, start a line with an address too.
 */
const char *lspci_heading_text(const char *line)
{
    const char *rest = text_after(skip_path(line), " ");
    if (!rest)
        return NULL;
    rest += line_indent(rest);
    const char *colon = strchr(rest, ':');
    const bool has_class =
        colon && colon - rest < LONGEST_CLASS_NAME && (colon[1] == ' ' || !colon[1]);
    return has_class && !islower((unsigned char)*rest) ? rest : NULL;
}

bool lspci_is_bare_path(const char *line)
{
    uint64_t id = 0;
    return text_after(pci_scan_address(line, &id), "/") && skip_path(line) &&
           !lspci_heading_text(line);
}

int lspci_read_heading(struct pci_list *list, const struct paste_line *line,
                       struct pci_function **function, struct interop_error *error)
{
    struct pci_function *above = NULL;
    uint64_t id = 0;
    bool has_bus = true;
    for (const char *rest = pci_scan_address(line->text, &id);; above = *function) {
        *function = pci_add(list, id);
        if (!*function)
            return error_no_memory(error);
        (*function)->line = line->number;
        (*function)->above = above;
        (*function)->lacks_bus = !has_bus;
        if (above && has_bus && pci_bus_of(*function) <= pci_bus_of(above))
            return error_set(error, -EINVAL,
                             "a loop in the bus numbers: %s cannot be below %s; give the unedited "
                             "output of " LSPCI_COMMANDS,
                             (*function)->address, above->address);
        if (*rest != '/')
            break;
        (*function)->class_code = PCI_CLASS_BRIDGE;
        (*function)->drawn_on_root = !above;
        rest = scan_step(rest, &id, &has_bus);
        /* Until its own bus is known, a function has that of the bridge. */
        id = has_bus ? ((*function)->id & ~UINT64_C(0xffff)) | (id & 0xffff)
                     : ((*function)->id & ~UINT64_C(0xff)) | id;
    }
    read_class_and_name(list->arena, *function, lspci_heading_text(line->text));
    return 0;
}
