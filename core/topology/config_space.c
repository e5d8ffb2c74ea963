/* SPDX-License-Identifier: MIT */
#include "topology/config_space.h"

#include <endian.h>
#include <linux/pci_regs.h>
#include <string.h>
#include <unistd.h>

#define ACS_REDIRECTS (PCI_ACS_RR | PCI_ACS_CR | PCI_ACS_EC)
/* No list is longer than its space allows, unless it loops. */
#define MOST_CAPABILITIES 48
#define MOST_EXTENDED_CAPABILITIES 960

/* All ones is what a function that is gone, or asleep, answers. */
static bool read_word(int fd, uint32_t offset, uint32_t *word)
{
    if (pread(fd, word, sizeof *word, offset) != sizeof *word)
        return false;
    *word = le32toh(*word);
    return *word != UINT32_MAX;
}

/* False if the list cannot be read. The role stays unknown for plain PCI. */
static bool read_role(int fd, enum pci_role *role)
{
    uint32_t word = 0;
    if (!read_word(fd, PCI_COMMAND, &word))
        return false;
    if (!(word >> 16 & PCI_STATUS_CAP_LIST))
        return true;
    if (!read_word(fd, PCI_CAPABILITY_LIST, &word))
        return false;
    uint32_t offset = word & 0xfc;
    for (int i = 0; offset && i < MOST_CAPABILITIES; i++, offset = word >> 8 & 0xfc) {
        if (!read_word(fd, offset, &word))
            return false;
        if ((word & 0xff) == PCI_CAP_ID_EXP) {
            *role = (enum pci_role)(((word >> 16 & PCI_EXP_FLAGS_TYPE) >> 4) + 1);
            return true;
        }
    }
    return offset == 0;
}

static enum interop_acs read_acs(int fd)
{
    uint32_t offset = PCI_CFG_SPACE_SIZE;
    uint32_t word = 0;
    for (int i = 0; i < MOST_EXTENDED_CAPABILITIES && read_word(fd, offset, &word); i++) {
        if (PCI_EXT_CAP_ID(word) == PCI_EXT_CAP_ID_ACS) {
            if (!read_word(fd, offset + PCI_ACS_CAP, &word))
                break;
            return word >> 16 & ACS_REDIRECTS ? INTEROP_ACS_REDIRECTED : INTEROP_ACS_DIRECT;
        }
        offset = PCI_EXT_CAP_NEXT(word);
        if (offset < PCI_CFG_SPACE_SIZE)
            return INTEROP_ACS_DIRECT;
    }
    return INTEROP_ACS_UNKNOWN;
}

void config_space_read(int fd, struct pci_function *function)
{
    if (read_role(fd, &function->role))
        function->facts.acs = function->role ? read_acs(fd) : INTEROP_ACS_DIRECT;
}

size_t config_space_make(const struct pci_function *function, uint8_t bytes[CONFIG_SPACE_SIZE])
{
    const enum interop_acs acs = function->facts.acs;
    memset(bytes, 0, CONFIG_SPACE_SIZE);
    if (!function->role && acs == INTEROP_ACS_DIRECT)
        return PCI_STD_HEADER_SIZEOF;
    bytes[PCI_STATUS] = PCI_STATUS_CAP_LIST;
    bytes[PCI_CAPABILITY_LIST] = PCI_STD_HEADER_SIZEOF;
    if (!function->role)
        return PCI_STD_HEADER_SIZEOF;
    bytes[PCI_STD_HEADER_SIZEOF] = PCI_CAP_ID_EXP;
    bytes[PCI_STD_HEADER_SIZEOF + PCI_EXP_FLAGS] = (uint8_t)((function->role - 1) << 4);
    if (acs == INTEROP_ACS_REDIRECTED) {
        bytes[PCI_CFG_SPACE_SIZE] = PCI_EXT_CAP_ID_ACS;
        bytes[PCI_CFG_SPACE_SIZE + PCI_ACS_CTRL] = PCI_ACS_RR | PCI_ACS_CR;
    }
    return acs == INTEROP_ACS_UNKNOWN ? PCI_CFG_SPACE_SIZE : CONFIG_SPACE_SIZE;
}
