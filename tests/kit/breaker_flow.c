/* SPDX-License-Identifier: MIT */
/* Faults of the non-blocking hooks, and of what ABI 1.1 adds to them. */
#include "breaker.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#define REMEMBERED_PINS 16

static struct interop_registrar_ops inner;
static struct {
    void *pin;
    const struct interop_region *region;
} pins[REMEMBERED_PINS];
static uint32_t pin_count;
static void *flowing;
static uint64_t deliveries;
static const struct interop_region *completed;
static bool was_overwritten;

static int32_t open_card(void *plugin, const struct interop_open_request *request,
                         struct interop_open_reply *reply, struct interop_error *error)
{
    if (flowing && is("no-standby"))
        return services->fail(error, -EBUSY, 0, "the card is in use");
    was_overwritten = flowing && is("standby-overwrites");
    return inner.open(plugin, request, reply, error);
}

static int32_t pin(void *handle, const struct interop_region *region, void **pinned,
                   struct interop_error *error)
{
    const int32_t status = inner.pin(handle, region, pinned, error);
    pins[pin_count % REMEMBERED_PINS].pin = *pinned;
    pins[pin_count++ % REMEMBERED_PINS].region = region;
    return status;
}

/* The newest first, since a pin's address may have been used before. */
static const struct interop_region *region_of(const void *pinned)
{
    uint32_t i = pin_count - 1;
    while (pins[i % REMEMBERED_PINS].pin != pinned)
        i--;
    return pins[i % REMEMBERED_PINS].region;
}

static int32_t start(void *handle, struct interop_error *error)
{
    flowing = handle;
    deliveries = 0;
    return inner.start(handle, error);
}

static void stop(void *handle)
{
    flowing = NULL;
    inner.stop(handle);
}

static int32_t submit_frame(void *handle, const struct interop_submission *submission,
                            struct interop_error *error)
{
    struct interop_submission copy = *submission;
    struct interop_side_item item;
    if (is("sdi-at-once"))
        copy.presentation_ns = 0;
    if (is("swaps-audio-in-place") && services->get_side_data(copy.side_data, 0, &item) == 0)
        memset((char *)item.data + item.size - 1, 1, 1);
    return inner.submit_frame(handle, &copy, error);
}

static void misreport(struct interop_completion *frame)
{
    void *data = NULL;
    if (is("capture-sdi-counts-deliveries"))
        frame->counter = deliveries++;
    if (is("capture-sdi-counts-fields"))
        frame->counter *= 2;
    if (is("capture-sdi-stuck-counter"))
        frame->counter = 0;
    if (is("capture-sdi-wall-clock"))
        frame->timestamp_ns += UINT64_C(1700000000000000000);
    if (is("sdi-inverts-crc"))
        frame->crc = ~frame->crc;
    if (is("capture-sdi-sums-region"))
        frame->crc = services->crc32(0, completed->host, completed->length);
    if (is("capture-sdi-bcd"))
        frame->timecode.minutes = 0x59;
    if (is("capture-sdi-short-audio") &&
        services->add_side_data(frame->side_data, INTEROP_SIDE_DATA_AUDIO, NULL, 64, &data, NULL) ==
            0)
        *(struct interop_audio *)data = (struct interop_audio){INTEROP_SAMPLE_S32, 48000, 2, 800};
    if (is("capture-same-mode"))
        frame->status = -EREMCHG;
    if (is("capture-loses-signal"))
        frame->status = -ENOLINK;
}

static int32_t complete(void *handle, struct interop_completion *completion,
                        struct interop_error *error)
{
    const int32_t status = inner.complete(handle, completion, error);
    if (status != 0)
        return status;
    completed = region_of(completion->pin);
    misreport(completion);
    if (is("flow-scribbles"))
        *(char *)completed->host = 0;
    if (is("wrong-pin"))
        completion->pin = NULL;
    return is("capture-returns-nolink") ? services->fail(error, -ENOLINK, 0, "no signal") : 0;
}

static int32_t read_frame(void *handle, uint64_t offset, void *destination, uint64_t length,
                          struct interop_error *error)
{
    if (is("reads-region"))
        return completed->read(completed, offset, destination, length, error);
    const int32_t status = inner.read_frame(handle, is("capture-reads-from-0") ? 0 : offset,
                                            destination, length, error);
    if (was_overwritten)
        *(char *)destination = 0;
    return status;
}

static int32_t poll_fd(void *handle)
{
    return is("never-polls") ? eventfd(0, EFD_CLOEXEC) : inner.poll_fd(handle);
}

void break_flow(struct interop_registrar_ops *registrar)
{
    inner = *registrar;
    registrar->open = open_card;
    registrar->pin = inner.pin ? pin : NULL;
    registrar->start = start;
    registrar->stop = stop;
    registrar->submit_frame = submit_frame;
    registrar->complete = complete;
    registrar->read_frame = read_frame;
    registrar->poll_fd = poll_fd;
}
