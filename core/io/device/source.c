/* SPDX-License-Identifier: MIT */
/* Capture as a source. */
#include "io/device/device.h"

/* Enough for a sink that holds frames, such as a paced output. */
#define DEFAULT_DEPTH 8

static int open_source(struct end *end, struct interop_error *error)
{
    struct device *device = end->state;
    device->request.depth = DEFAULT_DEPTH;
    device->options.is_for_export = true;
    return device_open(end, error);
}

static int read_frame(struct end *end, struct frame **frame, struct interop_error *error)
{
    const struct device *device = end->state;
    const int status = device_await_channel(end, error);
    if (status != 0)
        return status;
    channel_resume(device->channel);
    return device_take(end, frame, error);
}

static uint32_t list_pools(struct end *end, struct frame_pool *pools[MOST_SOURCE_POOLS])
{
    const struct device *device = end->state;
    if (device->outage != OUTAGE_NONE)
        return 0;
    pools[0] = device->facts.pool;
    frame_pool_retain(pools[0]);
    return 1;
}

const struct source_ops device_source = {
    .end = {sizeof(struct device), open_source, device_close, device_count},
    .read = read_frame,
    .pools = list_pools,
};
