/* SPDX-License-Identifier: MIT */
#include "topology/lspci.h"

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "topology/kernel_log.h"
#include "topology/lines.h"
#include "topology/other_forms.h"

#include <string.h>

#define MOST_MENTIONS 262144U

struct reader {
    struct pci_list *list;
    struct pci_list faults;
    struct paste paste;
    struct lspci_listing *listing;
    struct lspci_record record;
    struct lspci_acs_group acs; /* of that record */
    struct lspci_acs_groups acs_groups;
    struct lspci_tree tree;
    size_t unread_line; /* the first that names a device in no form of lspci's, or 0 */
    size_t run_on_line; /* the first that has another line of lspci's at its end, or 0 */
    size_t unread_fault_line;
};

bool lspci_starts_output(const char *text)
{
    return lspci_heading_text(text) || lspci_is_tree_line(text);
}

void lspci_add_note(struct arena *arena, struct lspci_summary *summary, const char *format, ...)
{
    char note[TEXT_LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(note, sizeof note, format, arguments);
    va_end(arguments);
    ARENA_APPEND(arena, summary->notes, summary->note_count, arena_text(arena, note));
}

/* The mark that grep, or a person, leaves for lines that were taken out. */
static bool is_omission(const char *line)
{
    static const char *const marks[] = {"...", "snip", "SNIP", "cut", "trunc"};
    const char *word = line + strspn(line, "[(<-| ");
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (*word == *marks[i] && text_after(word, marks[i]))
            return true;
    return strcmp(line, "--") == 0;
}

static bool names_device_class(const char *line)
{
    static const char *const classes[] = {"3D", "VGA compatible", "Ethernet", "Infiniband",
                                          "video"};
    const char *word = strstr(line, " controller");
    if (!word || !strchr(line, '.') || !strchr(line, ':'))
        return false;
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if ((size_t)(word - line) >= strlen(classes[i]) &&
            text_after(word - strlen(classes[i]), classes[i]))
            return true;
    return false;
}

/* An item of a tree, such as "--00.0  NVIDIA" or "+-01.0-[", anywhere in the text. */
static bool holds_tree_item(const char *text)
{
    uint64_t slot = 0;
    for (const char *dash = strchr(text, '-'); dash; dash = strchr(dash + 1, '-')) {
        const char *rest = pci_scan_slot(dash + 1, &slot);
        if (rest && dash > text && strchr("+\\-", dash[-1]) &&
            (*rest == ' ' || text_after(rest, "-[")))
            return true;
    }
    return false;
}

/* A web form may turn line ends into spaces, and then devices hide in the name of the first. */
static void watch_for_run_on(struct reader *reader, const struct paste_line *line)
{
    const char *name = strchr(line->text + line_margin(line->text), ' ');
    if (!name || reader->run_on_line)
        return;
    bool runs_on = holds_tree_item(name);
    for (const char *space = name; space && !runs_on; space = strchr(space + 1, ' '))
        runs_on = lspci_heading_text(space + 1) != NULL;
    reader->run_on_line = runs_on ? line->number : 0;
}

/* Ends the current record, and starts that of `function`, which may be NULL. */
static void start_record(struct reader *reader, struct pci_function *function, bool is_named)
{
    struct arena *arena = reader->list->arena;
    struct lspci_acs_groups *groups = &reader->acs_groups;
    const struct pci_function *ended = reader->acs.heading;
    if (reader->acs.count ||
        (ended && ended->class_code == PCI_CLASS_BRIDGE && !reader->record.has_control)) {
        struct lspci_acs_group *group = arena_allocate(arena, sizeof *group);
        if (group) {
            *group = reader->acs;
            group->next_heading = is_named ? NULL : function;
            ARENA_APPEND(arena, groups->items, groups->count, group);
        }
    }
    if (!function || is_named)
        lspci_cut_record(&reader->record);
    reader->record = (struct lspci_record){.function = function};
    reader->acs = (struct lspci_acs_group){
        .heading = function, .listing = reader->listing, .is_named = is_named};
}

/* For the details that follow `lspci -s ADDRESS | grep ...`, or an address that a script echoed. */
static void start_named_record(struct reader *reader, uint64_t id, size_t line)
{
    struct pci_function *function = pci_add(reader->list, id);
    if (function) {
        function->line = line;
        function->is_lost = true; /* until a detail shows that it exists */
    }
    start_record(reader, function, true);
}

static int start_listing(struct reader *reader, struct lspci_listing listing, size_t line,
                         struct interop_error *error)
{
    lspci_finish_tree(reader->list, &reader->tree);
    reader->listing = arena_allocate(reader->list->arena, sizeof listing);
    if (!reader->listing)
        return error_no_memory(error);
    *reader->listing = listing;
    if (listing.has_subject)
        start_named_record(reader, listing.subject, line);
    else
        start_record(reader, NULL, false);
    return 0;
}

static int read_heading(struct reader *reader, const struct paste_line *line,
                        struct interop_error *error)
{
    struct pci_function *function = NULL;
    const int status = lspci_read_heading(reader->list, line, &function, error);
    if (status != 0)
        return status;
    start_record(reader, function, false);
    reader->acs.is_named = reader->listing->has_subject && reader->listing->subject == function->id;
    uint16_t *seen = reader->listing->classes;
    for (size_t i = 0; i < COUNT_OF(reader->listing->classes) && seen[i] != function->class_code;
         i++) {
        if (!seen[i] && function->class_code >> 8 != PCI_CLASS_BRIDGE >> 8) {
            seen[i] = function->class_code;
            break;
        }
    }
    return 0;
}

static int read_detail(struct reader *reader, const char *text, size_t line,
                       struct interop_error *error)
{
    struct lspci_record *record = &reader->record;
    struct lspci_acs_group *group = &reader->acs;
    const bool is_acs = text_after(text, "ACSCtl:") != NULL;
    if (record->function && group->is_named &&
        (is_acs || text_after(text, "Lnk") || text_after(text, "Bus: ")))
        record->function->is_lost = false;
    if (!is_acs || record->has_acs || record->has_control)
        return record->function ? lspci_read_detail(reader->list->arena, record, text, error) : 0;
    if (record->function)
        record->function->facts.acs = INTEROP_ACS_UNKNOWN;
    reader->listing->has_acs = true;
    group->acs = lspci_acs_in(text);
    group->first_line = group->count++ ? group->first_line : line;
    group->redirecting += group->acs == INTEROP_ACS_REDIRECTED;
    return 0;
}

static int read_line(struct reader *reader, const struct paste_line *line,
                     struct interop_error *error)
{
    uint64_t id = 0;
    if (line->is_detail)
        return read_detail(reader, line->text, line->number, error);
    if (!lspci_starts_output(line->text) && kernel_log_read_fault(&reader->faults, line))
        return 0;
    if (!reader->unread_fault_line && kernel_log_mentions_fault(line->text))
        reader->unread_fault_line = line->number;
    const char *rest = pci_scan_address(line->text, &id);
    rest = rest ? rest + strspn(rest, ": ") : NULL;
    if (rest && (!*rest || text_after(rest, "ACSCtl:"))) {
        start_named_record(reader, id, line->number);
        return read_detail(reader, rest, line->number, error);
    }
    if (lspci_starts_output(line->text))
        watch_for_run_on(reader, line);
    if (lspci_heading_text(line->text))
        return read_heading(reader, line, error);
    if (lspci_is_tree_line(line->text))
        return lspci_read_tree_line(reader->list, &reader->tree, reader->listing, line, error);
    if (lspci_is_command(line->text))
        return start_listing(reader, lspci_read_command(line->text), line->number, error);
    if (is_omission(line->text)) {
        reader->tree.current.is_cut |= reader->tree.depth || reader->tree.current.awaits_root;
        if (reader->listing->has_subject && !reader->record.has_acs && !reader->acs.count)
            start_named_record(reader, reader->listing->subject, line->number);
        else
            start_record(reader, NULL, false);
        return 0;
    }
    if (!reader->unread_line && (names_device_class(line->text) || lspci_is_bare_path(line->text) ||
                                 holds_tree_item(line->text)))
        reader->unread_line = line->number;
    return read_detail(reader, line->text, line->number, error);
}

static int read_lines(struct reader *reader, struct interop_error *error)
{
    struct paste_line line;
    int status = start_listing(reader, (struct lspci_listing){0}, 0, error);
    while (status == 0 && paste_next(&reader->paste, &line)) {
        status = read_line(reader, &line, error);
        if (status != 0)
            error_prefix(error, "line %zu", line.number);
        else if (reader->list->count + reader->faults.count > MOST_MENTIONS)
            return error_set(error, -EFBIG, "it lists more than %u functions", MOST_MENTIONS);
    }
    /* If the lines of several hosts are mixed, that is the cause of any other complaint. */
    while (status == -EINVAL && paste_next(&reader->paste, &line))
        continue;
    if (status != -ENOMEM && prefix_check_hosts(&reader->paste.prefixes, error) != 0)
        return -EINVAL;
    start_record(reader, NULL, false);
    lspci_finish_tree(reader->list, &reader->tree);
    return status;
}

/* NOLINTNEXTLINE(misc-redundant-expression): that they are equal is the point */
_Static_assert(INTEROP_TOPOLOGY_MAX_TEXT_SIZE == FILE_MAX_SIZE, "a file and a text have one limit");

int lspci_too_large(struct interop_error *error)
{
    return error_set(error, -EFBIG, "it is over the limit of %u MiB; keep only lspci's output",
                     INTEROP_TOPOLOGY_MAX_TEXT_SIZE >> 20);
}

static int refuse_without_functions(const struct lspci_summary *summary, const void *bytes,
                                    size_t size, struct interop_error *error)
{
    const char *form = other_forms_name_text(bytes, size);
    const char *note = summary->note_count ? summary->notes[0] : "";
    if (form)
        return error_set(error, -EINVAL,
                         "it is %s, which is not read; give the output of " LSPCI_COMMANDS "%s%s",
                         form, *note ? ". " : "", note);
    return error_set(error, -EINVAL, "it %s; give the output of " LSPCI_COMMANDS "%s%s",
                     size ? "lists no PCI function" : "is empty", *note ? ". " : "", note);
}

static void note_unread_lines(const struct reader *reader, struct lspci_summary *summary)
{
    const struct {
        size_t line;
        const char *problem;
    } notes[] = {
        {reader->unread_line,
         "seems to name a device, but not as lspci prints one, and is left out"},
        {reader->tree.damaged_line, "of the tree is damaged or cut short, and its end is left out"},
        {reader->run_on_line,
         "seems to be several lines run together, and all but the first are left out"},
        {reader->unread_fault_line,
         "shows a fault of an IOMMU, but not whose: see iommu-translating"},
    };
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        if (notes[i].line)
            lspci_add_note(reader->list->arena, summary, "Line %zu %s.", notes[i].line,
                           notes[i].problem);
}

int lspci_read(struct pci_list *list, struct lspci_summary *summary, const void *bytes, size_t size,
               struct interop_error *error)
{
    struct reader reader = {.list = list, .faults.arena = list->arena};
    if (size > INTEROP_TOPOLOGY_MAX_TEXT_SIZE)
        return lspci_too_large(error);
    int status = other_forms_refuse_binary(bytes, size, error);
    if (status != 0)
        return status;
    paste_start(&reader.paste, bytes, size);
    status = read_lines(&reader, error);
    summary->shows_bridges = reader.tree.has_any_tree;
    if (status == 0)
        status = lspci_settle_addresses(list, summary, error);
    if (status == 0)
        status = lspci_assemble(list, error);
    if (status == 0)
        status =
            lspci_assign_acs(list, &reader.acs_groups, reader.tree.has_whole_tree, summary, error);
    if (status != 0)
        return status;
    kernel_log_assign_faults(&reader.faults, list, summary);
    note_unread_lines(&reader, summary);
    return list->count ? 0 : refuse_without_functions(summary, bytes, size, error);
}
