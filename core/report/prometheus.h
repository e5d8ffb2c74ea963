/* SPDX-License-Identifier: MIT */
/* Prometheus's text format. */
#ifndef CORE_REPORT_PROMETHEUS_H
#define CORE_REPORT_PROMETHEUS_H

#include <stdio.h>

/* A label's value. Text that is safe to show has no line ends. */
static inline void prometheus_print_label(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fputc('\\', out);
        fputc(*text, out);
    }
}

#endif
