/* SPDX-License-Identifier: MIT */
/*
 * Any text gives either a message or a topology that holds together. The seeds are lspci's output
 * for the synthetic machine of tests/topology/synthetic.py, and excerpts of it.
 *
 * Needs: core/topology core/base
 */
#include "fuzz/fuzz.h"

#include <interop/topology.h>
#include <string.h>

static void check_text(const char *text)
{
    for (; *text; text++)
        fuzz_require((unsigned char)*text >= ' ' && *text != 0x7f);
}

static void check_function(const struct interop_pci_function *function)
{
    check_text(function->name);
    check_text(function->driver);
    if (function->parent) {
        fuzz_require(strcmp(function->parent->address, function->address) < 0);
        fuzz_require(strcmp(function->parent->root_bus, function->root_bus) == 0);
    }
}

static void check_pair(const struct interop_pci_pair *pair)
{
    const bool shares_root = strcmp(pair->a->root_bus, pair->b->root_bus) == 0;
    fuzz_require(interop_distance_name(pair->distance) && interop_acs_name(pair->acs));
    if (*pair->a->root_bus && *pair->b->root_bus)
        fuzz_require(shares_root == (pair->distance <= INTEROP_DISTANCE_PHB) &&
                     pair->distance != INTEROP_DISTANCE_UNKNOWN);
    else
        fuzz_require(pair->distance <= INTEROP_DISTANCE_PXB ||
                     (pair->distance == INTEROP_DISTANCE_UNKNOWN && !pair->acs));
    for (size_t i = 0; i < pair->finding_count; i++)
        fuzz_require(*pair->findings[i]->message && *pair->findings[i]->fix);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct interop_topology_request request = {.struct_size = sizeof request,
                                                     .text = size ? data : (const void *)"",
                                                     .text_size = size,
                                                     .flags = INTEROP_TOPOLOGY_PARTIAL};
    struct interop_topology *topology = NULL;
    struct interop_error error;
    if (interop_topology_read(&request, &topology, &error) != 0) {
        fuzz_require(!topology && *error.message);
        return 0;
    }
    for (size_t i = 0; i < topology->function_count; i++)
        check_function(topology->functions[i]);
    for (size_t i = 0; i < topology->pair_count; i++)
        check_pair(topology->pairs[i]);
    interop_topology_destroy(topology);
    return 0;
}
