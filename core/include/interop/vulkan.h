/* SPDX-License-Identifier: MIT */
/*
 * Frames in the application's own VkDevice: the Vulkan calls behind a mapper (<interop/mapper.h>).
 * All of it is in this header, so libinterop does not depend on Vulkan.
 *
 * The device needs Vulkan 1.2, the feature timelineSemaphore, and the extensions that
 * interop_vulkan_extensions() lists. For each frame:
 *
 *     interop_vulkan_begin()          gives a VkBuffer, and the frame's planes in it
 *     interop_vulkan_cmd_acquire()    then the application's commands, then
 *     interop_vulkan_cmd_release()
 *     interop_vulkan_submit()         or the application's own submit, and interop_vulkan_end()
 *
 * Every function is for one thread at a time, which must be allowed to use the queue.
 */
#ifndef INTEROP_VULKAN_H
#define INTEROP_VULKAN_H

#include <errno.h>
#include <interop/mapper.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vulkan_core.h>

#define INTEROP_VULKAN_MAX_EXTENSIONS 3

/** A buffer with its own memory. */
struct interop_vulkan_buffer {
    VkBuffer buffer;
    VkDeviceMemory memory;
};

/** Zero it, set the first group, and call interop_vulkan_init(). It must not move afterwards. */
struct interop_vulkan {
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    uint32_t queue_family;
    VkBufferUsageFlags usage; /**< what the buffers serve beside transfers and storage */

    struct interop_mapper *mapper; /**< for its stats, and interop_mapper_prepare() */
    VkSemaphore ready;             /**< work on a frame waits for this timeline */
    VkSemaphore done;              /**< and signals this one */
    uint64_t done_value;           /**< the last that work was given to signal */

    /* For the proof. */
    struct interop_vulkan_buffer staging;
    void *staged;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence fence;
    bool is_stuck;
};

/** A frame, between begin and end. */
struct interop_vulkan_frame {
    VkBuffer buffer;
    VkDeviceSize offset;
    VkDeviceSize size;
    uint32_t plane_count;
    /** Offsets count from the start of `buffer`. A stride is a row's length in bytes. */
    struct interop_plane planes[INTEROP_MAX_PLANES];
    struct interop_mapper_use use; /**< work must wait until `ready` has the value use.ready */
};

/* ---- This header's own: a name that ends in _ is not for the application ---- */

#define INTEROP_VULKAN_INFO(type, name, kind)                                                      \
    type name;                                                                                     \
    memset(&(name), 0, sizeof(name));                                                              \
    (name).sType = VK_STRUCTURE_TYPE_##kind
#define INTEROP_VULKAN_FUNCTION(self, name) ((PFN_##name)vkGetDeviceProcAddr((self)->device, #name))
#define INTEROP_VULKAN_COHERENT                                                                    \
    (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)

/* Fills the error, and returns its code. */
static inline int interop_vulkan_fail_(int code, VkResult result, const char *text,
                                       struct interop_error *error)
{
    if (error) {
        error->code = code;
        error->native_code = result;
        snprintf(error->message, sizeof error->message, "the application's VkDevice %s", text);
    }
    return code;
}

/* 0 for VK_SUCCESS, and else an error. */
static inline int interop_vulkan_check_(VkResult result, const char *text,
                                        struct interop_error *error)
{
    if (result == VK_ERROR_DEVICE_LOST)
        return interop_vulkan_fail_(-ENODEV, result, "is lost", error);
    if (result == VK_TIMEOUT)
        return interop_vulkan_fail_(-ETIMEDOUT, result, "has not finished its work", error);
    return result == VK_SUCCESS ? 0 : interop_vulkan_fail_(-EIO, result, text, error);
}

/* The UUIDs of the GPU and of its driver. */
static inline VkPhysicalDeviceIDProperties interop_vulkan_ids_(const struct interop_vulkan *self)
{
    INTEROP_VULKAN_INFO(VkPhysicalDeviceIDProperties, ids, PHYSICAL_DEVICE_ID_PROPERTIES);
    INTEROP_VULKAN_INFO(VkPhysicalDeviceProperties2, all, PHYSICAL_DEVICE_PROPERTIES_2);
    all.pNext = &ids;
    vkGetPhysicalDeviceProperties2(self->physical, &all);
    return ids;
}

/* With an `import`, `size` is the allocation's. `made->memory` is set once that has succeeded. */
static inline VkResult interop_vulkan_make_(const struct interop_vulkan *self, VkDeviceSize size,
                                            VkExternalMemoryHandleTypeFlags handle_type,
                                            const void *import, uint32_t types,
                                            VkMemoryPropertyFlags properties,
                                            struct interop_vulkan_buffer *made)
{
    VkPhysicalDeviceMemoryProperties all;
    VkMemoryRequirements needs;
    INTEROP_VULKAN_INFO(VkExternalMemoryBufferCreateInfo, external,
                        EXTERNAL_MEMORY_BUFFER_CREATE_INFO);
    INTEROP_VULKAN_INFO(VkBufferCreateInfo, info, BUFFER_CREATE_INFO);
    INTEROP_VULKAN_INFO(VkMemoryAllocateFlagsInfo, flags, MEMORY_ALLOCATE_FLAGS_INFO);
    INTEROP_VULKAN_INFO(VkMemoryAllocateInfo, memory, MEMORY_ALLOCATE_INFO);
    external.handleTypes = handle_type;
    info.pNext = import ? &external : NULL;
    info.size = size;
    info.usage = self->usage | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    VkResult result = vkCreateBuffer(self->device, &info, NULL, &made->buffer);
    if (result != VK_SUCCESS)
        return result;
    vkGetBufferMemoryRequirements(self->device, made->buffer, &needs);
    vkGetPhysicalDeviceMemoryProperties(self->physical, &all);
    uint32_t type = 0;
    while (type < all.memoryTypeCount &&
           (!((types & needs.memoryTypeBits) >> type & 1) ||
            (all.memoryTypes[type].propertyFlags & properties) != properties))
        type++;
    if (type == all.memoryTypeCount || (import && needs.size > size))
        return VK_ERROR_INVALID_EXTERNAL_HANDLE;
    flags.pNext = import;
    if (self->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
        flags.flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
    memory.pNext = &flags;
    memory.allocationSize = import ? size : needs.size;
    memory.memoryTypeIndex = type;
    VkDeviceMemory allocated = VK_NULL_HANDLE;
    result = vkAllocateMemory(self->device, &memory, NULL, &allocated);
    if (result != VK_SUCCESS)
        return result;
    made->memory = allocated;
    return vkBindBufferMemory(self->device, made->buffer, allocated, 0);
}

/* Imports a pool of host memory. */
static inline int interop_vulkan_import_host_(const struct interop_vulkan *self,
                                              const struct interop_external_memory *memory,
                                              struct interop_vulkan_buffer *made,
                                              struct interop_error *error)
{
    PFN_vkGetMemoryHostPointerPropertiesEXT ask =
        INTEROP_VULKAN_FUNCTION(self, vkGetMemoryHostPointerPropertiesEXT);
    INTEROP_VULKAN_INFO(VkMemoryHostPointerPropertiesEXT, found,
                        MEMORY_HOST_POINTER_PROPERTIES_EXT);
    INTEROP_VULKAN_INFO(VkImportMemoryHostPointerInfoEXT, import,
                        IMPORT_MEMORY_HOST_POINTER_INFO_EXT);
    if (!ask)
        return interop_vulkan_fail_(-EOPNOTSUPP, VK_ERROR_EXTENSION_NOT_PRESENT,
                                    "lacks " VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME, error);
    import.handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
    import.pHostPointer = memory->host;
    VkResult result = ask(self->device, import.handleType, memory->host, &found);
    if (result == VK_SUCCESS)
        result = interop_vulkan_make_(self, memory->length, import.handleType, &import,
                                      found.memoryTypeBits, INTEROP_VULKAN_COHERENT, made);
    return interop_vulkan_check_(result, "cannot import this host memory", error);
}

/* Imports a pool of the GPU's memory. */
static inline int interop_vulkan_import_fd_(const struct interop_vulkan *self,
                                            const struct interop_external_memory *memory,
                                            struct interop_vulkan_buffer *made,
                                            struct interop_error *error)
{
    const VkPhysicalDeviceIDProperties ids = interop_vulkan_ids_(self);
    const bool is_vulkan = memory->origin.api == INTEROP_API_VULKAN;
    INTEROP_VULKAN_INFO(VkImportMemoryFdInfoKHR, import, IMPORT_MEMORY_FD_INFO_KHR);
    if (!INTEROP_VULKAN_FUNCTION(self, vkGetMemoryFdKHR))
        return interop_vulkan_fail_(-EOPNOTSUPP, VK_ERROR_EXTENSION_NOT_PRESENT,
                                    "lacks " VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, error);
    if (is_vulkan && memcmp(ids.driverUUID, memory->origin.driver_uuid, VK_UUID_SIZE) != 0)
        return interop_vulkan_fail_(-EOPNOTSUPP, VK_ERROR_INCOMPATIBLE_DRIVER,
                                    "has another driver than the frame's memory", error);
    import.handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
    import.fd = dup(memory->fd);
    if (import.fd < 0)
        return interop_vulkan_check_(VK_ERROR_TOO_MANY_OBJECTS, "gets no descriptor", error);
    const VkResult result = interop_vulkan_make_(
        self, memory->length, import.handleType, &import,
        is_vulkan ? 1U << memory->origin.memory_type % VK_MAX_MEMORY_TYPES : UINT32_MAX,
        is_vulkan ? 0 : (VkMemoryPropertyFlags)VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, made);
    if (!made->memory)
        close(import.fd);
    return interop_vulkan_check_(result, "cannot import the frame's memory", error);
}

/* The mapper's hook release(). */
static inline void interop_vulkan_release_(void *context, void *import)
{
    const struct interop_vulkan *self = (const struct interop_vulkan *)context;
    const struct interop_vulkan_buffer *made = (const struct interop_vulkan_buffer *)import;
    if (!self->is_stuck) {
        vkDestroyBuffer(self->device, made->buffer, NULL);
        vkFreeMemory(self->device, made->memory, NULL);
    }
    free(import);
}

/* The mapper's hook import(). */
static inline int interop_vulkan_import_(void *context,
                                         const struct interop_external_memory *memory,
                                         void **import, struct interop_error *error)
{
    const struct interop_vulkan *self = (const struct interop_vulkan *)context;
    struct interop_vulkan_buffer *made = (struct interop_vulkan_buffer *)calloc(1, sizeof *made);
    if (!made)
        return interop_vulkan_fail_(-ENOMEM, VK_ERROR_OUT_OF_HOST_MEMORY, "gets no memory", error);
    const int status = memory->host ? interop_vulkan_import_host_(self, memory, made, error)
                                    : interop_vulkan_import_fd_(self, memory, made, error);
    if (status == 0)
        *import = made;
    else
        interop_vulkan_release_(context, made);
    return status;
}

/* Hands a range from one queue family to another. */
static inline void interop_vulkan_pass_(VkCommandBuffer commands, VkBuffer buffer,
                                        VkDeviceSize offset, VkDeviceSize size, uint32_t from,
                                        uint32_t to)
{
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    INTEROP_VULKAN_INFO(VkMemoryBarrier, to_host, MEMORY_BARRIER);
    INTEROP_VULKAN_INFO(VkBufferMemoryBarrier, barrier, BUFFER_MEMORY_BARRIER);
    to_host.srcAccessMask = barrier.srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT;
    to_host.dstAccessMask = VK_ACCESS_HOST_READ_BIT;
    barrier.dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    barrier.srcQueueFamilyIndex = from;
    barrier.dstQueueFamilyIndex = to;
    barrier.buffer = buffer;
    barrier.offset = offset;
    barrier.size = size;
    if (to == VK_QUEUE_FAMILY_EXTERNAL)
        vkCmdPipelineBarrier(commands, all, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, NULL, 0,
                             NULL);
    vkCmdPipelineBarrier(commands, all, all, 0, 0, NULL, 1, &barrier, 0, NULL);
}

/* The mapper's hook copy(). */
static inline int interop_vulkan_copy_(void *context, void *import, uint64_t offset, void *bytes,
                                       uint32_t length, bool is_write, uint32_t timeout_ms,
                                       struct interop_error *error)
{
    struct interop_vulkan *self = (struct interop_vulkan *)context;
    VkBuffer theirs = ((const struct interop_vulkan_buffer *)import)->buffer;
    VkBuffer ours = self->staging.buffer;
    const VkBufferCopy region = {is_write ? 0 : offset, is_write ? offset : 0, length};
    INTEROP_VULKAN_INFO(VkCommandBufferBeginInfo, begin, COMMAND_BUFFER_BEGIN_INFO);
    INTEROP_VULKAN_INFO(VkSubmitInfo, submit, SUBMIT_INFO);
    submit.commandBufferCount = 1;
    submit.pCommandBuffers = &self->commands;
    VkResult result = self->is_stuck ? VK_TIMEOUT : vkBeginCommandBuffer(self->commands, &begin);
    if (result != VK_SUCCESS)
        return interop_vulkan_check_(result, "cannot record a command", error);
    memcpy(self->staged, bytes, length);
    interop_vulkan_pass_(self->commands, theirs, offset, length, VK_QUEUE_FAMILY_EXTERNAL,
                         self->queue_family);
    vkCmdCopyBuffer(self->commands, is_write ? ours : theirs, is_write ? theirs : ours, 1, &region);
    interop_vulkan_pass_(self->commands, theirs, offset, length, self->queue_family,
                         VK_QUEUE_FAMILY_EXTERNAL);
    result = vkEndCommandBuffer(self->commands);
    if (result == VK_SUCCESS)
        result = vkQueueSubmit(self->queue, 1, &submit, self->fence);
    if (result == VK_SUCCESS)
        result = vkWaitForFences(self->device, 1, &self->fence, 1, timeout_ms * UINT64_C(1000000));
    self->is_stuck = result == VK_TIMEOUT;
    if (result == VK_SUCCESS)
        result = vkResetFences(self->device, 1, &self->fence);
    memcpy(bytes, self->staged, length);
    return interop_vulkan_check_(result, "cannot copy", error);
}

/* The mapper's hook wait(). */
static inline int interop_vulkan_wait_(void *context, uint64_t value, uint32_t timeout_ms,
                                       struct interop_error *error)
{
    const struct interop_vulkan *self = (const struct interop_vulkan *)context;
    INTEROP_VULKAN_INFO(VkSemaphoreWaitInfo, info, SEMAPHORE_WAIT_INFO);
    info.semaphoreCount = 1;
    info.pSemaphores = &self->done;
    info.pValues = &value;
    const VkResult result = vkWaitSemaphores(self->device, &info, timeout_ms * UINT64_C(1000000));
    return interop_vulkan_check_(result, "cannot wait for its work", error);
}

/* Leaves `fd` alone where the driver cannot share a timeline. */
static inline VkResult interop_vulkan_timeline_(const struct interop_vulkan *self,
                                                VkSemaphore *semaphore, int *fd)
{
    PFN_vkGetSemaphoreFdKHR get_fd = INTEROP_VULKAN_FUNCTION(self, vkGetSemaphoreFdKHR);
    INTEROP_VULKAN_INFO(VkSemaphoreTypeCreateInfo, type, SEMAPHORE_TYPE_CREATE_INFO);
    INTEROP_VULKAN_INFO(VkPhysicalDeviceExternalSemaphoreInfo, question,
                        PHYSICAL_DEVICE_EXTERNAL_SEMAPHORE_INFO);
    INTEROP_VULKAN_INFO(VkExternalSemaphoreProperties, answer, EXTERNAL_SEMAPHORE_PROPERTIES);
    INTEROP_VULKAN_INFO(VkExportSemaphoreCreateInfo, sharing, EXPORT_SEMAPHORE_CREATE_INFO);
    INTEROP_VULKAN_INFO(VkSemaphoreCreateInfo, info, SEMAPHORE_CREATE_INFO);
    INTEROP_VULKAN_INFO(VkSemaphoreGetFdInfoKHR, which, SEMAPHORE_GET_FD_INFO_KHR);
    type.semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE;
    info.pNext = question.pNext = &type;
    question.handleType = which.handleType = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;
    sharing.handleTypes = which.handleType;
    if (get_fd)
        vkGetPhysicalDeviceExternalSemaphoreProperties(self->physical, &question, &answer);
    if (answer.externalSemaphoreFeatures & VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT)
        type.pNext = &sharing;
    const VkResult result = vkCreateSemaphore(self->device, &info, NULL, semaphore);
    which.semaphore = *semaphore;
    return result == VK_SUCCESS && get_fd && type.pNext ? get_fd(self->device, &which, fd) : result;
}

/* The types of memory that the CPU caches, and so reads fast; or all, if there is none. */
static inline uint32_t interop_vulkan_readable_types_(const struct interop_vulkan *self)
{
    const VkMemoryPropertyFlags wanted =
        INTEROP_VULKAN_COHERENT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
    VkPhysicalDeviceMemoryProperties all;
    uint32_t types = 0;
    vkGetPhysicalDeviceMemoryProperties(self->physical, &all);
    for (uint32_t i = 0; i < all.memoryTypeCount; i++)
        if ((all.memoryTypes[i].propertyFlags & wanted) == wanted)
            types |= 1U << i;
    return types ? types : UINT32_MAX;
}

/* Makes what the proof needs. */
static inline VkResult interop_vulkan_equip_(struct interop_vulkan *self)
{
    INTEROP_VULKAN_INFO(VkCommandPoolCreateInfo, pool, COMMAND_POOL_CREATE_INFO);
    INTEROP_VULKAN_INFO(VkCommandBufferAllocateInfo, commands, COMMAND_BUFFER_ALLOCATE_INFO);
    INTEROP_VULKAN_INFO(VkFenceCreateInfo, fence, FENCE_CREATE_INFO);
    pool.flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT;
    pool.queueFamilyIndex = self->queue_family;
    VkResult result = vkCreateCommandPool(self->device, &pool, NULL, &self->pool);
    commands.commandPool = self->pool;
    commands.commandBufferCount = 1;
    if (result == VK_SUCCESS)
        result = vkAllocateCommandBuffers(self->device, &commands, &self->commands);
    if (result == VK_SUCCESS)
        result = vkCreateFence(self->device, &fence, NULL, &self->fence);
    if (result == VK_SUCCESS)
        result = interop_vulkan_make_(self, INTEROP_MAPPER_COPY_SIZE, 0, NULL,
                                      interop_vulkan_readable_types_(self), INTEROP_VULKAN_COHERENT,
                                      &self->staging);
    if (result == VK_SUCCESS)
        result =
            vkMapMemory(self->device, self->staging.memory, 0, VK_WHOLE_SIZE, 0, &self->staged);
    return result;
}

/* ---- For the application ---- */

/** Lists the device extensions to enable, of those that the GPU has, and returns how many. */
static inline uint32_t interop_vulkan_extensions(VkPhysicalDevice physical,
                                                 const char *names[INTEROP_VULKAN_MAX_EXTENSIONS])
{
    static const char *const wanted[INTEROP_VULKAN_MAX_EXTENSIONS] = {
        VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME,
        VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME};
    uint32_t count = 0;
    uint32_t found = 0;
    vkEnumerateDeviceExtensionProperties(physical, NULL, &count, NULL);
    VkExtensionProperties *all = (VkExtensionProperties *)calloc(count + 1, sizeof *all);
    if (!all || vkEnumerateDeviceExtensionProperties(physical, NULL, &count, all) < 0)
        count = 0;
    for (uint32_t i = 0; i < count; i++)
        for (int k = 0; k < INTEROP_VULKAN_MAX_EXTENSIONS; k++)
            if (found < INTEROP_VULKAN_MAX_EXTENSIONS && !strcmp(all[i].extensionName, wanted[k]))
                names[found++] = wanted[k];
    free(all);
    return found;
}

/** Needs interop_vulkan_finish(), whatever it returns. */
static inline int interop_vulkan_init(struct interop_vulkan *self, struct interop_runtime *runtime,
                                      struct interop_error *error)
{
    const VkPhysicalDeviceIDProperties ids = interop_vulkan_ids_(self);
    struct interop_mapper_device device;
    memset(&device, 0, sizeof device);
    memcpy(device.uuid, ids.deviceUUID, sizeof device.uuid);
    device.struct_size = sizeof device;
    device.ready_fd = device.done_fd = -1;
    device.context = self;
    device.import = interop_vulkan_import_;
    device.release = interop_vulkan_release_;
    device.copy = interop_vulkan_copy_;
    device.wait = interop_vulkan_wait_;
    VkResult result = interop_vulkan_equip_(self);
    if (result == VK_SUCCESS)
        result = interop_vulkan_timeline_(self, &self->ready, &device.ready_fd);
    if (result == VK_SUCCESS)
        result = interop_vulkan_timeline_(self, &self->done, &device.done_fd);
    int status = interop_vulkan_check_(result, "cannot make a semaphore or a buffer", error);
    if (status == 0)
        status = interop_mapper_create_for_device(runtime, &device, &self->mapper, error);
    if (device.ready_fd >= 0)
        close(device.ready_fd);
    if (device.done_fd >= 0)
        close(device.done_fd);
    return status;
}

/** Waits for the work on frames, and frees all that was made. Call it before vkDestroyDevice(). */
static inline void interop_vulkan_finish(struct interop_vulkan *self)
{
    interop_mapper_destroy(self->mapper);
    self->mapper = NULL;
    if (self->is_stuck || !self->pool ||
        (self->done && interop_vulkan_wait_(self, self->done_value, 1000, NULL) == -ETIMEDOUT))
        return;
    vkDestroySemaphore(self->device, self->ready, NULL);
    vkDestroySemaphore(self->device, self->done, NULL);
    vkDestroyBuffer(self->device, self->staging.buffer, NULL);
    vkFreeMemory(self->device, self->staging.memory, NULL);
    vkDestroyFence(self->device, self->fence, NULL);
    vkDestroyCommandPool(self->device, self->pool, NULL);
    self->pool = VK_NULL_HANDLE;
}

/** As interop_mapper_begin(). The frames of one pool all have the same buffer. */
static inline int interop_vulkan_begin(struct interop_vulkan *self,
                                       const struct interop_frame *frame, uint32_t flags,
                                       struct interop_vulkan_frame *mapped,
                                       struct interop_error *error)
{
    memset(mapped, 0, sizeof *mapped);
    const int status = interop_mapper_begin(self->mapper, frame, flags, &mapped->use, error);
    if (status != 0)
        return status;
    mapped->buffer = ((const struct interop_vulkan_buffer *)mapped->use.import)->buffer;
    mapped->offset = mapped->use.offset;
    mapped->size = frame->video.size;
    mapped->plane_count = frame->video.plane_count;
    for (uint32_t i = 0; i < mapped->plane_count; i++) {
        mapped->planes[i] = frame->video.planes[i];
        mapped->planes[i].offset += mapped->offset;
    }
    return 0;
}

/** Records the barrier that comes before the first command on the frame. */
static inline void interop_vulkan_cmd_acquire(const struct interop_vulkan *self,
                                              VkCommandBuffer commands,
                                              const struct interop_vulkan_frame *frame)
{
    interop_vulkan_pass_(commands, frame->buffer, frame->offset, frame->size,
                         VK_QUEUE_FAMILY_EXTERNAL, self->queue_family);
}

/** Records the barrier that comes after the last. */
static inline void interop_vulkan_cmd_release(const struct interop_vulkan *self,
                                              VkCommandBuffer commands,
                                              const struct interop_vulkan_frame *frame)
{
    interop_vulkan_pass_(commands, frame->buffer, frame->offset, frame->size, self->queue_family,
                         VK_QUEUE_FAMILY_EXTERNAL);
}

/** As interop_mapper_end(): after a submit that signals `done` to ++done_value, or with 0. */
static inline int interop_vulkan_end(struct interop_vulkan *self,
                                     struct interop_vulkan_frame *frame, uint64_t done,
                                     struct interop_error *error)
{
    return interop_mapper_end(self->mapper, &frame->use, done, error);
}

/** Submits commands between the two semaphores, and ends the frames even if that fails. */
static inline int interop_vulkan_submit(struct interop_vulkan *self, VkCommandBuffer commands,
                                        struct interop_vulkan_frame *frames, uint32_t frame_count,
                                        VkFence fence, struct interop_error *error)
{
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const uint64_t done = self->done_value + 1;
    uint64_t ready = 0;
    for (uint32_t i = 0; i < frame_count; i++)
        ready = frames[i].use.ready > ready ? frames[i].use.ready : ready;
    INTEROP_VULKAN_INFO(VkTimelineSemaphoreSubmitInfo, values, TIMELINE_SEMAPHORE_SUBMIT_INFO);
    INTEROP_VULKAN_INFO(VkSubmitInfo, submit, SUBMIT_INFO);
    submit.pNext = &values;
    submit.waitSemaphoreCount = values.waitSemaphoreValueCount = ready ? 1 : 0;
    submit.pWaitSemaphores = &self->ready;
    submit.pWaitDstStageMask = &stage;
    values.pWaitSemaphoreValues = &ready;
    submit.commandBufferCount = 1;
    submit.pCommandBuffers = &commands;
    submit.signalSemaphoreCount = values.signalSemaphoreValueCount = 1;
    submit.pSignalSemaphores = &self->done;
    values.pSignalSemaphoreValues = &done;
    const VkResult result = vkQueueSubmit(self->queue, 1, &submit, fence);
    int status = interop_vulkan_check_(result, "cannot submit", error);
    if (result == VK_SUCCESS)
        self->done_value = done;
    for (uint32_t i = 0; i < frame_count; i++) {
        const int ended = interop_vulkan_end(self, &frames[i], result == VK_SUCCESS ? done : 0,
                                             status ? NULL : error);
        status = status ? status : ended;
    }
    return status;
}

#endif
