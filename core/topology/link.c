/* SPDX-License-Identifier: MIT */
#include "topology/link.h"

#include "base/macros.h"

#include <ctype.h>
#include <stdlib.h>

#define WIDEST_LINK 32
#define FASTEST_LINK 1024

uint32_t link_parse_width(const char *text)
{
    const unsigned long width = text ? strtoul(text, NULL, 10) : 0;
    return width <= WIDEST_LINK ? (uint32_t)width : 0;
}

double link_parse_speed(const char *text)
{
    char *end = NULL;
    const unsigned long whole = text ? strtoul(text, &end, 10) : 0;
    if (whole == 0 || whole > FASTEST_LINK)
        return 0;
    return (double)whole +
           (end[0] == '.' && isdigit((unsigned char)end[1]) ? (end[1] - '0') / 10.0 : 0);
}

/* A root or downstream port's registers describe the link below it. The two kinds alternate. */
static bool faces_up(const struct pci_function *function)
{
    if (function->class_code != PCI_CLASS_BRIDGE)
        return true;
    if (function->role == PCI_ROLE_UNKNOWN)
        return function->placed && function->depth % 2 == 1;
    return function->role != PCI_ROLE_ROOT_PORT && function->role != PCI_ROLE_DOWNSTREAM_PORT;
}

uint32_t link_missed_width(const struct pci_function *function)
{
    const struct interop_pci_function *port = function->facts.parent;
    uint32_t possible = function->facts.max_link_width;
    if (port && port->max_link_width)
        possible = (uint32_t)min_u64(possible, port->max_link_width);
    const uint32_t width = function->facts.link_width;
    return width && width < possible && faces_up(function) ? possible : 0;
}
