/* SPDX-License-Identifier: MIT */
/*
 * A heading or a tree's line can be recognised anywhere in a line, and what stands before it is the
 * prefix. The details below a heading cannot, so they lose whatever has the shape of its prefix.
 */
#include "topology/prefix.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/text.h"
#include "topology/lines.h"
#include "topology/lspci.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"
#define BRACKETS "[]<>():|,"

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '.' || letter == '_' || letter == '-';
}

/* Reads one token, and returns its letter in a shape, or 0 at the end of the line. */
static char take_token(const char **text)
{
    *text += line_indent(*text);
    const char first = **text;
    if (!isalnum((unsigned char)first)) {
        *text += first != '\0';
        return first;
    }
    while (is_in_word(**text))
        ++*text;
    return isdigit((unsigned char)first) ? '9' : 'a';
}

static void learn_shape(struct prefixes *prefixes, const char *line, const char *end)
{
    size_t used = 0;
    while (line < end && used < sizeof prefixes->shape - 1)
        prefixes->shape[used++] = take_token(&line);
    prefixes->shape[line == end ? used : 0] = '\0';
}

/* Returns what follows the prefix, or all of the line if it has none of this shape. */
static const char *skip_shape(const char *shape, const char *line)
{
    const char *rest = line;
    /* After prose such as "GPU: 03:00.0 ...", the indented details have no prefix. */
    if (*shape == 'a' && *line == ' ')
        return line;
    for (; *shape; shape++)
        if (take_token(&rest) != *shape)
            return line;
    return rest;
}

/* The first mark, up to `last`, at which a tree's line goes on. */
static const char *find_tree(const char *line, const char *last)
{
    for (const char *at = line + 1; at <= last; at++) {
        const bool may_start =
            strchr("+\\", *at) || (*at == '-' && !isxdigit((unsigned char)at[1]));
        if (may_start && strchr(" |:", at[-1]) && lspci_is_tree_line(at))
            return at;
    }
    return NULL;
}

/* `dot` is that of an address, whose bus has two digits and may follow a domain. */
static const char *find_heading(const char *line, const char *dot)
{
    static const ptrdiff_t lengths[] = {sizeof "10000:00:00" - 1, sizeof "0000:00:00" - 1,
                                        sizeof "00:00" - 1};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        if (dot - line <= lengths[i])
            continue;
        const char *start = dot - lengths[i];
        if (strchr(" :>]", start[-1]) && lspci_starts_output(start))
            return start;
    }
    return NULL;
}

/* Where the prefix ends, if a heading or a tree's line follows one. */
static const char *find_prefix_end(const char *line)
{
    const char *found = NULL;
    const char *tree_mark = NULL;
    for (const char *dot = strchr(line, '.'); dot && !found && !tree_mark;
         dot = strchr(dot + 1, '.')) {
        if (dot - line > 3 && dot[-3] == ':')
            found = find_heading(line, dot);
        else if (dot - line > 3 && dot[-3] == '-' && dot[1] >= '0' && dot[1] <= '7' &&
                 !isdigit((unsigned char)dot[2]))
            tree_mark = dot;
    }
    tree_mark = tree_mark || found ? tree_mark : strstr(line, "-[0");
    found = tree_mark ? find_tree(line, tree_mark) : found;
    while (found && found > line && (found[-1] == ' ' || (tree_mark && found[-1] == '|')))
        found--;
    return found;
}

static bool is_address(const char *word)
{
    size_t dots = 0;
    for (const char *at = word; *at; at++)
        dots += *at == '.';
    return dots == 3 && !word[strspn(word, DIGITS ".")];
}

static bool may_name_host(const char *word)
{
    static const char others[] = " Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu "
                                 "Fri Sat Sun kernel AMD-Vi ";
    char spaced[PREFIX_HOST_SIZE + 2];
    snprintf(spaced, sizeof spaced, " %s ", word);
    const bool is_time = !word[strspn(word, DIGITS "-+:.,/TZ")];
    const bool is_log_level = !word[strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")];
    return is_address(word) || (!is_time && !is_log_level && !strstr(others, spaced));
}

/* A log may give a host's name with its domain, and a prompt without. */
static void copy_host(char host[PREFIX_HOST_SIZE], const char *word, size_t length)
{
    snprintf(host, PREFIX_HOST_SIZE, "%.*s", (int)length, word);
    if (isalpha((unsigned char)*host) && !strchr(host, '/'))
        host[strcspn(host, ".")] = '\0';
}

static void count_host(struct hosts *hosts, const char *name, bool is_certain)
{
    size_t index = 0;
    while (index < hosts->count && strcmp(hosts->all[index].name, name) != 0)
        index++;
    if (!*name || index == PREFIX_MOST_HOSTS)
        return;
    hosts->all[index].is_certain |= is_certain || index < hosts->count;
    if (index == hosts->count)
        snprintf(hosts->all[hosts->count++].name, PREFIX_HOST_SIZE, "%s", name);
}

/* srun numbers its tasks, and grep its lines. Only a task's number comes twice. */
static void count_task(struct prefixes *prefixes, const char *line, const char *end)
{
    char number[PREFIX_HOST_SIZE];
    line += line_indent(line);
    const size_t digits = strspn(line, DIGITS);
    if (digits == 0 || line[digits] != ':' || line + digits + 1 != end)
        return;
    snprintf(number, sizeof number, "task %.*s", (int)min_u64(digits, 10), line);
    if (strcmp(number, prefixes->last_number) == 0)
        count_host(&prefixes->line_hosts, number, true);
    memcpy(prefixes->last_number, number, sizeof number);
}

/* The host is the first word of the prefix that is no time or log level. */
static void count_line(struct prefixes *prefixes, const char *line, const char *end)
{
    char host[PREFIX_HOST_SIZE];
    for (const char *word = line; (word += strspn(word, " " BRACKETS)) < end;) {
        const size_t whole = min_u64(strcspn(word, " "), (uint64_t)(end - word));
        size_t length = whole;
        while (strchr(BRACKETS, word[length - 1]))
            length--;
        copy_host(host, word, length);
        if (may_name_host(host)) {
            count_host(&prefixes->line_hosts, host,
                       strpbrk(host, DIGITS) || strstr(end, "-[0000:"));
            return;
        }
        word += whole;
    }
    count_task(prefixes, line, end);
    count_host(&prefixes->section_hosts, prefixes->section_host, true);
}

/* "me@gpu07:~$ lspci", "[me@gpu07 ~]$ lspci" and "ssh gpu07 lspci". */
static void read_prompt(struct prefixes *prefixes, const char *line, const char *command)
{
    const char *host = text_past(line, "ssh ");
    if (!host || host >= command || *host == '-')
        host = text_past(line, "@");
    else if (host[strcspn(host, "@ ")] == '@')
        host = text_past(host, "@");
    if (host && host < command && (strpbrk(line, "$#%") || text_after(line, "ssh ")))
        copy_host(prefixes->section_host, host, strcspn(host, ":]$#% "));
}

/* dshbak and clush put a host between two rules. Ansible and pssh put it beside a status. */
static void read_header(struct prefixes *prefixes, const char *line)
{
    const char *command = strstr(line, "lspci");
    const char *after_pssh = *line == '[' ? text_past(line, "[SUCCESS] ") : NULL;
    const char *word_end = line + strcspn(line, " ");
    const bool is_rule = text_after(line, "--------") && !line[strspn(line, "-")];
    if (command)
        read_prompt(prefixes, line, command);
    else if (after_pssh)
        copy_host(prefixes->section_host, after_pssh, strcspn(after_pssh, " "));
    else if (text_after(word_end, " | CHANGED") || text_after(word_end, " | SUCCESS"))
        copy_host(prefixes->section_host, line, (size_t)(word_end - line));
    else if (is_rule && *prefixes->header)
        memcpy(prefixes->section_host, prefixes->header, PREFIX_HOST_SIZE);
    prefixes->header[0] = '\0';
    if (prefixes->follows_rule && (!*word_end || text_after(word_end, " (")))
        copy_host(prefixes->header, line, (size_t)(word_end - line));
    prefixes->follows_rule = is_rule;
}

size_t prefix_measure_known(const struct prefixes *prefixes, const char *line)
{
    return (size_t)(skip_shape(prefixes->shape, line) - line);
}

size_t prefix_measure(struct prefixes *prefixes, const char *line)
{
    const char *start = line + line_indent(line);
    const char *rest = skip_shape(prefixes->shape, line);
    /* This comes first, since the line number of `grep -n` would pass for a domain. */
    const bool has_known_prefix = rest != line && lspci_starts_output(rest + line_indent(rest));
    if (!has_known_prefix && lspci_starts_output(start)) {
        prefixes->shape[0] = '\0';
        count_host(&prefixes->section_hosts, prefixes->section_host, true);
        return 0;
    }
    const char *end = has_known_prefix ? rest : find_prefix_end(line);
    if (has_known_prefix || end) {
        learn_shape(prefixes, line, end);
        count_line(prefixes, line, end);
        return (size_t)(end - line);
    }
    if (rest != line && (strstr(rest, "DMAR:") || strstr(rest, "AMD-Vi:")))
        count_line(prefixes, line, rest);
    if (start - line < 8)
        read_header(prefixes, start);
    return (size_t)(rest - line);
}

static int check_hosts(const struct hosts *hosts, struct interop_error *error)
{
    char names[PREFIX_MOST_HOSTS * (PREFIX_HOST_SIZE + 2)] = "";
    size_t count = 0;
    for (size_t i = 0; i < hosts->count; i++) {
        count += hosts->all[i].is_certain;
        text_append(names, sizeof names, ", ", hosts->all[i].is_certain ? hosts->all[i].name : "");
    }
    if (count < 2)
        return 0;
    return error_set(error, -EINVAL,
                     "it holds the output of several hosts; give the lines of one at a time. They "
                     "%s %s",
                     hosts->count == PREFIX_MOST_HOSTS ? "include" : "are", names);
}

int prefix_check_hosts(const struct prefixes *prefixes, struct interop_error *error)
{
    const int status = check_hosts(&prefixes->line_hosts, error);
    return status ? status : check_hosts(&prefixes->section_hosts, error);
}
