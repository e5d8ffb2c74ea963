/* SPDX-License-Identifier: MIT */
#include "topology/lspci.h"

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "topology/lines.h"

#include <ctype.h>
#include <string.h>

#define MOST_MENTIONS 262144U
#define LONGEST_CLASS_NAME 64

struct reader {
    struct pci_list *list;
    struct lines lines;
    struct lspci_record record;
    struct lspci_tree tree;
};

/*
 * "19:00.0 3D controller: NVIDIA ..."; other tools, and people, start a line with an address too.
 */
static const char *heading_of(const char *line, uint64_t *id)
{
    const char *rest = text_after(pci_scan_address(line, id), " ");
    const char *colon = rest ? strchr(rest, ':') : NULL;
    const bool has_class =
        colon && colon - rest < LONGEST_CLASS_NAME && (colon[1] == ' ' || !colon[1]);
    return has_class && !islower((unsigned char)*rest) ? rest : NULL;
}

/*
 * After another command, such as `lspci -vvv | grep ACSCtl`, details are anybody's. So they are
 * after the mark that grep, or a person, leaves for lines that were taken out.
 */
static bool interrupts_record(const char *line)
{
    static const char *const marks[] = {"...", "snip", "SNIP", "cut", "trunc"};
    const char *word = line + strspn(line, "[(<- ");
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (text_after(word, marks[i]))
            return true;
    return strcmp(line, "--") == 0 || (strstr(line, "lspci") && !text_after(line, "lspci: "));
}

static int read_line(struct reader *reader, struct interop_error *error)
{
    const char *line = reader->lines.text;
    uint64_t id = 0;
    const char *heading = heading_of(line, &id);
    if (heading) {
        reader->record = (struct lspci_record){.function = pci_add(reader->list, id)};
        if (!reader->record.function)
            return error_no_memory(error);
        reader->record.function->line = reader->lines.number;
        lspci_read_heading(reader->list->arena, reader->record.function, heading);
        return 0;
    }
    if (lspci_is_tree_line(line))
        return lspci_read_tree_line(reader->list, &reader->tree, line, reader->lines.number, error);
    if (interrupts_record(line))
        lspci_cut_record(&reader->record);
    if (!reader->record.function)
        return 0;
    return lspci_read_detail(reader->list->arena, &reader->record, line, error);
}

static int refuse_other_format(const char *bytes, size_t size, struct interop_error *error)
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
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const size_t length = strlen(formats[i].magic);
        if (size >= formats[i].offset + length &&
            memcmp(bytes + formats[i].offset, formats[i].magic, length) == 0)
            return error_set(error, -EINVAL, "%s", formats[i].advice);
    }
    return 0;
}

static int read_lines(struct reader *reader, struct interop_error *error)
{
    while (lines_next(&reader->lines)) {
        const int status = read_line(reader, error);
        if (status != 0) {
            error_prefix(error, "line %zu", reader->lines.number);
            return status;
        }
        if (reader->list->count > MOST_MENTIONS)
            return error_set(error, -EFBIG, "it lists more than %u functions", MOST_MENTIONS);
    }
    lspci_cut_record(&reader->record);
    return lspci_finish_tree(&reader->tree, error);
}

/* NOLINTNEXTLINE(misc-redundant-expression): that they are equal is the point */
_Static_assert(INTEROP_TOPOLOGY_MAX_TEXT_SIZE == FILE_MAX_SIZE, "a file and a text have one limit");

int lspci_too_large(struct interop_error *error)
{
    return error_set(error, -EFBIG, "it is over the limit of %u MiB; keep only lspci's output",
                     INTEROP_TOPOLOGY_MAX_TEXT_SIZE >> 20);
}

int lspci_read(struct pci_list *list, const void *bytes, size_t size, struct interop_error *error)
{
    struct reader reader = {.list = list};
    if (size > INTEROP_TOPOLOGY_MAX_TEXT_SIZE)
        return lspci_too_large(error);
    int status = refuse_other_format(bytes, size, error);
    if (status != 0)
        return status;
    lines_start(&reader.lines, bytes, size);
    status = read_lines(&reader, error);
    if (status != 0)
        return status;
    if (list->count == 0)
        return error_set(error, -EINVAL, "it %s; give the output of " LSPCI_COMMANDS,
                         size ? "lists no PCI function" : "is empty");
    return lspci_assemble(list, error);
}
