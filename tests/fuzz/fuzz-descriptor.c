/* SPDX-License-Identifier: MIT */
/*
 * Any bytes give either a message, or a descriptor that is within its bounds and encodes as they.
 *
 * Needs: core/ipc/protocol/descriptor.c core/ipc/protocol/protocol.c core/ipc/buffer/tensor.c
 * Needs: core/base/error.c core/base/sized.c core/base/text.c
 */
#include "fuzz/fuzz.h"

#include <interop/export.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct interop_descriptor descriptor = {.struct_size = sizeof descriptor};
    struct interop_error error;
    uint8_t again[INTEROP_DESCRIPTOR_MAX_SIZE];
    size_t again_size = 0;
    uint64_t reach = 0;
    if (interop_descriptor_decode(data, size, &descriptor, &error) != 0) {
        fuzz_require(*error.message);
        return 0;
    }
    fuzz_require(interop_tensor_size(&descriptor.tensor, &reach, NULL) == 0);
    fuzz_require(reach <= descriptor.segment.length &&
                 descriptor.offset <= descriptor.segment.length - reach);
    fuzz_require(interop_descriptor_encode(&descriptor, again, sizeof again, &again_size, NULL) ==
                 0);
    fuzz_require(again_size == size);
    /* Decoding turns 0 lanes into 1, and changes nothing else. */
    fuzz_require(memcmp(again, data, size) == 0 || descriptor.tensor.dtype.lanes == 1);
    return 0;
}
