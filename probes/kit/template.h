/* SPDX-License-Identifier: MIT */
/* The files of share/template, as text. The build generates their definitions. */
#ifndef PROBES_KIT_TEMPLATE_H
#define PROBES_KIT_TEMPLATE_H

#define TEMPLATE_PLACEHOLDER "@NAME@"

extern const char template_c[];
extern const char template_mk[];

#endif
