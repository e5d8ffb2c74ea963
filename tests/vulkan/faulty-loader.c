/* SPDX-License-Identifier: MIT */
/* Stands in for libvulkan.so.1. It passes calls on to $REAL_LOADER, but has the fault $FAULT. */
#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vulkan_core.h>

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name);
void vkWaitSemaphores(void);

static PFN_vkGetPhysicalDeviceProperties2 real_properties;
static PFN_vkGetPhysicalDeviceProperties real_first_properties;
static PFN_vkWaitForFences real_wait;
static PFN_vkCmdCopyBuffer real_copy;

static VkResult lose_device(void)
{
    return VK_ERROR_DEVICE_LOST;
}

/* The work ends first: a software driver would crash on host memory that its owner has freed. */
static VkResult time_out(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all,
                         uint64_t timeout)
{
    real_wait(device, count, fences, all, timeout);
    return VK_TIMEOUT;
}

static void do_nothing(void)
{
}

/* From when the file $DROP_AFTER exists. */
static void copy_until_told(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
                            const VkBufferCopy *regions)
{
    const char *file = getenv("DROP_AFTER");
    if (!file || access(file, F_OK) != 0)
        real_copy(commands, from, to, count, regions);
}

static VkResult list_nothing(VkPhysicalDevice physical, const char *layer, uint32_t *count,
                             VkExtensionProperties *properties)
{
    (void)physical;
    (void)layer;
    (void)properties;
    *count = 0;
    return VK_SUCCESS;
}

static void change_driver(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *properties)
{
    real_properties(physical, properties);
    for (VkBaseOutStructure *it = properties->pNext; it; it = it->pNext)
        if (it->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES)
            ((VkPhysicalDeviceIDProperties *)it)->driverUUID[0] ^= 1;
}

static void be_hardware(VkPhysicalDevice physical, VkPhysicalDeviceProperties *properties)
{
    real_first_properties(physical, properties);
    properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
}

static void be_nvidias(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *properties)
{
    real_properties(physical, properties);
    for (VkBaseOutStructure *it = properties->pNext; it; it = it->pNext)
        if (it->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES)
            ((VkPhysicalDeviceDriverProperties *)it)->driverID = VK_DRIVER_ID_NVIDIA_PROPRIETARY;
}

/* The plugin takes this symbol for the mark of a loader that is recent enough. */
void vkWaitSemaphores(void)
{
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name)
{
    static const struct {
        const char *fault;
        const char *name;
        PFN_vkVoidFunction function;
    } faults[] = {
        {"lost", "vkQueueSubmit", (PFN_vkVoidFunction)lose_device},
        {"hang", "vkWaitForFences", (PFN_vkVoidFunction)time_out},
        {"drop", "vkCmdCopyBuffer", do_nothing},
        {"late-drop", "vkCmdCopyBuffer", (PFN_vkVoidFunction)copy_until_told},
        {"no-shaders", "vkCmdDispatch", do_nothing},
        {"no-extensions", "vkEnumerateDeviceExtensionProperties", (PFN_vkVoidFunction)list_nothing},
        {"other-driver", "vkGetPhysicalDeviceProperties2", (PFN_vkVoidFunction)change_driver},
        {"hardware", "vkGetPhysicalDeviceProperties", (PFN_vkVoidFunction)be_hardware},
        {"nvidia", "vkGetPhysicalDeviceProperties", (PFN_vkVoidFunction)be_hardware},
        {"nvidia", "vkGetPhysicalDeviceProperties2", (PFN_vkVoidFunction)be_nvidias},
    };
    const char *fault = getenv("FAULT");
    const PFN_vkGetInstanceProcAddr real = (PFN_vkGetInstanceProcAddr)dlsym(
        dlopen(getenv("REAL_LOADER"), RTLD_NOW | RTLD_LOCAL), "vkGetInstanceProcAddr");
    if (strcmp(name, "vkGetPhysicalDeviceProperties2") == 0)
        real_properties = (PFN_vkGetPhysicalDeviceProperties2)real(instance, name);
    if (strcmp(name, "vkGetPhysicalDeviceProperties") == 0)
        real_first_properties = (PFN_vkGetPhysicalDeviceProperties)real(instance, name);
    if (strcmp(name, "vkCmdCopyBuffer") == 0)
        real_copy = (PFN_vkCmdCopyBuffer)real(instance, name);
    if (strcmp(name, "vkWaitForFences") == 0)
        real_wait = (PFN_vkWaitForFences)real(instance, name);
    for (size_t i = 0; fault && i < sizeof faults / sizeof *faults; i++)
        if (strcmp(faults[i].fault, fault) == 0 && strcmp(faults[i].name, name) == 0)
            return faults[i].function;
    return real(instance, name);
}
