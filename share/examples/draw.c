/* SPDX-License-Identifier: MIT */
/* Draws a fade to white, with a note on each frame: draw SINK [SETTING]... */
#include <interop/io.h>
#include <stdio.h>
#include <string.h>

static int draw(struct interop_sink *sink, int level, struct interop_error *error)
{
    const struct interop_side_item note = {INTEROP_SIDE_DATA_NAMED, sizeof level, "level", &level};
    struct interop_frame *frame = NULL;
    int status = interop_sink_acquire(sink, 10000, &frame, error);
    if (status != 0)
        return status;
    memset(frame->host, level, frame->video.size);
    status = interop_frame_add_side_data(frame, &note, error);
    status = status ? status : interop_sink_write(sink, frame, 10000, error);
    interop_frame_release(frame);
    return status;
}

int main(int argc, char **argv)
{
    struct interop_runtime *runtime = NULL;
    struct interop_sink *sink = NULL;
    struct interop_video video;
    struct interop_error error;
    const struct interop_io_request request = {
        .struct_size = sizeof request,
        .settings = argc > 2 ? (const char *const *)argv + 2 : NULL,
        .video = &video,
    };
    int status = interop_video_parse(&video, "320x180p25:rgb24", &error);
    status = status ? status : interop_runtime_create(&runtime, &error);
    status = status ? status : interop_sink_open(runtime, argv[1], &request, &sink, &error);
    for (int level = 0; level <= 255 && status == 0; level += 15)
        status = draw(sink, level, &error);
    status = status ? status : interop_sink_finish(sink, NULL, 10000, &error);
    if (status != 0)
        fprintf(stderr, "draw: %s\n", error.message);
    interop_sink_close(sink);
    interop_runtime_destroy(runtime);
    return status != 0;
}
