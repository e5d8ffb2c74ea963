/* SPDX-License-Identifier: MIT */
#include "stream/location.h"

#include "stream/slot.h"

#include <inttypes.h>

static int find_in_frame(struct location *at, const struct interop_slot *slot, uint64_t offset,
                         uint64_t length, struct interop_error *error)
{
    const struct interop_frame *frame = slot->frame;
    if (!frame)
        return error_negative(slot_require_frame(slot, error));
    const uint64_t size = frame->format.size;
    if (offset > size || length > size - offset)
        return error_set(error, -ERANGE,
                         "%" PRIu64 " bytes at offset %" PRIu64 " do not fit a frame of %" PRIu64,
                         length, offset, size);
    *at = (struct location){&frame->memory->memory, frame->address + offset};
    return 0;
}

int location_find(struct location *at, const struct stream *stream, struct interop_place place,
                  uint64_t length, struct interop_error *error)
{
    if (place.slot)
        return find_in_frame(at, place.slot, place.address, length, error);
    if (place.address == 0)
        return error_set(error, -EINVAL, "a buffer's address or slot is NULL");
    if (length > UINT64_MAX - place.address)
        return error_set(error, -EINVAL, "no buffer has %" PRIu64 " bytes", length);
    at->memory = place.memory ? &place.memory->memory : &stream->member.context->host->memory;
    at->address = place.address;
    return 0;
}

int location_check_backend(const struct stream *stream, bool on_gpu, struct interop_error *error)
{
    return on_gpu ? 0 : backends_check(INTEROP_BACKEND_CPU, stream->backends, "stream", error);
}
