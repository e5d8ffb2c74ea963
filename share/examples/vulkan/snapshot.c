/* SPDX-License-Identifier: MIT */
/*
 * Samples one RGBA or BGRA frame at half its size, and writes a PPM picture to stdout:
 * snapshot SOURCE [SETTING | OPTION]...
 *
 *     glslangValidator -V --vn snapshot_code -o snapshot.spv.h snapshot.comp
 *     cc snapshot.c gpu.c -o snapshot $(pkg-config --cflags --libs interop vulkan)
 *     ./snapshot share:graphics >picture.ppm
 */
#include "gpu.h"
#include "snapshot.spv.h"

#define TIMEOUT_MS 30000

static int sample(struct gpu *gpu, const struct interop_frame *frame, struct interop_frame *picture,
                  struct interop_error *error)
{
    struct interop_vulkan *vulkan = &gpu->vulkan;
    struct interop_vulkan_frame both[2];
    struct pass pass;
    int status = interop_vulkan_begin(vulkan, frame, 0, &both[0], error);
    if (status != 0)
        return status;
    status = interop_vulkan_begin(vulkan, picture, INTEROP_MAPPER_WRITE, &both[1], error);
    if (status != 0) {
        interop_vulkan_end(vulkan, &both[0], 0, NULL);
        return status;
    }
    pass_create(&pass, gpu, frame->video.width, frame->video.height,
                VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, snapshot_code, sizeof snapshot_code);
    const VkBufferImageCopy region = pass_region(&both[0]);
    const VkDescriptorBufferInfo pixels = {both[1].buffer, both[1].offset, both[1].size};
    const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                        .dstSet = pass.set,
                                        .dstBinding = 1,
                                        .descriptorCount = 1,
                                        .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                        .pBufferInfo = &pixels};
    const uint32_t constants[4] = {picture->video.width, picture->video.height,
                                   both[1].planes[0].stride / 4,
                                   frame->video.pixel_format == INTEROP_PIXEL_BGRA};
    vkUpdateDescriptorSets(vulkan->device, 1, &write, 0, NULL);
    VkCommandBuffer commands = gpu_begin(gpu);
    for (int i = 0; i < 2; i++)
        interop_vulkan_cmd_acquire(vulkan, commands, &both[i]);
    pass_barrier(&pass, commands, true);
    vkCmdCopyBufferToImage(commands, both[0].buffer, pass.image, VK_IMAGE_LAYOUT_GENERAL, 1,
                           &region);
    pass_barrier(&pass, commands, false);
    pass_run(&pass, commands, constants[0], constants[1], constants);
    for (int i = 0; i < 2; i++)
        interop_vulkan_cmd_release(vulkan, commands, &both[i]);
    gpu_check(vkEndCommandBuffer(commands));
    status = interop_vulkan_submit(vulkan, commands, both, 2, gpu->fence, error);
    pass_destroy(&pass, gpu);
    return status ? status : interop_frame_check(frame, error);
}

static void write_picture(const struct interop_frame *picture)
{
    const struct interop_video *video = &picture->video;
    printf("P6\n%u %u\n255\n", video->width, video->height);
    for (size_t y = 0; y < video->height; y++)
        for (size_t x = 0; x < video->width; x++)
            fwrite((const char *)picture->host + y * video->planes[0].stride + 4 * x, 1, 3, stdout);
}

static int take_snapshot(struct gpu *gpu, struct interop_runtime *runtime,
                         const struct interop_frame *frame, struct interop_error *error)
{
    const struct interop_video *video = &frame->video;
    struct interop_pool_request request = {.struct_size = sizeof request, .depth = 1};
    struct interop_pool *pool = NULL;
    struct interop_frame *picture = NULL;
    char format[32];
    if (video->pixel_format != INTEROP_PIXEL_RGBA && video->pixel_format != INTEROP_PIXEL_BGRA) {
        snprintf(error->message, sizeof error->message, "the source must be rgba or bgra");
        return -EINVAL;
    }
    snprintf(format, sizeof format, "%ux%u:rgba", (video->width + 1) / 2, (video->height + 1) / 2);
    int status = pass_check(frame, error);
    status = status ? status : interop_video_parse(&request.video, format, error);
    status = status ? status : interop_pool_create(runtime, &request, &pool, error);
    status = status ? status : interop_pool_acquire(pool, 0, &picture, error);
    status = status ? status : sample(gpu, frame, picture, error);
    if (status == 0)
        write_picture(picture);
    interop_frame_release(picture);
    interop_pool_destroy(pool);
    return status;
}

int main(int argc, char **argv)
{
    struct interop_runtime *runtime = NULL;
    struct interop_source *source = NULL;
    const struct interop_frame *frame = NULL;
    struct interop_error error;
    struct interop_mapper_stats stats = {.struct_size = sizeof stats};
    struct gpu gpu;
    if (argc < 2) {
        fprintf(stderr, "usage: snapshot SOURCE [SETTING | OPTION]... >picture.ppm\n");
        return 2;
    }
    /* QUEUED: the GPU waits for the frame's writer, so this thread need not. */
    const struct interop_io_request request = {.struct_size = sizeof request,
                                               .flags = INTEROP_IO_PAUSED | INTEROP_IO_QUEUED,
                                               .settings = (const char *const *)argv + 2};
    gpu_create(&gpu, VK_QUEUE_COMPUTE_BIT);
    int status = interop_runtime_create(&runtime, &error);
    status = status ? status : take_options(runtime, argv + 2, &error);
    status = status ? status : interop_vulkan_init(&gpu.vulkan, runtime, &error);
    status = status ? status : interop_source_open(runtime, argv[1], &request, &source, &error);
    interop_mapper_prepare(gpu.vulkan.mapper, source);
    status = status ? status : interop_source_read(source, TIMEOUT_MS, &frame, &error);
    status = status ? status : take_snapshot(&gpu, runtime, frame, &error);
    status = status ? status : interop_mapper_get_stats(gpu.vulkan.mapper, &stats, &error);
    if (status != 0)
        fprintf(stderr, "snapshot: %s\n", error.message);
    else if (stats.copies)
        fprintf(stderr, "snapshot: the frame was copied: %s\n", stats.copy_reason);
    else
        fprintf(stderr, "snapshot: sampled in place in %s\n", interop_memory_id(frame->memory));
    interop_frame_release(frame);
    gpu_destroy(&gpu);
    interop_source_close(source);
    interop_runtime_destroy(runtime);
    return status != 0 || fflush(stdout) != 0;
}
