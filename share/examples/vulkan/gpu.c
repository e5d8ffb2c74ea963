/* SPDX-License-Identifier: MIT */
#include "gpu.h"

void gpu_check(VkResult result)
{
    if (result >= VK_SUCCESS && result != VK_TIMEOUT)
        return;
    fprintf(stderr, "Vulkan failed with VkResult %d\n", (int)result);
    exit(1);
}

static void choose_gpu(struct gpu *gpu, VkQueueFlags work)
{
    VkPhysicalDevice all[16];
    VkQueueFamilyProperties families[16];
    uint32_t count = 16;
    gpu_check(vkEnumeratePhysicalDevices(gpu->instance, &count, all));
    gpu_check(count ? VK_SUCCESS : VK_ERROR_INITIALIZATION_FAILED);
    gpu->vulkan.physical = all[0];
    while (count-- > 0) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(all[count], &properties);
        if (properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU)
            gpu->vulkan.physical = all[count];
    }
    count = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(gpu->vulkan.physical, &count, families);
    for (VkQueueFlags fewest = UINT32_MAX; count-- > 0;) {
        if ((families[count].queueFlags & work) && families[count].queueFlags <= fewest) {
            fewest = families[count].queueFlags;
            gpu->vulkan.queue_family = count;
        }
    }
}

static void create_device(struct interop_vulkan *vulkan)
{
    const float priority = 1;
    const char *extensions[INTEROP_VULKAN_MAX_EXTENSIONS];
    const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = vulkan->queue_family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &priority};
    const VkPhysicalDeviceVulkan12Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .timelineSemaphore = VK_TRUE};
    const VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                     .pNext = &features,
                                     .queueCreateInfoCount = 1,
                                     .pQueueCreateInfos = &queue,
                                     .enabledExtensionCount =
                                         interop_vulkan_extensions(vulkan->physical, extensions),
                                     .ppEnabledExtensionNames = extensions};
    gpu_check(vkCreateDevice(vulkan->physical, &info, NULL, &vulkan->device));
    vkGetDeviceQueue(vulkan->device, vulkan->queue_family, 0, &vulkan->queue);
}

void gpu_create(struct gpu *gpu, VkQueueFlags work)
{
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                           .pApplicationInfo = &application};
    const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO,
                                     .flags = VK_FENCE_CREATE_SIGNALED_BIT};
    *gpu = (struct gpu){0};
    gpu_check(vkCreateInstance(&instance, NULL, &gpu->instance));
    choose_gpu(gpu, work);
    create_device(&gpu->vulkan);
    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = gpu->vulkan.queue_family};
    gpu_check(vkCreateCommandPool(gpu->vulkan.device, &pool, NULL, &gpu->pool));
    const VkCommandBufferAllocateInfo commands = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = gpu->pool,
        .commandBufferCount = 1};
    gpu_check(vkAllocateCommandBuffers(gpu->vulkan.device, &commands, &gpu->commands));
    gpu_check(vkCreateFence(gpu->vulkan.device, &fence, NULL, &gpu->fence));
}

void gpu_destroy(struct gpu *gpu)
{
    interop_vulkan_finish(&gpu->vulkan);
    vkDeviceWaitIdle(gpu->vulkan.device);
    vkDestroyFence(gpu->vulkan.device, gpu->fence, NULL);
    vkDestroyCommandPool(gpu->vulkan.device, gpu->pool, NULL);
    vkDestroyDevice(gpu->vulkan.device, NULL);
    vkDestroyInstance(gpu->instance, NULL);
}

VkCommandBuffer gpu_begin(const struct gpu *gpu)
{
    const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    gpu_check(vkWaitForFences(gpu->vulkan.device, 1, &gpu->fence, VK_TRUE, UINT64_C(30000000000)));
    gpu_check(vkResetFences(gpu->vulkan.device, 1, &gpu->fence));
    gpu_check(vkResetCommandPool(gpu->vulkan.device, gpu->pool, 0));
    gpu_check(vkBeginCommandBuffer(gpu->commands, &info));
    return gpu->commands;
}

static void create_image(struct pass *pass, VkDevice device, uint32_t width, uint32_t height)
{
    const VkImageCreateInfo image = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .imageType = VK_IMAGE_TYPE_2D,
        .format = VK_FORMAT_R8G8B8A8_UNORM,
        .extent = {width, height, 1},
        .mipLevels = 1,
        .arrayLayers = 1,
        .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT |
                 VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    const VkSamplerCreateInfo sampler = {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                         .magFilter = VK_FILTER_LINEAR,
                                         .minFilter = VK_FILTER_LINEAR,
                                         .addressModeU = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                         .addressModeV = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE};
    VkMemoryRequirements needs;
    gpu_check(vkCreateImage(device, &image, NULL, &pass->image));
    vkGetImageMemoryRequirements(device, pass->image, &needs);
    const VkMemoryAllocateInfo memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                         .allocationSize = needs.size,
                                         .memoryTypeIndex =
                                             (uint32_t)__builtin_ctz(needs.memoryTypeBits)};
    gpu_check(vkAllocateMemory(device, &memory, NULL, &pass->memory));
    gpu_check(vkBindImageMemory(device, pass->image, pass->memory, 0));
    const VkImageViewCreateInfo view = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
        .image = pass->image,
        .viewType = VK_IMAGE_VIEW_TYPE_2D,
        .format = image.format,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    gpu_check(vkCreateImageView(device, &view, NULL, &pass->view));
    gpu_check(vkCreateSampler(device, &sampler, NULL, &pass->sampler));
}

static void create_set(struct pass *pass, VkDevice device, VkDescriptorType image_type)
{
    const VkDescriptorSetLayoutBinding bindings[] = {
        {0, image_type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL},
        {1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL}};
    const VkDescriptorSetLayoutCreateInfo layout = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = 2,
        .pBindings = bindings};
    const VkDescriptorPoolSize sizes[] = {{image_type, 1}, {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1}};
    const VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                             .maxSets = 1,
                                             .poolSizeCount = 2,
                                             .pPoolSizes = sizes};
    gpu_check(vkCreateDescriptorSetLayout(device, &layout, NULL, &pass->set_layout));
    gpu_check(vkCreateDescriptorPool(device, &pool, NULL, &pass->descriptors));
    const VkDescriptorSetAllocateInfo set = {.sType =
                                                 VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                             .descriptorPool = pass->descriptors,
                                             .descriptorSetCount = 1,
                                             .pSetLayouts = &pass->set_layout};
    gpu_check(vkAllocateDescriptorSets(device, &set, &pass->set));
    const VkDescriptorImageInfo image = {pass->sampler, pass->view, VK_IMAGE_LAYOUT_GENERAL};
    const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                        .dstSet = pass->set,
                                        .descriptorCount = 1,
                                        .descriptorType = image_type,
                                        .pImageInfo = &image};
    vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
}

void pass_create(struct pass *pass, const struct gpu *gpu, uint32_t width, uint32_t height,
                 VkDescriptorType image_type, const uint32_t *code, size_t code_size)
{
    VkDevice device = gpu->vulkan.device;
    create_image(pass, device, width, height);
    create_set(pass, device, image_type);
    const VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, 4 * sizeof(uint32_t)};
    const VkPipelineLayoutCreateInfo layout = {.sType =
                                                   VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .setLayoutCount = 1,
                                               .pSetLayouts = &pass->set_layout,
                                               .pushConstantRangeCount = 1,
                                               .pPushConstantRanges = &constants};
    const VkShaderModuleCreateInfo shader = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code_size, .pCode = code};
    gpu_check(vkCreatePipelineLayout(device, &layout, NULL, &pass->layout));
    VkComputePipelineCreateInfo pipeline = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = "main"},
        .layout = pass->layout};
    gpu_check(vkCreateShaderModule(device, &shader, NULL, &pipeline.stage.module));
    gpu_check(
        vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &pipeline, NULL, &pass->pipeline));
    vkDestroyShaderModule(device, pipeline.stage.module, NULL);
}

void pass_destroy(const struct pass *pass, const struct gpu *gpu)
{
    VkDevice device = gpu->vulkan.device;
    vkDeviceWaitIdle(device);
    vkDestroyPipeline(device, pass->pipeline, NULL);
    vkDestroyPipelineLayout(device, pass->layout, NULL);
    vkDestroyDescriptorPool(device, pass->descriptors, NULL);
    vkDestroyDescriptorSetLayout(device, pass->set_layout, NULL);
    vkDestroySampler(device, pass->sampler, NULL);
    vkDestroyImageView(device, pass->view, NULL);
    vkDestroyImage(device, pass->image, NULL);
    vkFreeMemory(device, pass->memory, NULL);
}

void pass_barrier(const struct pass *pass, VkCommandBuffer commands, bool discards)
{
    const VkImageMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
        .oldLayout = discards ? VK_IMAGE_LAYOUT_UNDEFINED : VK_IMAGE_LAYOUT_GENERAL,
        .newLayout = VK_IMAGE_LAYOUT_GENERAL,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = pass->image,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
}

void pass_run(const struct pass *pass, VkCommandBuffer commands, uint32_t width, uint32_t height,
              const uint32_t constants[4])
{
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pass->pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pass->layout, 0, 1,
                            &pass->set, 0, NULL);
    vkCmdPushConstants(commands, pass->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                       4 * sizeof *constants, constants);
    vkCmdDispatch(commands, (width + 7) / 8, (height + 7) / 8, 1);
}

int pass_check(const struct interop_frame *frame, struct interop_error *error)
{
    const struct interop_plane *plane = &frame->video.planes[0];
    if (plane->stride % 4 == 0 && plane->offset % 4 == 0)
        return 0;
    snprintf(error->message, sizeof error->message,
             "the frame's stride and offset must be multiples of 4, the size of a pixel");
    return -EINVAL;
}

VkBufferImageCopy pass_region(const struct interop_vulkan_frame *frame)
{
    const struct interop_plane *plane = &frame->planes[0];
    return (VkBufferImageCopy){.bufferOffset = plane->offset,
                               .bufferRowLength = plane->stride / 4,
                               .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                               .imageExtent = {plane->row_bytes / 4, plane->rows, 1}};
}

int take_options(struct interop_runtime *runtime, char **arguments, struct interop_error *error)
{
    char **kept = arguments;
    int status = 0;
    for (; status == 0 && *arguments; arguments++) {
        if (strcspn(*arguments, ".") < strcspn(*arguments, "="))
            status = interop_runtime_set_option(runtime, *arguments, error);
        else
            *kept++ = *arguments;
    }
    *kept = NULL;
    return status;
}
