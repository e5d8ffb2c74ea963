/* SPDX-License-Identifier: MIT */
/* One function's record, as `lspci -vvv` prints it. */
#include "topology/lspci.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "topology/identity.h"
#include "topology/link.h"

#include <stdlib.h>
#include <string.h>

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
    if (text && *text >= '0' && *text <= '9' && record->function->facts.numa_node < 0)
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
    if (record->in_capabilities || strstr(text, "I/O ports") || strstr(text, "non-prefetchable"))
        return;
    /* A mailer wraps the longest line first, and that may be the largest BAR's. */
    record->lacks_a_bar |= !size || size[strspn(size, "0123456789KMGT")] != ']';
    if (record->lacks_a_bar) {
        record->function->facts.bar_bytes = 0;
        return;
    }
    char *end = NULL;
    const uint64_t number = strtoull(size, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;
    const uint64_t bytes = unit ? number << (10 * (unit - units + 1)) : number;
    record->function->facts.bar_bytes = max_u64(record->function->facts.bar_bytes, bytes);
}

static void read_numbered_region(struct lspci_record *record, const char *text)
{
    if (!record->in_capabilities && *text <= record->last_region) {
        record->lacks_a_bar = true;
        record->function->facts.bar_bytes = 0;
    }
    record->last_region = *text;
    read_region(record, text);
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
    if (strstr(text, "] Express ") && !function->role)
        function->role = role_in(text);
    record->has_acs = strstr(text, "] Access Control") != NULL;
    const bool seen_enough = offset >= 0x100 || function->role == PCI_ROLE_UNKNOWN;
    function->facts.acs =
        seen_enough && !record->has_acs ? INTEROP_ACS_DIRECT : INTEROP_ACS_UNKNOWN;
}

enum interop_acs lspci_acs_in(const char *text)
{
    if (strstr(text, "ReqRedir+") || strstr(text, "CmpltRedir+") || strstr(text, "EgressCtrl+"))
        return INTEROP_ACS_REDIRECTED;
    return strstr(text, "EgressCtrl-") ? INTEROP_ACS_DIRECT : INTEROP_ACS_UNKNOWN;
}

static void read_acs_control(struct lspci_record *record, const char *text)
{
    record->has_acs = true;
    if (record->function->facts.acs != INTEROP_ACS_REDIRECTED)
        record->function->facts.acs = lspci_acs_in(text);
}

static void read_link_capability(struct lspci_record *record, const char *text)
{
    if (!record->function->facts.max_link_width)
        record->function->facts.max_link_width = link_parse_width(text_past(text, "Width x"));
}

static void read_link_status(struct lspci_record *record, const char *text)
{
    if (record->function->facts.link_width)
        return;
    record->function->facts.link_width = link_parse_width(text_past(text, "Width x"));
    record->function->facts.link_gigatransfers = link_parse_speed(text_past(text, "Speed "));
}

static int refuse_second(const char *key, const struct pci_function *function,
                         struct interop_error *error)
{
    return error_set(error, -EINVAL,
                     "a second `%s` line for %s, so a line that names a function is missing; give "
                     "the unedited output of " LSPCI_COMMANDS,
                     key, function->address);
}

static int read_buses(struct pci_function *function, const char *text, struct interop_error *error)
{
    uint64_t secondary = 0;
    uint64_t subordinate = 0;
    if (!pci_scan_hex(text_past(text, "secondary="), 2, 2, &secondary) ||
        !pci_scan_hex(text_past(text, "subordinate="), 2, 2, &subordinate))
        return 0;
    if (function->secondary && function->secondary != secondary)
        return refuse_second("Bus:", function, error);
    return lspci_set_buses(function, secondary, subordinate, error);
}

static void read_fact(struct lspci_record *record, const char *line)
{
    static const struct {
        const char *key;
        void (*read)(struct lspci_record *record, const char *text);
    } details[] = {
        {"Capabilities: ", read_capability}, {"ACSCtl:", read_acs_control},
        {"LnkCap:", read_link_capability},   {"LnkSta:", read_link_status},
        {"NUMA node: ", read_numa_node},     {"Flags: ", read_flags},
        {"Region ", read_numbered_region},   {"Memory at ", read_region},
        {"Status: ", read_status},
    };
    for (size_t i = 0; i < COUNT_OF(details); i++) {
        const char *text = *line == *details[i].key ? text_after(line, details[i].key) : NULL;
        if (text)
            details[i].read(record, text);
    }
}

int lspci_read_detail(struct arena *arena, struct lspci_record *record, const char *line,
                      struct interop_error *error)
{
    struct pci_function *function = record->function;
    const bool is_control = text_after(line, "Control: I/O") != NULL;
    if (is_control && record->has_control)
        return refuse_second("Control:", function, error);
    record->has_control |= is_control;
    read_fact(record, line);
    const char *driver = text_after(line, "Kernel driver in use: ");
    record->has_end |= driver != NULL;
    if (driver && !*function->facts.driver)
        function->facts.driver = arena_text(arena, driver);
    const bool is_bridge =
        text_after(line, "Bus: ") && pci_kind_of(function->class_code, 0) == INTEROP_DEVICE_OTHER;
    return is_bridge ? read_buses(function, line, error) : 0;
}

void lspci_cut_record(struct lspci_record *record)
{
    struct pci_function *function = record->function;
    record->function = NULL;
    if (!function || record->has_end)
        return;
    if (!record->in_capabilities)
        function->facts.bar_bytes = 0;
    else if (!record->has_acs && function->class_code == PCI_CLASS_BRIDGE)
        function->facts.acs = INTEROP_ACS_UNKNOWN;
}
