/* SPDX-License-Identifier: MIT */
/* The words of each finding, made from its evidence and the system alone. */
#ifndef CORE_TOPOLOGY_WORDING_H
#define CORE_TOPOLOGY_WORDING_H

#include "base/text.h"
#include "topology/system.h"

#define EVIDENCE_FUNCTIONS 12
#define WORDING_FRAME_RATE 60

struct evidence;
struct wording;
typedef void wording_function(struct wording *wording, const struct evidence *evidence);

/* It has no padding, and is compared as bytes. */
struct evidence {
    const char *id;
    wording_function *word;
    const struct pci_function *at[EVIDENCE_FUNCTIONS]; /* the unused ones are NULL */
    const char *name;
    uint64_t seen;
    uint64_t needed;
};

struct wording {
    const struct system *system;
    char message[TEXT_LINE_SIZE];
    char fix[TEXT_LINE_SIZE];
};

wording_function word_iommu, word_vfio, word_acs, word_host_bridges, word_unlisted_chipset,
    word_refused_route, word_peermem, word_old_kernel, word_closed_module, word_no_export,
    word_no_import, word_memlock, word_bar, word_width, word_rate;

#endif
