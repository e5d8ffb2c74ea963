/* SPDX-License-Identifier: MIT */
/* What any Vulkan program has: a device, and one compute shader that works on an image. */
#ifndef EXAMPLES_VULKAN_GPU_H
#define EXAMPLES_VULKAN_GPU_H

#include <interop/vulkan.h>

struct gpu {
    VkInstance instance;
    struct interop_vulkan vulkan;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence fence; /* signalled while `commands` is free */
};

/* Binding 0 is an RGBA image, binding 1 a storage buffer, and the push constants are four words. */
struct pass {
    VkImage image;
    VkDeviceMemory memory;
    VkImageView view;
    VkSampler sampler;
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool descriptors;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    VkPipeline pipeline;
};

/* Each of these ends the program if Vulkan fails. The GPU is the one that is vulkan:0. */
void gpu_create(struct gpu *gpu, VkQueueFlags work);
void gpu_destroy(struct gpu *gpu);
/* Waits until the command buffer is free, and starts recording. Submit it with `fence`. */
VkCommandBuffer gpu_begin(const struct gpu *gpu);
void gpu_check(VkResult result);

/* `image_type` says whether the shader stores to the image or samples it. */
void pass_create(struct pass *pass, const struct gpu *gpu, uint32_t width, uint32_t height,
                 VkDescriptorType image_type, const uint32_t *code, size_t code_size);
void pass_destroy(const struct pass *pass, const struct gpu *gpu);
/* Orders work on the image. With `discards`, what it held is lost. */
void pass_barrier(const struct pass *pass, VkCommandBuffer commands, bool discards);
/* Runs the shader on workgroups of 8 by 8. */
void pass_run(const struct pass *pass, VkCommandBuffer commands, uint32_t width, uint32_t height,
              const uint32_t constants[4]);
/* Fails unless Vulkan can copy between an image and the frame: it counts a row in whole pixels. */
int pass_check(const struct interop_frame *frame, struct interop_error *error);
/* The copy between the image and a frame of four bytes a pixel. */
VkBufferImageCopy pass_region(const struct interop_vulkan_frame *frame);

/* Gives the arguments that are a plugin's options to the runtime, and keeps the settings. */
int take_options(struct interop_runtime *runtime, char **arguments, struct interop_error *error);

#endif
