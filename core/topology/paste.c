/* SPDX-License-Identifier: MIT */
#include "topology/paste.h"

#include "base/macros.h"
#include "base/text.h"
#include "topology/kernel_log.h"
#include "topology/lspci.h"

#include <ctype.h>
#include <string.h>

#define NARROWEST_WRAP 60
#define TERMINAL_COLUMNS 80
#define DETAIL_INDENT 2
#define TREE_CHARACTERS "+-\\[]:.0123456789abcdef"
/* No list of a tree but the outermost has a narrower margin. */
#define WIDE_MARGIN "        "

/* A mailer breaks a line between two words, and a terminal anywhere. */
enum joint {
    JOINT_NONE,
    JOINT_SPACE,
    JOINT_DIRECT
};

/* The place between two lines, which may be a break in one. */
struct seam {
    const char *line; /* past its indentation */
    const char *end;
    size_t indent;
    bool is_detail;
    size_t width; /* of its last piece, as it was pasted */
    const char *next;
};

/*
 * Nine lines in ten of a dump are indented below a heading, and hold no address and no command.
 * They are spared the search for everything else.
 */
static bool is_detail(const struct paste *paste, const char *text)
{
    const size_t indent = line_indent(text);
    const char *word = text + indent;
    if (indent < paste->heading_indent + DETAIL_INDENT || *word < 'A' || *word > 'Z')
        return false;
    return !strchr(word, '.') && !strstr(word, "lspci");
}

static void read_ahead(struct paste *paste, struct line *buffer)
{
    paste->ahead = lines_next(&paste->lines, buffer) ? buffer : NULL;
    if (!paste->ahead)
        return;
    paste->ahead_prefix = prefix_measure_known(&paste->prefixes, buffer->text);
    paste->ahead_is_detail = is_detail(paste, buffer->text + paste->ahead_prefix);
    if (!paste->ahead_is_detail)
        paste->ahead_prefix = prefix_measure(&paste->prefixes, buffer->text);
}

void paste_start(struct paste *paste, const void *bytes, size_t size)
{
    memset(paste, 0, sizeof *paste);
    paste->heading_indent = sizeof paste->buffers[0].text;
    lines_start(&paste->lines, bytes, size);
    read_ahead(paste, paste->buffers);
}

static bool ends_with(const struct seam *seam, const char *end)
{
    const size_t length = strlen(end);
    return (size_t)(seam->end - seam->line) >= length && strcmp(seam->end - length, end) == 0;
}

/* The width that the line would have had with the next word. */
static size_t joined_width(const struct seam *seam)
{
    return seam->width + 1 + strcspn(seam->next, " ");
}

static bool may_be_part_of_name(const char *text)
{
    static const char *const prose[] = {": ",    " is ",  " are ", " the ", "The ",
                                        " my ",  "My ",   " it ",  " I ",   " not ",
                                        " has ", "lspci", "@",     "$",     "="};
    const char last = text[strlen(text) - 1];
    uint64_t id = 0;
    if (pci_scan_address(text, &id) || kernel_log_mentions_fault(text))
        return false;
    for (size_t i = 0; i < COUNT_OF(prose); i++)
        if (strstr(text, prose[i]))
            return false;
    return (isalnum((unsigned char)*text) || strchr("[(])/", *text)) && !strchr(":,?!", last) &&
           !text_after(text, "I ") && !text_after(text, "Memory at ");
}

static bool was_cut_at_the_edge(const struct paste *paste, const struct seam *seam)
{
    return seam->width >= paste->widest &&
           (seam->width == TERMINAL_COLUMNS ||
            (seam->width == paste->widest && paste->widest_count > 1));
}

static enum joint joint_in_name(const struct paste *paste, const struct seam *seam)
{
    if (joined_width(seam) <= max_u64(NARROWEST_WRAP, paste->widest) ||
        !may_be_part_of_name(seam->next) || lspci_starts_output(seam->next))
        return JOINT_NONE;
    const bool is_in_word = seam->width >= paste->widest && islower((unsigned char)*seam->next) &&
                            !text_after(seam->next, "and ");
    return is_in_word || was_cut_at_the_edge(paste, seam) ? JOINT_DIRECT : JOINT_SPACE;
}

/* The rest of a tree's line may itself look like one, and then only the width tells. */
static enum joint joint_in_tree(const struct paste *paste, const struct seam *seam)
{
    const size_t length = strspn(seam->next, TREE_CHARACTERS);
    const bool goes_on = length > 0 && (!seam->next[length] || seam->next[length] == ' ');
    if (!goes_on || seam->width < NARROWEST_WRAP || seam->width < paste->widest)
        return joint_in_name(paste, seam);
    if (!lspci_starts_output(seam->next) || ends_with(seam, "---") ||
        was_cut_at_the_edge(paste, seam))
        return JOINT_DIRECT;
    return JOINT_NONE;
}

static enum joint joint_in_detail(const struct seam *seam)
{
    const bool is_acs = text_after(seam->line, "ACSCtl:") && !strstr(seam->line, "DirectTrans");
    if (!is_acs && (seam->indent < 4 || joined_width(seam) <= NARROWEST_WRAP))
        return JOINT_NONE;
    if (strchr(seam->next, ':') || strstr(seam->next, "lspci") || lspci_starts_output(seam->next) ||
        !(isalnum((unsigned char)*seam->next) || text_after(seam->next, "[size") ||
          text_after(seam->next, "[disabled") || text_after(seam->next, "(")))
        return JOINT_NONE;
    const bool is_in_word = islower((unsigned char)*seam->next) && !ends_with(seam, ",") &&
                            !text_after(seam->next, "node ");
    const char *size = text_past(seam->line, "[size=");
    return is_acs || is_in_word || (size && !strchr(size, ']')) ? JOINT_DIRECT : JOINT_SPACE;
}

static bool is_unfinished_fault(const struct seam *seam)
{
    static const char *const ends[] = {"[DMA",   "Read",    "Read]",  "Write",   "Write]",
                                       "PASID]", "Request", "device", "AMD-Vi:", "Event",
                                       "logged", "[",       "FAULT"};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (ends_with(seam, ends[i]))
            return strstr(seam->line, "DMAR") || strstr(seam->line, "AMD-Vi");
    return false;
}

static enum joint joint_of(struct paste *paste, const struct seam *seam)
{
    const char *mark = seam->line + line_margin(seam->line);
    const bool is_output = !seam->is_detail && lspci_starts_output(seam->line);
    const bool has_name = is_output && strchr(mark, ' ');
    if (has_name && seam->width >= paste->widest) {
        paste->widest_count = seam->width == paste->widest ? paste->widest_count + 1 : 1;
        paste->widest = seam->width;
    }
    if (!*seam->line || !*seam->next || *seam->next == ' ')
        return JOINT_NONE;
    if (is_output)
        return has_name ? joint_in_name(paste, seam) : joint_in_tree(paste, seam);
    /* A margin is left alone on its line when the branch after it does not fit. */
    if (!*mark)
        return *seam->next != '|' && lspci_is_tree_line(seam->next) ? JOINT_SPACE : JOINT_NONE;
    if (is_unfinished_fault(seam) || lspci_is_bare_path(seam->line))
        return lspci_starts_output(seam->next) ? JOINT_NONE : JOINT_SPACE;
    return joint_in_detail(seam);
}

static void squeeze(char *text)
{
    char *to = strstr(text, "  ");
    if (!to)
        return;
    to++;
    for (const char *from = to; *from; from++)
        if (*from != ' ' || to[-1] != ' ')
            *to++ = *from;
    *to = '\0';
}

/* Adds the lines that continue `whole`, and returns whether there were any. */
static bool unwrap(struct paste *paste, struct line *whole, struct seam *seam)
{
    bool is_joined = false;
    for (; paste->ahead; is_joined = true) {
        seam->end = whole->text + whole->length;
        seam->next = paste->ahead->text + paste->ahead_prefix;
        /* The end of a class, "controller:", has the shape of a host's prefix. */
        if (!seam->is_detail && lspci_is_bare_path(seam->line) && !strchr(seam->next, '/'))
            seam->next = paste->ahead->text;
        /* A terminal may cut just before a space, but one before a tree's mark is its margin. */
        seam->next += *seam->next == ' ' && !strchr(" |+\\-", seam->next[1]);
        const bool had_space = seam->next > paste->ahead->text && seam->next[-1] == ' ';
        const enum joint joint = joint_of(paste, seam);
        const size_t length = joint == JOINT_NONE ? 0 : strlen(seam->next);
        if (length == 0 || whole->length + 1 + length >= sizeof whole->text)
            break;
        if (joint == JOINT_SPACE || had_space)
            whole->text[whole->length++] = ' ';
        memcpy(whole->text + whole->length, seam->next, length + 1);
        whole->length += length;
        seam->width = paste->ahead->length;
        read_ahead(paste, paste->ahead);
    }
    return is_joined;
}

bool paste_next(struct paste *paste, struct paste_line *line)
{
    struct line *whole = paste->ahead;
    if (!whole)
        return false;
    char *start = whole->text + paste->ahead_prefix;
    struct seam seam = {.indent = line_indent(start), .width = whole->length};
    seam.line = start + seam.indent;
    const bool is_margin = !start[line_margin(start)];
    seam.is_detail = paste->ahead_is_detail;
    if (!seam.is_detail && lspci_heading_text(seam.line))
        paste->heading_indent = seam.indent;
    read_ahead(paste, whole == paste->buffers ? whole + 1 : whole - 1);
    const bool is_joined = unwrap(paste, whole, &seam);
    const size_t column = line_margin(start);
    *line = (struct paste_line){
        .text = seam.line,
        .number = whole->number,
        .column = column,
        .is_detail = seam.is_detail && !is_joined,
        .has_columns = !seam.is_detail && !(is_joined && is_margin) &&
                       memmem(start, column, WIDE_MARGIN, strlen(WIDE_MARGIN)),
    };
    for (size_t i = seam.indent; i < column; i++)
        line->margin |= (uint64_t)(start[i] == '|') << i % 64;
    squeeze(start + seam.indent);
    return true;
}
