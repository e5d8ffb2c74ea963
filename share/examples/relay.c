/* SPDX-License-Identifier: MIT */
/* Joins any source to any sink: relay SOURCE SINK */
#include <errno.h>
#include <interop/io.h>
#include <inttypes.h>
#include <stdio.h>

static int relay(struct interop_source *source, struct interop_sink *sink,
                 struct interop_error *error)
{
    struct interop_io_stats stats = {.struct_size = sizeof stats};
    int status = 0;
    while (status == 0) {
        const struct interop_frame *frame = NULL;
        status = interop_source_read_for(source, sink, 10000, &frame, error);
        status = status ? status : interop_sink_write(sink, frame, 10000, error);
        interop_frame_release(frame);
    }
    if (status != -ESHUTDOWN) {
        interop_sink_finish(sink, error, 10000, NULL); /* everyone downstream learns why */
        return status;
    }
    interop_io_get_stats(source, sink, &stats, NULL);
    printf("%" PRIu64 " frames, %" PRIu64 " copies\n", stats.frames, stats.copies);
    return interop_sink_finish(sink, NULL, 10000, error);
}

int main(int argc, char **argv)
{
    struct interop_runtime *runtime = NULL;
    struct interop_source *source = NULL;
    struct interop_sink *sink = NULL;
    struct interop_error error;
    struct interop_io_request request = {.struct_size = sizeof request, .flags = INTEROP_IO_PAUSED};
    if (argc != 3)
        return 2;
    int status = interop_runtime_create(&runtime, &error);
    status = status ? status : interop_source_open(runtime, argv[1], &request, &source, &error);
    request.source = source; /* the sink takes its video, and proves its buffers */
    status = status ? status : interop_sink_open(runtime, argv[2], &request, &sink, &error);
    status = status ? status : relay(source, sink, &error);
    if (status != 0)
        fprintf(stderr, "relay: %s\n", error.message);
    interop_sink_close(sink);
    interop_source_close(source);
    interop_runtime_destroy(runtime);
    return status != 0;
}
