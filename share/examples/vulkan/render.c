/* SPDX-License-Identifier: MIT */
/*
 * Renders frames with a shader, and plays them out: render SINK FRAMES [SETTING | OPTION]...
 *
 *     glslangValidator -V --vn render_code -o render.spv.h render.comp
 *     cc render.c gpu.c -o render $(pkg-config --cflags --libs interop vulkan)
 *     ./render share:graphics 600 memory=vulkan:0
 */
#include "gpu.h"
#include "render.spv.h"

#define TIMEOUT_MS 30000

static int render(struct gpu *gpu, const struct pass *pass, struct interop_sink *sink,
                  uint32_t number, struct interop_error *error)
{
    struct interop_frame *frame = NULL;
    struct interop_vulkan_frame target;
    int status = interop_sink_acquire(sink, TIMEOUT_MS, &frame, error);
    status = status ? status : pass_check(frame, error);
    if (status == 0)
        status = interop_vulkan_begin(&gpu->vulkan, frame, INTEROP_MAPPER_WRITE, &target, error);
    if (status == 0) {
        const VkBufferImageCopy region = pass_region(&target);
        VkCommandBuffer commands = gpu_begin(gpu);
        pass_barrier(pass, commands, true);
        pass_run(pass, commands, frame->video.width, frame->video.height, (uint32_t[4]){number});
        pass_barrier(pass, commands, false);
        interop_vulkan_cmd_acquire(&gpu->vulkan, commands, &target);
        vkCmdCopyImageToBuffer(commands, pass->image, VK_IMAGE_LAYOUT_GENERAL, target.buffer, 1,
                               &region);
        interop_vulkan_cmd_release(&gpu->vulkan, commands, &target);
        gpu_check(vkEndCommandBuffer(commands));
        status = interop_vulkan_submit(&gpu->vulkan, commands, &target, 1, gpu->fence, error);
    }
    status = status ? status : interop_sink_write(sink, frame, TIMEOUT_MS, error);
    interop_frame_release(frame);
    return status;
}

int main(int argc, char **argv)
{
    struct interop_runtime *runtime = NULL;
    struct interop_sink *sink = NULL;
    struct interop_video video;
    struct interop_error error;
    struct interop_mapper_stats stats = {.struct_size = sizeof stats};
    struct gpu gpu;
    struct pass pass;
    if (argc < 3) {
        fprintf(stderr, "usage: render SINK FRAMES [SETTING | OPTION]...\n");
        return 2;
    }
    const struct interop_io_request request = {
        .struct_size = sizeof request, .settings = (const char *const *)argv + 3, .video = &video};
    const unsigned long frames = strtoul(argv[2], NULL, 10);
    int status = interop_video_parse(&video, "640x360p25:rgba", &error);
    gpu_create(&gpu, VK_QUEUE_COMPUTE_BIT);
    pass_create(&pass, &gpu, video.width, video.height, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
                render_code, sizeof render_code);
    status = status ? status : interop_runtime_create(&runtime, &error);
    status = status ? status : take_options(runtime, argv + 3, &error);
    status = status ? status : interop_vulkan_init(&gpu.vulkan, runtime, &error);
    status = status ? status : interop_sink_open(runtime, argv[1], &request, &sink, &error);
    for (uint32_t number = 0; status == 0 && number < frames; number++)
        status = render(&gpu, &pass, sink, number, &error);
    status = status ? status : interop_sink_finish(sink, NULL, TIMEOUT_MS, &error);
    status = status ? status : interop_mapper_get_stats(gpu.vulkan.mapper, &stats, &error);
    if (status == 0)
        fprintf(stderr, "render: %llu frames, %llu copied, %llu ordered by the host\n",
                (unsigned long long)stats.frames, (unsigned long long)stats.copies,
                (unsigned long long)stats.host_waits);
    else
        fprintf(stderr, "render: %s\n", error.message);
    pass_destroy(&pass, &gpu);
    gpu_destroy(&gpu);
    interop_sink_close(sink);
    interop_runtime_destroy(runtime);
    return status != 0;
}
