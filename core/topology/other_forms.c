/* SPDX-License-Identifier: MIT */
#include "topology/other_forms.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "topology/lines.h"
#include "topology/pci.h"

#include <string.h>

int other_forms_refuse_binary(const char *bytes, size_t size, struct interop_error *error)
{
    static const struct {
        size_t offset;
        const char *magic;
        const char *advice;
    } formats[] = {
        {0, "\x1f\x8b", "it is compressed with gzip; unpack it first"},
        {0, "\xfd\x37zXZ", "it is compressed with xz; unpack it first"},
        {0, "\x28\xb5\x2f\xfd", "it is compressed with zstd; unpack it first"},
        {0, "PK\x03\x04", "it is a zip archive or an office document; give the text in it"},
        {257, "ustar", "it is a tar archive; unpack it, and give the directory"},
        {0, "{\\rtf", "it is rich text; save it as plain text"},
        {0, "%PDF", "it is a PDF; give the text in it"},
        {0, "\x89PNG", "it is a picture; give the text in it"},
        {0, "\xff\xd8\xff", "it is a picture; give the text in it"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const size_t length = strlen(formats[i].magic);
        if (size >= formats[i].offset + length &&
            memcmp(bytes + formats[i].offset, formats[i].magic, length) == 0)
            return error_set(error, -EINVAL, "%s", formats[i].advice);
    }
    return 0;
}

/* "00: 86 80 30 20 06 ..." */
static bool is_hex_row(const char *line)
{
    uint64_t byte = 0;
    const char *at = text_past(line, "00:");
    for (int i = 0; i < 16; i++)
        at = pci_scan_hex(text_after(at, " "), 2, 2, &byte);
    return at != NULL;
}

static const char *form_of(const char *line)
{
    /* A line must hold both marks. */
    static const struct {
        const char *marks[2];
        const char *name;
    } forms[] = {
        {{"GPU0", "CPU Affinity"}, "the matrix of `nvidia-smi topo -m`"},
        {{"GPU0 ", " X "}, "the matrix of `nvidia-smi topo -m`"},
        {{"NVIDIA-SMI ", "Driver Version"}, "the table of `nvidia-smi`"},
        {{"NVSMI LOG", ""}, "the output of `nvidia-smi -q`"},
        {{"<system version", ""}, "NCCL's topology XML"},
        {{"<pci busid=", ""}, "NCCL's topology XML"},
        {{"NCCL INFO", ""}, "a log of NCCL"},
        {{"<object type=", ""}, "hwloc's XML"},
        {{"HostBridge", ""}, "the output of hwloc's `lstopo`"},
        {{"Machine (", "B"}, "the output of hwloc's `lstopo`"},
        {{"ROCm System Management", ""}, "the output of `rocm-smi`"},
        {{"between two GPUs", "=="}, "the output of `rocm-smi`"},
        {{"H/W path", ""}, "the output of `lshw`"},
        {{"Bus info", "Class"}, "the output of `lshw`"},
        {{"bus info: pci@", ""}, "the output of `lshw`"},
        {{"hca_id:", ""}, "the output of `ibv_devinfo`"},
        {{" port ", " ==> "}, "the output of `ibdev2netdev`"},
        {{"MST modules", ""}, "the output of `mst status`"},
        {{"@pci0:", "class="}, "the output of FreeBSD's `pciconf`"},
        {{"PCI\\VEN_", ""}, "a list of Windows devices"},
        {{"/devices/pci", ":"}, "a list of sysfs paths"},
        {{"\"interop.", "\"schema\""}, "JSON that interop-probe wrote"},
        {{" controller\" \"", ""}, "the machine-readable form of `lspci -m`"},
        {{" bridge\" \"", ""}, "the machine-readable form of `lspci -m`"},
        {{"SVendor:", ""}, "the machine-readable form of `lspci -vm`"},
        {{"Class:  ", ""}, "the machine-readable form of `lspci -vm`"},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (strstr(line, forms[i].marks[0]) && strstr(line, forms[i].marks[1]))
            return forms[i].name;
    return is_hex_row(line) ? "a hex dump of `lspci -x`, which `lspci -F FILE -vvv` decodes" : NULL;
}

const char *other_forms_name_text(const void *bytes, size_t size)
{
    struct lines lines;
    struct line line;
    const char *name = NULL;
    lines_start(&lines, bytes, size);
    while (!name && lines_next(&lines, &line))
        name = form_of(line.text);
    return name;
}
