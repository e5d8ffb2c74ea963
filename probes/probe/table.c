/* SPDX-License-Identifier: MIT */
#include "probe/table.h"

#include "common/columns.h"

#include <string.h>

enum column {
    DEVICE,
    MEMORY,
    DIRECTION,
    SELECTED,
    RUNG,
    RESULT,
    RATE,
    FITS,
    NOTE,
    COLUMN_COUNT
};

static const struct {
    const char *heading;
    size_t gap; /* before it */
    bool right_aligned;
} columns[COLUMN_COUNT] = {
    [DEVICE] = {"DEVICE", 0, false},
    [MEMORY] = {"MEMORY", 2, false},
    [DIRECTION] = {"DIRECTION", 2, false},
    [SELECTED] = {"", 1, false},
    [RUNG] = {"RUNG", 1, false},
    [RESULT] = {"RESULT", 2, false},
    [RATE] = {"RATE", 2, true},
    [FITS] = {"60 FPS", 2, false},
    [NOTE] = {"NOTE", 2, false},
};

enum mark {
    MARK_SELECTED = 1U << 0,
    MARK_UNPROVED = 1U << 1,
    MARK_LIVE = 1U << 2,
    MARK_SIMULATED = 1U << 3,
    MARK_OWN_MEMORY = 1U << 4,
};

static const struct {
    enum mark mark;
    const char *text;
} legend[] = {
    {MARK_SELECTED, "*  selected: the best enabled rung of its path"},
    {MARK_UNPROVED, "?  enabled, but unproved: no content was checked"},
    {MARK_LIVE, "~  live source: every page was overwritten, but the content is not known"},
    {MARK_SIMULATED, "simulated: says nothing about this machine's hardware"},
    {MARK_OWN_MEMORY, "self-copy: a device copying its own memory, which proves no peer"},
};

struct cell {
    const char *text;
    enum style style;
};

struct row {
    struct cell cells[COLUMN_COUNT];
    char result[32];
    char rate[QUANTITY_SIZE];
};

struct table {
    const struct page *page;
    size_t widths[COLUMN_COUNT];
    unsigned marks;
    size_t left_out;
};

bool table_shows(const struct interop_path_report *path, const struct interop_rung_report *rung)
{
    if (rung->result != INTEROP_RESULT_UNSUPPORTED)
        return true;
    for (size_t i = 0; i < path->rung_count; i++)
        if (path->rungs[i]->result != INTEROP_RESULT_UNSUPPORTED)
            return false;
    return rung == path->rungs[path->rung_count - 1];
}

static unsigned marks_of(const struct interop_path_report *path,
                         const struct interop_rung_report *rung)
{
    const bool delivered = rung->result == INTEROP_RESULT_DELIVERED;
    return (rung->rung == path->selected ? MARK_SELECTED : 0U) |
           (rung->enabled && !delivered ? MARK_UNPROVED : 0U) |
           (delivered && rung->evidence == INTEROP_EVIDENCE_OVERWRITTEN ? MARK_LIVE : 0U) |
           (path->device->simulated || path->memory->simulated ? MARK_SIMULATED : 0U) |
           (path->own_memory ? MARK_OWN_MEMORY : 0U);
}

static const char *note_of(unsigned marks)
{
    if (marks & MARK_SIMULATED)
        return marks & MARK_OWN_MEMORY ? "simulated self-copy" : "simulated";
    return marks & MARK_OWN_MEMORY ? "self-copy" : "";
}

static void fill_result(struct row *row, const struct interop_rung_report *rung, unsigned marks)
{
    snprintf(row->result, sizeof row->result, "%s%s%s", interop_result_name(rung->result),
             marks & MARK_UNPROVED ? " ?" : "", marks & MARK_LIVE ? " ~" : "");
    row->cells[RESULT] = (struct cell){row->result, style_of_result(rung->result)};
}

static void fill_rate(struct row *row, const struct interop_rung_report *rung)
{
    row->cells[RATE] = row->cells[FITS] = (struct cell){"-", STYLE_FAINT};
    if (rung->bytes_per_second <= 0)
        return;
    const bool fits = rung->bytes_per_second >= (double)rung->format.size * FRAMES_PER_SECOND;
    row->cells[RATE] =
        (struct cell){quantity_text(row->rate, rung->bytes_per_second, "B/s"), STYLE_PLAIN};
    row->cells[FITS] = fits ? (struct cell){"yes", STYLE_PLAIN} : (struct cell){"no", STYLE_BAD};
}

/* Every row names its path, so that grep finds it. On a terminal the repeats are faint. */
static void fill_row(struct row *row, const struct interop_path_report *path,
                     const struct interop_rung_report *rung, bool first_of_path)
{
    const unsigned marks = marks_of(path, rung);
    const enum style path_style = first_of_path ? STYLE_PLAIN : STYLE_FAINT;
    const enum style rung_style = marks & MARK_SELECTED ? STYLE_STRONG : STYLE_PLAIN;
    const bool stands_for_all = rung->result == INTEROP_RESULT_UNSUPPORTED;
    row->cells[DEVICE] = (struct cell){path->device->id, path_style};
    row->cells[MEMORY] = (struct cell){path->memory->id, path_style};
    row->cells[DIRECTION] = (struct cell){interop_direction_name(path->direction), path_style};
    row->cells[SELECTED] = (struct cell){marks & MARK_SELECTED ? "*" : "", rung_style};
    row->cells[RUNG] =
        (struct cell){stands_for_all ? "all" : interop_rung_name(rung->rung), rung_style};
    row->cells[NOTE] = (struct cell){note_of(marks), path_style};
    fill_result(row, rung, marks);
    fill_rate(row, rung);
}

static void widen(struct table *table, enum column column, const char *text)
{
    const size_t width = columns_of(text);
    if (width > table->widths[column])
        table->widths[column] = width;
}

static void measure_path(struct table *table, const struct interop_path_report *path)
{
    for (size_t i = 0; i < path->rung_count; i++) {
        if (!table_shows(path, path->rungs[i])) {
            table->left_out++;
            continue;
        }
        struct row row;
        fill_row(&row, path, path->rungs[i], true);
        table->marks |= marks_of(path, path->rungs[i]);
        for (enum column column = 0; column < COLUMN_COUNT; column++)
            widen(table, column, row.cells[column].text);
    }
}

/* A column that no row fills is dropped. The ids give up what the page lacks, the longer first. */
static void fit_to_page(struct table *table)
{
    size_t total = 0;
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if (table->widths[column])
            widen(table, column, columns[column].heading);
        total += columns[column].gap + table->widths[column];
    }
    for (; total > PAGE_COLUMNS; total--)
        table->widths[table->widths[DEVICE] > table->widths[MEMORY] ? DEVICE : MEMORY]--;
}

static void write_row(const struct table *table, const struct row *row)
{
    size_t spaces = 0; /* held back, so that no line ends with any */
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        const struct cell *cell = &row->cells[column];
        size_t room = table->widths[column];
        spaces += columns[column].gap;
        if (!*cell->text || !room) {
            spaces += room;
            continue;
        }
        if (columns[column].right_aligned) {
            spaces += room - strlen(cell->text);
            room = strlen(cell->text);
        }
        fprintf(table->page->out, "%*s", (int)spaces, "");
        page_begin_style(table->page, cell->style);
        spaces = room - put_shortened(table->page->out, cell->text, room);
        page_end_style(table->page, cell->style);
    }
    fputc('\n', table->page->out);
}

static void write_headings(const struct table *table)
{
    struct row row;
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        row.cells[column] = (struct cell){columns[column].heading, STYLE_STRONG};
    write_row(table, &row);
}

static void write_path(const struct table *table, const struct interop_path_report *path)
{
    bool first = true;
    for (size_t i = 0; i < path->rung_count; i++) {
        if (!table_shows(path, path->rungs[i]))
            continue;
        struct row row;
        fill_row(&row, path, path->rungs[i], first);
        write_row(table, &row);
        first = false;
    }
}

static void write_legend(const struct table *table)
{
    if (table->marks || table->left_out)
        page_blank_line(table->page);
    for (size_t i = 0; i < sizeof legend / sizeof *legend; i++)
        if (table->marks & legend[i].mark)
            page_paragraph(table->page, STYLE_FAINT, 0, "%s", legend[i].text);
    if (table->left_out)
        page_paragraph(table->page, STYLE_FAINT, 0,
                       "Not shown: %zu unsupported rung%s; --json says why.", table->left_out,
                       table->left_out == 1 ? "" : "s");
}

void table_write(const struct page *page, const struct interop_report *report)
{
    struct table table = {.page = page};
    for (size_t i = 0; i < report->path_count; i++)
        measure_path(&table, report->paths[i]);
    fit_to_page(&table);
    write_headings(&table);
    for (size_t i = 0; i < report->path_count; i++) {
        if (i > 0 && report->paths[i]->device != report->paths[i - 1]->device)
            page_blank_line(page);
        write_path(&table, report->paths[i]);
    }
    write_legend(&table);
}
