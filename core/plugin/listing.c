/* SPDX-License-Identifier: MIT */
#include "plugin/plugin.h"

#include "base/error.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define UUID_SIZE 16

static void clean_in_place(char *text, size_t size)
{
    text_format(text, size, "%.*s", (int)size, text);
}

void identity_clean(struct interop_identity *identity)
{
    clean_in_place(identity->name, sizeof identity->name);
    clean_in_place(identity->description, sizeof identity->description);
    clean_in_place(identity->driver, sizeof identity->driver);
    clean_in_place(identity->pci_address, sizeof identity->pci_address);
    clean_in_place(identity->uuid, sizeof identity->uuid);
}

/* 32 hexadecimal digits, with any dashes, after an optional "GPU-". */
static bool parse_uuid(const char *text, uint8_t bytes[UUID_SIZE])
{
    static const char digits[] = "0123456789abcdef";
    size_t count = 0;
    for (text += strncasecmp(text, "GPU-", 4) == 0 ? 4 : 0; *text; text++) {
        const char *digit = strchr(digits, tolower((unsigned char)*text));
        if (*text == '-')
            continue;
        if (!digit || count / 2 == UUID_SIZE)
            return false;
        bytes[count / 2] = (uint8_t)(bytes[count / 2] << 4 | (digit - digits));
        count++;
    }
    return count / 2 == UUID_SIZE;
}

bool uuid_equal(const char *a, const char *b)
{
    uint8_t bytes[2][UUID_SIZE] = {0};
    if (parse_uuid(a, bytes[0]) && parse_uuid(b, bytes[1]))
        return memcmp(bytes[0], bytes[1], UUID_SIZE) == 0;
    return *a && strcasecmp(a, b) == 0;
}

static int finish_entry(int status, uint32_t index, struct interop_identity *identity,
                        struct interop_error *error)
{
    if (status != 0)
        return status;
    if (index >= PLUGIN_MOST_ENTRIES)
        return error_set(error, -E2BIG,
                         "it lists more than %d entries; list() must end with -ENOENT",
                         PLUGIN_MOST_ENTRIES);
    identity_clean(identity);
    if (!identity->name[0])
        return error_set(error, -EBADMSG, "entry %u of its list has no name", index);
    return 0;
}

int plugin_device(struct plugin *plugin, uint32_t index, struct interop_device_info *info,
                  struct interop_error *error)
{
    *info = (struct interop_device_info){.struct_size = sizeof *info};
    if (!plugin->registrar.list)
        return error_set(error, -ENOENT, "%s has no devices", plugin->name);
    return finish_entry(CALL_HOOK(error, &plugin->registrar, list, plugin->state, index, info),
                        index, &info->identity, error);
}

int plugin_memory(struct plugin *plugin, uint32_t index, struct interop_memory_info *info,
                  struct interop_error *error)
{
    *info = (struct interop_memory_info){.struct_size = sizeof *info};
    if (!plugin->memory.list)
        return error_set(error, -ENOENT, "%s has no memories", plugin->name);
    return finish_entry(CALL_HOOK(error, &plugin->memory, list, plugin->state, index, info), index,
                        &info->identity, error);
}

/* One of `device` and `memory` is NULL, and the other says which list to read. */
static int find(struct plugin *plugin, const char *name, struct interop_device_info *device,
                struct interop_memory_info *memory, struct interop_error *error)
{
    const struct interop_identity *identity = device ? &device->identity : &memory->identity;
    char others[TEXT_LINE_SIZE] = "";
    for (uint32_t i = 0;; i++) {
        const int status = device ? plugin_device(plugin, i, device, error)
                                  : plugin_memory(plugin, i, memory, error);
        if (status == -ENOENT)
            break;
        if (status != 0 || strcmp(identity->name, name) == 0)
            return status;
        char id[ID_SIZE];
        text_format(id, sizeof id, "%s:%s", plugin->name, identity->name);
        text_append(others, sizeof others, ", ", id);
    }
    return error_set(error, -ENODEV, "there is no %s '%s:%s'; that plugin has %s",
                     device ? "device" : "memory", plugin->name, name, *others ? others : "none");
}

int plugin_find_device(struct plugin *plugin, const char *name, struct interop_device_info *info,
                       struct interop_error *error)
{
    return find(plugin, name, info, NULL, error);
}

int plugin_find_memory(struct plugin *plugin, const char *name, struct interop_memory_info *info,
                       struct interop_error *error)
{
    return find(plugin, name, NULL, info, error);
}
