/* SPDX-License-Identifier: MIT */
#include "rogue.h"

#include <errno.h>
#include <interop/plugin.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define HOST_RUNGS                                                                                 \
    (INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST) | INTEROP_RUNG_BIT(INTEROP_RUNG_STAGED))
#define MOST_PINS 32
#define NAP_US 200
#define SLOW_US 150000

struct rogue rogue;

struct handle {
    struct interop_open_request request;
    bool flowing;
    uint64_t captured;
    uint32_t pin_count;
    uint8_t *pins[MOST_PINS];
    int fd;
    uint32_t submitted;
    uint32_t completed;
    void *queue[MOST_PINS];
    uint8_t store[];
};

static const struct interop_host *host;
static atomic_int calls;
static atomic_bool is_slow;

static int32_t list(void *plugin, uint32_t index, struct interop_device_info *info,
                    struct interop_error *error)
{
    (void)plugin;
    (void)error;
    memcpy(info->identity.name, "card", sizeof "card");
    info->playout_rungs = info->capture_rungs = HOST_RUNGS;
    return index == 0 ? 0 : -ENOENT;
}

static int32_t open_card(void *plugin, const struct interop_open_request *request,
                         struct interop_open_reply *reply, struct interop_error *error)
{
    (void)plugin;
    struct handle *handle = calloc(1, sizeof *handle + request->format.size);
    if (!handle)
        return host->fail(error, -ENOMEM, 0, "out of memory");
    handle->request = *request;
    handle->fd = eventfd(0, EFD_CLOEXEC);
    reply->handle = handle;
    reply->missing_hooks = rogue.has_queue ? 0 : INTEROP_HOOK_SUBMIT;
    for (int i = 0; i < MOST_PINS; i++)
        rogue.probes[i] = 0;
    rogue.open_handles++;
    return 0;
}

static void close_card(void *handle)
{
    close(((struct handle *)handle)->fd);
    free(handle);
    rogue.open_handles--;
}

static int32_t pin_region(void *opened, const struct interop_region *region, void **pin,
                          struct interop_error *error)
{
    struct handle *handle = opened;
    if (rogue.pin_failure)
        return host->fail(error, rogue.pin_failure, 0, "the rogue card does not pin");
    handle->pins[handle->pin_count] = region->host;
    *pin = &handle->pins[handle->pin_count++];
    return 0;
}

static void unpin_region(void *handle, void *pin)
{
    (void)handle;
    (void)pin;
}

static struct interop_span payload_of(const struct interop_format *format)
{
    if (format->rows == 0)
        return (struct interop_span){.length = format->size, .count = 1};
    return (struct interop_span){0, format->row_bytes, format->stride, format->rows};
}

static void move_range(struct handle *handle, uint8_t *frame, uint64_t start, uint64_t end)
{
    if (start >= end)
        return;
    if (handle->request.direction == INTEROP_CAPTURE)
        memcpy(frame + start, handle->store + start, end - start);
    else
        memcpy(handle->store + start, frame + start, end - start);
}

/* Like a real card, it leaves the padding alone. */
static void move(struct handle *handle, uint8_t *frame, uint64_t lost_start, uint64_t lost_end)
{
    const struct interop_span payload = payload_of(&handle->request.format);
    for (uint64_t row = 0; row < payload.count; row++) {
        const uint64_t start = row * payload.stride;
        const uint64_t end = start + payload.length;
        move_range(handle, frame, start, end < lost_start ? end : lost_start);
        move_range(handle, frame, start > lost_end ? start : lost_end, end);
    }
}

static void note_played(const struct handle *handle, const uint8_t *frame)
{
    const struct interop_span payload = payload_of(&handle->request.format);
    const unsigned count = rogue.played_count;
    const uint64_t first =
        count && rogue.played[count - 1] != ROGUE_TORN ? rogue.played[count - 1] : 0;
    if (count == ROGUE_MOST_PLAYED)
        return;
    rogue.played[count] = ROGUE_TORN;
    for (uint64_t nonce = first; nonce < first + 1000; nonce++) {
        struct interop_comparison comparison;
        host->compare(frame, &payload, nonce, &comparison);
        if (comparison.bad_bytes == 0) {
            rogue.played[count] = nonce;
            break;
        }
    }
    rogue.played_count++;
}

static bool is_struck(const struct handle *handle, uint32_t pin)
{
    return (rogue.bad_rungs & INTEROP_RUNG_BIT(handle->request.rung)) &&
           (!rogue.bad_pins || rogue.bad_pins & 1U << pin) &&
           (handle->flowing || !rogue.spares_probes);
}

static int32_t transfer(void *opened, void *pin, struct interop_error *error)
{
    struct handle *handle = opened;
    const uint32_t index = (uint32_t)((uint8_t **)pin - handle->pins);
    const struct interop_span whole = {.length = handle->request.format.size, .count = 1};
    rogue.overlapping_calls += calls++ > 0;
    while (rogue.stuck || (handle->flowing && rogue.metered && rogue.permits <= 0))
        usleep(NAP_US);
    if (is_slow)
        usleep(SLOW_US);
    rogue.permits -= handle->flowing && rogue.metered;
    rogue.probes[index] += !handle->flowing;
    if (handle->flowing && handle->request.direction == INTEROP_CAPTURE)
        host->fill(handle->store, &whole, handle->captured++);
    else if (handle->flowing)
        note_played(handle, handle->pins[index]);

    const bool struck = is_struck(handle, index);
    const uint64_t lost = struck ? rogue.lost_offset : 0;
    move(handle, handle->pins[index], lost, lost + (struck ? rogue.lost_length : 0));
    calls--;
    const int failure = struck ? rogue.failure : 0;
    return failure ? host->fail(error, failure, 0, "the rogue card fails") : 0;
}

static int32_t readback(void *opened, uint64_t offset, void *destination, uint64_t length,
                        struct interop_error *error)
{
    (void)error;
    rogue.overlapping_calls += calls++ > 0;
    while (rogue.stuck_readback)
        usleep(NAP_US);
    memcpy(destination, ((struct handle *)opened)->store + offset, length);
    calls--;
    return 0;
}

static int32_t load(void *opened, const void *source, uint64_t length, struct interop_error *error)
{
    (void)error;
    memcpy(((struct handle *)opened)->store, source, length);
    return 0;
}

static int32_t start_flow(void *opened, struct interop_error *error)
{
    struct handle *handle = opened;
    if (rogue.rungs_that_do_not_start & INTEROP_RUNG_BIT(handle->request.rung))
        return host->fail(error, -EIO, 0, "the rogue card does not start");
    handle->flowing = true;
    is_slow = getenv("ROGUE_SLOW") != NULL;
    return 0;
}

static void stop_flow(void *opened)
{
    struct handle *handle = opened;
    handle->flowing = false;
    handle->completed = handle->submitted;
}

static int32_t submit(void *opened, void *pin, struct interop_error *error)
{
    (void)error;
    struct handle *handle = opened;
    handle->queue[handle->submitted++ % MOST_PINS] = pin;
    return 0;
}

static int32_t complete(void *opened, struct interop_completion *completion,
                        struct interop_error *error)
{
    struct handle *handle = opened;
    rogue.polls++;
    if (handle->completed == handle->submitted || (rogue.metered && rogue.permits <= 0))
        return -EAGAIN;
    completion->pin = handle->queue[handle->completed++ % MOST_PINS];
    completion->status = transfer(handle, completion->pin, error);
    return 0;
}

static int32_t poll_fd(void *opened)
{
    return ((const struct handle *)opened)->fd;
}

static int32_t start(const struct interop_host *given, void **plugin, struct interop_error *error)
{
    (void)error;
    host = given;
    if (getenv("ROGUE_SILENT"))
        rogue.metered = true;
    if (getenv("ROGUE_DROPS")) {
        rogue.bad_rungs = INTEROP_RUNG_BIT(INTEROP_RUNG_PINNED_HOST);
        rogue.lost_length = INTEROP_MAX_FRAME_SIZE;
        rogue.spares_probes = true;
    }
    *plugin = &rogue;
    return 0;
}

const struct interop_plugin *interop_plugin_entry_v1(void)
{
    static const struct interop_registrar_ops registrar = {
        .struct_size = sizeof registrar,
        .list = list,
        .open = open_card,
        .close = close_card,
        .pin = pin_region,
        .unpin = unpin_region,
        .transfer = transfer,
        .readback = readback,
        .load = load,
        .start = start_flow,
        .stop = stop_flow,
        .submit = submit,
        .complete = complete,
        .poll_fd = poll_fd,
    };
    static const struct interop_plugin plugin = {
        .struct_size = sizeof plugin,
        .abi_major = INTEROP_ABI_MAJOR,
        .abi_minor = INTEROP_ABI_MINOR,
        .version = "0",
        .start = start,
        .registrar = &registrar,
    };
    return &plugin;
}
