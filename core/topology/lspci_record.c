/* SPDX-License-Identifier: MIT */
/* One function's record, as `lspci -vvv` prints it. */
#include "topology/lspci.h"

#include "base/error.h"
#include "base/macros.h"
#include "topology/identity.h"
#include "topology/lines.h"
#include "topology/link.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    const char *copy = arena_copy(arena, name, strlen(name));
    function->facts.name = copy ? copy : "";
}

/* The class is "3D controller", "3D controller [0302]", "Class 0302" or "0302". */
void lspci_read_heading(struct arena *arena, struct pci_function *function, const char *text)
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

int lspci_set_buses(struct pci_function *bridge, uint64_t secondary, uint64_t subordinate,
                    struct interop_error *error)
{
    const bool has_none = secondary == 0 && subordinate == 0;
    if (!has_none && secondary <= (pci_bus_of(bridge) & 0xff))
        return error_set(error, -EINVAL,
                         "a loop in the bus numbers: the bridge %s leads back to bus %02x; give "
                         "the unedited output of " LSPCI_COMMANDS,
                         bridge->address, (unsigned)secondary);
    bridge->class_code = PCI_CLASS_BRIDGE;
    bridge->secondary = (uint8_t)secondary;
    bridge->subordinate = (uint8_t)max_u64(secondary, subordinate);
    return 0;
}

static void read_numa_node(struct lspci_record *record, const char *text)
{
    if (text && *text >= '0' && *text <= '9')
        record->function->facts.numa_node = (int32_t)min_u64(strtoull(text, NULL, 10), INT32_MAX);
}

/* `lspci -v` has the node among its flags. */
static void read_flags(struct lspci_record *record, const char *text)
{
    read_numa_node(record, text_past(text, "NUMA node "));
}

static void read_status(struct lspci_record *record, const char *text)
{
    if (text_after(text, "Cap-"))
        record->function->facts.acs = INTEROP_ACS_DIRECT;
}

static void read_region(struct lspci_record *record, const char *text)
{
    static const char units[] = "KMGT";
    const char *size = text_past(text, "[size=");
    if (record->in_capabilities || !size || !strstr(text, ", prefetchable"))
        return;
    char *end = NULL;
    const uint64_t number = strtoull(size, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;
    const uint64_t bytes = unit ? number << (10 * (unit - units + 1)) : number;
    record->function->facts.bar_bytes = max_u64(record->function->facts.bar_bytes, bytes);
}

static enum pci_role role_in(const char *text)
{
    static const struct {
        const char *words;
        enum pci_role role;
    } roles[] = {
        {"Root Port", PCI_ROLE_ROOT_PORT},
        {"Root Complex", PCI_ROLE_INTEGRATED},
        {"Upstream Port", PCI_ROLE_UPSTREAM_PORT},
        {"Downstream Port", PCI_ROLE_DOWNSTREAM_PORT},
    };
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strstr(text, roles[i].words))
            return roles[i].role;
    return PCI_ROLE_ENDPOINT;
}

/* That there is no ACS is known only once the list that would hold it has been seen. */
static void read_capability(struct lspci_record *record, const char *text)
{
    struct pci_function *function = record->function;
    uint64_t offset = 0;
    record->in_capabilities = true;
    if (!pci_scan_hex(text_after(text, "["), 2, 3, &offset) || record->has_acs)
        return;
    if (strstr(text, "] Express "))
        function->role = role_in(text);
    record->has_acs = strstr(text, "] Access Control") != NULL;
    const bool seen_enough = offset >= 0x100 || function->role == PCI_ROLE_UNKNOWN;
    function->facts.acs =
        seen_enough && !record->has_acs ? INTEROP_ACS_DIRECT : INTEROP_ACS_UNKNOWN;
}

static void read_acs_control(struct lspci_record *record, const char *text)
{
    record->has_acs = true;
    if (strstr(text, "ReqRedir+") || strstr(text, "CmpltRedir+") || strstr(text, "EgressCtrl+"))
        record->function->facts.acs = INTEROP_ACS_REDIRECTED;
    else if (strstr(text, "EgressCtrl-") && record->function->facts.acs != INTEROP_ACS_REDIRECTED)
        record->function->facts.acs = INTEROP_ACS_DIRECT;
}

static void read_link_capability(struct lspci_record *record, const char *text)
{
    record->function->facts.max_link_width = link_parse_width(text_past(text, "Width x"));
}

static void read_link_status(struct lspci_record *record, const char *text)
{
    record->function->facts.link_width = link_parse_width(text_past(text, "Width x"));
    record->function->facts.link_gigatransfers = link_parse_speed(text_past(text, "Speed "));
}

static int read_buses(struct pci_function *function, const char *text, struct interop_error *error)
{
    uint64_t secondary = 0;
    uint64_t subordinate = 0;
    if (!pci_scan_hex(text_past(text, "secondary="), 2, 2, &secondary) ||
        !pci_scan_hex(text_past(text, "subordinate="), 2, 2, &subordinate))
        return 0;
    if (function->secondary && function->secondary != secondary)
        return error_set(error, -EINVAL,
                         "a second `Bus:` line for %s, so a line that names a function is "
                         "missing; give the unedited output of " LSPCI_COMMANDS,
                         function->address);
    return lspci_set_buses(function, secondary, subordinate, error);
}

int lspci_read_detail(struct arena *arena, struct lspci_record *record, const char *line,
                      struct interop_error *error)
{
    static const struct {
        const char *key;
        void (*read)(struct lspci_record *record, const char *text);
    } details[] = {
        {"Capabilities: ", read_capability},
        {"ACSCtl:", read_acs_control},
        {"LnkCap:", read_link_capability},
        {"LnkSta:", read_link_status},
        {"NUMA node: ", read_numa_node},
        {"Flags: ", read_flags},
        {"Region ", read_region},
        {"Memory at ", read_region},
        {"Status: ", read_status},
    };
    for (size_t i = 0; i < COUNT_OF(details); i++) {
        const char *text = *line == *details[i].key ? text_after(line, details[i].key) : NULL;
        if (text)
            details[i].read(record, text);
    }
    const char *driver = text_after(line, "Kernel driver in use: ");
    if (driver && !*record->function->facts.driver)
        record->function->facts.driver = arena_text(arena, driver);
    return text_after(line, "Bus: ") ? read_buses(record->function, line, error) : 0;
}
