/* SPDX-License-Identifier: MIT */
#include "verify/rig.h"

#include <errno.h>
#include <stdlib.h>

/* Whether the hook is to do its work. If not, it returns status_of(). */
static bool works(struct rig *rig, const char *hook)
{
    rig->calls++;
    if (rig->calls != rig->failing_call && rig->calls != rig->idle_call)
        return true;
    rig->odd_hook = hook;
    return false;
}

static int32_t status_of(const struct rig *rig)
{
    return rig->calls == rig->failing_call ? -EIO : 0;
}

static int32_t io_seed(void *context, uint64_t frame, const struct interop_span *span,
                       uint64_t nonce, struct interop_error *error)
{
    struct rig *rig = context;
    rig->seeded_bytes += span->length * span->count;
    return works(rig, "seed") ? interop_probe_host_io()->seed(NULL, frame, span, nonce, error)
                              : status_of(rig);
}

static int32_t io_read(void *context, uint64_t address, void *destination, uint64_t length,
                       struct interop_error *error)
{
    return works(context, "read")
               ? interop_probe_host_io()->read(NULL, address, destination, length, error)
               : status_of(context);
}

static int32_t io_compare(void *context, uint64_t frame, const struct interop_span *span,
                          uint64_t nonce, struct interop_comparison *comparison,
                          struct interop_error *error)
{
    return works(context, "compare")
               ? interop_probe_host_io()->compare(NULL, frame, span, nonce, comparison, error)
               : status_of(context);
}

static int32_t io_flush(void *context, struct interop_error *error)
{
    (void)error;
    return works(context, "flush") ? 0 : status_of(context);
}

static int32_t card_transfer(void *context, struct interop_error *error)
{
    struct rig *rig = context;
    uint8_t *to = rig->mode == RIG_PLAYOUT ? rig->card : rig->frame;
    const uint8_t *from = rig->mode == RIG_PLAYOUT ? rig->frame : rig->card;
    (void)error;
    if (!works(rig, "transfer"))
        return status_of(rig);
    rig->transfers++;
    if (rig->move)
        rig->move(rig, to, from);
    else
        memcpy(to, from, rig->size);
    return 0;
}

static int32_t card_readback(void *context, void *destination, uint64_t length,
                             struct interop_error *error)
{
    struct rig *rig = context;
    (void)error;
    if (works(rig, "readback"))
        memcpy(destination, rig->card, length);
    return status_of(rig);
}

static int32_t card_load(void *context, const void *source, uint64_t length,
                         struct interop_error *error)
{
    struct rig *rig = context;
    (void)error;
    if (works(rig, "load"))
        memcpy(rig->card, source, length);
    return status_of(rig);
}

static uint8_t *allocate_guarded(void **allocation, uint64_t size, unsigned skew)
{
    *allocation = calloc(1, skew + RIG_GUARD + size + RIG_GUARD);
    ck_assert_ptr_nonnull(*allocation);
    return (uint8_t *)*allocation + skew + RIG_GUARD;
}

void rig_open(struct rig *rig, enum rig_mode mode, uint64_t size, unsigned skew)
{
    *rig = (struct rig){
        .mode = mode,
        .size = size,
        .io = {sizeof rig->io, rig, io_seed, io_read, io_compare, io_flush},
        .card = calloc(1, size),
    };
    ck_assert_ptr_nonnull(rig->card);
    rig->frame = allocate_guarded(&rig->allocations[0], size, skew);
    rig->witness = allocate_guarded(&rig->allocations[1], size, skew / 2);
    rig->probe = (struct interop_probe){
        .struct_size = sizeof rig->probe,
        .nonce = RIG_NONCE,
        .format = {.size = size},
        .frame = {&rig->io, pointer_address(rig->frame), RIG_GUARD},
        .witness = {&rig->io, pointer_address(rig->witness), RIG_GUARD},
        .context = rig,
        .transfer = card_transfer,
        .readback = card_readback,
        .load = mode == RIG_LIVE ? NULL : card_load,
    };
    if (mode == RIG_LIVE)
        interop_pattern_fill(rig->card, &(struct interop_span){0, size, size, 1}, size + skew);
}

void rig_close(struct rig *rig)
{
    free(rig->allocations[1]);
    free(rig->allocations[0]);
    free(rig->card);
}

void rig_pad(struct rig *rig, uint32_t row_bytes, uint32_t stride)
{
    rig->probe.format.rows = (uint32_t)(rig->size / stride);
    rig->probe.format.row_bytes = row_bytes;
    rig->probe.format.stride = stride;
}

enum interop_result rig_run(struct rig *rig)
{
    rig->calls = 0;
    rig->transfers = 0;
    rig->seeded_bytes = 0;
    rig->odd_hook = NULL;
    const enum interop_result result = rig->mode == RIG_PLAYOUT
                                           ? interop_probe_playout(&rig->probe, &rig->verdict)
                                           : interop_probe_capture(&rig->probe, &rig->verdict);
    ck_assert_int_eq(result, rig->verdict.result);
    return result;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it has the type of `move` */
void rig_drop(struct rig *rig, uint8_t *to, const uint8_t *from)
{
    (void)rig;
    (void)to;
    (void)from;
}
