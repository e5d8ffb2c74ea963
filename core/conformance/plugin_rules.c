/* SPDX-License-Identifier: MIT */
/* The rules that need no open device: tables, lists and errors. */
#include "base/macros.h"
#include "conformance/rules.h"
#include "plugin/kind_table.h"
#include "topology/pci.h"

#include <interop/plugin_resident.h>
#include <interop/plugin_share.h>
#include <interop/plugin_transport.h>
#include <interop/video.h>
#include <string.h>

#define KNOWN_RUNGS (INTEROP_RUNG_BIT(INTEROP_RUNG_STAGED + 1) - INTEROP_RUNG_BIT(1))
#define UNKNOWN_NAME "no-such-name"

struct table {
    const char *name;
    const void *content;
    size_t size;
    /* The run of required hooks, in a table that the loader leaves to its first user. */
    size_t required_from;
    size_t required_end;
};

#define REQUIRED(type, first, last) offsetof(struct type, first), SIZE_THROUGH(struct type, last)

static bool check_table(struct exam *exam, const struct table *table)
{
    const uint32_t minor = exam->plugin->descriptor.abi_minor;
    const uint32_t size = *(const uint32_t *)table->content;
    const bool may_differ =
        minor != INTEROP_ABI_MINOR && (minor > INTEROP_ABI_MINOR) == (size > table->size);
    if (size % sizeof(void *) || size < table->required_end || (size != table->size && !may_differ))
        return exam_broken(exam, "its %s has a struct_size of %u; in ABI %d.%d that is %zu",
                           table->name, size, INTEROP_ABI_MAJOR, INTEROP_ABI_MINOR, table->size);
    for (size_t at = table->required_from; at < table->required_end; at += sizeof(void *)) {
        void (*hook)(void) = NULL;
        memcpy((void *)&hook, (const char *)table->content + at, sizeof hook);
        if (!hook)
            return exam_broken(exam, "its %s lacks a required hook: number %zu, counting from 1",
                               table->name, at / sizeof hook);
    }
    return true;
}

bool examine_table_sizes(struct exam *exam)
{
    const struct interop_plugin *plugin = &exam->plugin->descriptor;
    const struct table tables[] = {
        {"descriptor", plugin, sizeof *plugin, 0, 0},
        {"registrar table", plugin->registrar, sizeof *plugin->registrar, 0, 0},
        {"memory table", plugin->memory, sizeof *plugin->memory, 0, 0},
        {"queue table", plugin->queue, sizeof *plugin->queue, 0, 0},
        {"share table", plugin->share, sizeof *plugin->share,
         REQUIRED(interop_share_ops, locate, unmap)},
        {"resident table", plugin->resident, sizeof *plugin->resident,
         REQUIRED(interop_resident_ops, create, query)},
        {"transport table", plugin->transport, sizeof *plugin->transport,
         REQUIRED(interop_transport_ops, listen, send)},
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (tables[i].content && !check_table(exam, &tables[i]))
            return false;
    if ((plugin->share || plugin->resident) && !plugin->memory)
        return exam_broken(exam, "a share or resident table needs a memory table");
    for (size_t i = 0; plugin->kinds && i < KIND_MOST_TABLES && plugin->kinds[i]; i++) {
        struct interop_kind_ops copy;
        const struct table kind = {"kind", plugin->kinds[i], sizeof copy, 0, 0};
        if (!check_table(exam, &kind))
            return false;
        if (kind_table_copy(&copy, plugin->kinds[i], &exam->error) != 0)
            return exam_broken(exam, "%s", exam->error.message);
    }
    return true;
}

/* An entry as the plugin wrote it, and room for it to stray into. */
union entry {
    struct interop_device_info device;
    struct interop_memory_info memory;
    uint8_t bytes[2 * sizeof(struct interop_device_info)];
};

static int read_entry(struct exam *exam, bool is_device, uint32_t index, union entry *entry)
{
    const struct plugin *plugin = exam->plugin;
    memset(entry, 0, sizeof *entry);
    entry->device.struct_size = is_device ? sizeof entry->device : sizeof entry->memory;
    if (is_device)
        return CALL_HOOK(&exam->error, &plugin->registrar, list, plugin->state, index,
                         &entry->device);
    return CALL_HOOK(&exam->error, &plugin->memory, list, plugin->state, index, &entry->memory);
}

#define IS_TERMINATED(text) (memchr((text), '\0', sizeof(text)) != NULL)

static bool has_usable_address(const struct interop_identity *identity)
{
    uint64_t id = 0;
    return !identity->pci_address[0] ||
           (IS_TERMINATED(identity->pci_address) && pci_parse_address(identity->pci_address, &id));
}

static const char *flaw_of(const union entry *entry, const union entry *again, bool is_device)
{
    static const union entry untouched = {.bytes = {0}};
    const struct interop_device_info *device = &entry->device;
    const struct interop_identity *identity = &device->identity;
    const size_t size = is_device ? sizeof entry->device : sizeof entry->memory;
    const struct {
        bool applies;
        const char *flaw;
    } flaws[] = {
        {memcmp(entry->bytes + size, untouched.bytes, sizeof *entry - size) != 0,
         "is written past its struct_size"},
        {!IS_TERMINATED(identity->name) || !IS_TERMINATED(identity->description) ||
             !IS_TERMINATED(identity->driver) || !IS_TERMINATED(identity->pci_address) ||
             !IS_TERMINATED(identity->uuid),
         "has a string with no terminator"},
        {strncmp(identity->name, again->device.identity.name, sizeof identity->name) != 0,
         "changes its name from one call to the next"},
        {!has_usable_address(identity), "has a pci_address that is not like 0000:19:00.0"},
        {is_device && !interop_device_kind_name((enum interop_device_kind)device->kind),
         "has a kind that does not exist"},
        {is_device && ((device->playout_rungs | device->capture_rungs) & ~KNOWN_RUNGS),
         "offers a rung that does not exist; use INTEROP_RUNG_BIT()"},
    };
    for (size_t i = 0; i < COUNT_OF(flaws); i++)
        if (flaws[i].applies)
            return flaws[i].flaw;
    return NULL;
}

static bool check_list(struct exam *exam, bool is_device)
{
    union entry entry;
    union entry again;
    for (uint32_t i = 0; i < PLUGIN_MOST_ENTRIES; i++) {
        const int status = read_entry(exam, is_device, i, &entry);
        if (status == -ENOENT)
            break;
        if (status != 0 || read_entry(exam, is_device, i, &again) != 0)
            return exam_broken(exam, "entry %u: %s", i, exam->error.message);
        const char *flaw = flaw_of(&entry, &again, is_device);
        if (flaw)
            return exam_broken(exam, "%s %u %s", is_device ? "device" : "memory", i, flaw);
    }
    return true;
}

bool examine_listing(struct exam *exam)
{
    const struct plugin *plugin = exam->plugin;
    if (!plugin->registrar.list && !plugin->memory.list)
        return exam_not_applicable(exam);
    stage_enter(exam->observer, STAGE_LIST);
    return (!plugin->registrar.list || check_list(exam, true)) &&
           (!plugin->memory.list || check_list(exam, false));
}

static bool refuses_device(struct exam *exam)
{
    const struct plugin *plugin = exam->plugin;
    /* Capture, so that a plugin that ignores the name drives no output. */
    struct interop_open_request request = {
        .struct_size = sizeof request,
        .direction = INTEROP_CAPTURE,
        .rung = INTEROP_RUNG_PINNED_HOST,
        .depth = 1,
        .timeout_ms = exam->runtime->timeout_ms / 2,
        .name = UNKNOWN_NAME,
        .format = exam->subject->format,
    };
    interop_video_from_format(&request.video, &request.format);
    struct interop_open_reply reply = {
        .struct_size = sizeof reply, .format = request.format, .video = request.video};
    struct interop_error error = {0};
    stage_enter(exam->observer, STAGE_OPEN);
    const int status = plugin->registrar.open(plugin->state, &request, &reply, &error);
    if (status == 0)
        plugin->registrar.close(reply.handle);
    return exam_expect_refusal(exam, "open() of the device '" UNKNOWN_NAME "'", status, &error);
}

static bool refuses_memory(struct exam *exam)
{
    const struct plugin *plugin = exam->plugin;
    struct interop_error error = {0};
    void *memory = NULL;
    stage_enter(exam->observer, STAGE_OPEN_MEMORY);
    const int status = plugin->memory.open(plugin->state, UNKNOWN_NAME, &memory, &error);
    if (status == 0)
        plugin->memory.close(memory);
    return exam_expect_refusal(exam, "open() of the memory '" UNKNOWN_NAME "'", status, &error);
}

bool examine_errors(struct exam *exam)
{
    const struct plugin *plugin = exam->plugin;
    if (!plugin->registrar.open && !plugin->memory.open)
        return exam_not_applicable(exam);
    return (!plugin->registrar.open || refuses_device(exam)) &&
           (!plugin->memory.open || refuses_memory(exam));
}
