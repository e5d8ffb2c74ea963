/* SPDX-License-Identifier: MIT */
#include "base/macros.h"

#include <interop/verify.h>
#include <string.h>

static int32_t host_seed(void *context, uint64_t frame, const struct interop_span *span,
                         uint64_t nonce, struct interop_error *error)
{
    (void)context;
    (void)error;
    interop_pattern_fill(address_pointer(frame), span, nonce);
    return 0;
}

static int32_t host_read(void *context, uint64_t address, void *destination, uint64_t length,
                         struct interop_error *error)
{
    (void)context;
    (void)error;
    memcpy(destination, address_pointer(address), length);
    return 0;
}

static int32_t host_compare(void *context, uint64_t frame, const struct interop_span *span,
                            uint64_t nonce, struct interop_comparison *comparison,
                            struct interop_error *error)
{
    (void)context;
    (void)error;
    interop_pattern_compare(address_pointer(frame), span, nonce, comparison);
    return 0;
}

const struct interop_probe_io *interop_probe_host_io(void)
{
    static const struct interop_probe_io io = {
        .struct_size = sizeof io,
        .seed = host_seed,
        .read = host_read,
        .compare = host_compare,
    };
    return &io;
}
