/* SPDX-License-Identifier: MIT */
#include <interop/io.h>
#include <stdio.h>

int main(void)
{
    struct interop_runtime *runtime = NULL;
    struct interop_source *source = NULL;
    const struct interop_frame *frame = NULL;
    struct interop_error error;
    int status = interop_runtime_create(&runtime, &error);
    status = status ? status : interop_source_open(runtime, "testcard", NULL, &source, &error);
    for (int i = 0; i < 5 && status == 0; i++) {
        status = interop_source_read(source, 1000, &frame, &error);
        if (status == 0)
            printf("frame %d is %ux%u\n", i, frame->video.width, frame->video.height);
        interop_frame_release(frame);
    }
    if (status != 0)
        fprintf(stderr, "%s\n", error.message);
    interop_source_close(source);
    interop_runtime_destroy(runtime);
    return status != 0;
}
