/* SPDX-License-Identifier: MIT */
/*
 * Captures 100 frames: capture DEVICE [MEMORY [PLUGIN.KEY=VALUE]]
 * Without a card: capture sim:honest host sim.cards=honest
 */
#include <interop/interop.h>
#include <inttypes.h>
#include <stdio.h>

static int capture_frame(struct interop_channel *channel, struct interop_error *error)
{
    const struct interop_frame *frame = NULL;
    const int status = interop_channel_acquire(channel, 10000, &frame, error);
    if (status != 0)
        return status;
    /* Read frame->host, or launch a kernel on frame->address and release with its stream. */
    printf("frame %" PRIu64 " at %" PRIu64 " ns\n", frame->sequence, frame->timestamp_ns);
    return interop_channel_release(channel, frame, INTEROP_NO_STREAM, error);
}

int main(int argc, char **argv)
{
    struct interop_channel_request request = {
        .struct_size = sizeof request,
        .direction = INTEROP_CAPTURE,
        .device = argc > 1 ? argv[1] : NULL,
        .memory = argc > 2 ? argv[2] : NULL,
    };
    struct interop_runtime *runtime = NULL;
    struct interop_channel *channel = NULL;
    struct interop_error error;

    int status = interop_runtime_create(&runtime, &error);
    if (status == 0 && argc > 3)
        status = interop_runtime_set_option(runtime, argv[3], &error);
    if (status == 0)
        status = interop_format_parse(&request.format, "1280x720:yuyv", &error);
    if (status == 0)
        status = interop_channel_open(runtime, &request, &channel, &error);
    for (int i = 0; status == 0 && i < 100; i++)
        status = capture_frame(channel, &error);
    if (status != 0)
        fprintf(stderr, "capture: %s\n", error.message);

    interop_channel_close(channel);
    interop_runtime_destroy(runtime);
    return status != 0;
}
