// A Vulkan driver that only creates compute pipelines. It goes by the hash, which the tests' databases put in
// specialization constant 1: 2 crashes it, 3 hangs it, 4 eats memory and 5 is refused. It prints what it creates.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vk_icd.h>

static void *new_dispatchable(void) {
    VK_LOADER_DATA *object = malloc(sizeof *object);
    set_loader_magic_value(object);
    return object;
}

static VkResult do_nothing(void) { return VK_SUCCESS; }

static VkResult create_instance(const void *info, const void *allocator, VkInstance *instance) {
    *instance = new_dispatchable();
    return VK_SUCCESS;
}

static VkResult instance_version(uint32_t *version) {
    *version = VK_API_VERSION_1_3;
    return VK_SUCCESS;
}

static VkResult instance_extensions(const char *layer, uint32_t *count, void *extensions) { return *count = 0; }

static VkResult device_extensions(VkPhysicalDevice device, const char *layer, uint32_t *count, void *extensions) {
    return *count = 0;
}

static VkResult physical_devices(VkInstance instance, uint32_t *count, VkPhysicalDevice *devices) {
    static VkPhysicalDevice only;
    if (!only) only = new_dispatchable();
    if (devices) *devices = only;
    *count = 1;
    return VK_SUCCESS;
}

static void properties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties) {
    *properties = (VkPhysicalDeviceProperties){.apiVersion = VK_API_VERSION_1_3};
}

static VkResult create_device(VkPhysicalDevice physical, const void *info, const void *allocator, VkDevice *device) {
    *device = new_dispatchable();
    return VK_SUCCESS;
}

static VkResult create_object(VkDevice device, const void *info, const void *allocator, uint64_t *object) {
    *object = 1;
    return VK_SUCCESS;
}

static VkResult create_pipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                 const VkComputePipelineCreateInfo *info, const void *allocator, VkPipeline *pipeline) {
    const VkSpecializationInfo *constants = info->stage.pSpecializationInfo;
    uint32_t hash;
    memcpy(&hash, (const char *)constants->pData + constants->pMapEntries->offset, sizeof hash);
    if (hash == 2) abort();
    while (hash == 3) pause();
    for (; hash == 4; usleep(1000)) memset(malloc(1 << 20), 1, 1 << 20);
    if (hash == 5) return VK_ERROR_FEATURE_NOT_PRESENT;
    dprintf(STDOUT_FILENO, "created %s %u\n", info->stage.pName, hash);
    return create_object(device, info, allocator, (uint64_t *)pipeline);
}

static PFN_vkVoidFunction find(void *owner, const char *name) {
    const struct { const char *name; void *function; } functions[] = {
        {"vkCreateInstance", create_instance},
        {"vkEnumerateInstanceVersion", instance_version},
        {"vkEnumerateInstanceExtensionProperties", instance_extensions},
        {"vkEnumerateDeviceExtensionProperties", device_extensions},
        {"vkEnumeratePhysicalDevices", physical_devices},
        {"vkGetPhysicalDeviceProperties", properties},
        {"vkGetDeviceProcAddr", find},
        {"vkCreateDevice", create_device},
        {"vkCreateComputePipelines", create_pipelines},
    };
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strcmp(name, functions[i].name) == 0) return functions[i].function;
    return strncmp(name, "vkCreate", 8) == 0 ? (void *)create_object : (void *)do_nothing;
}

PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name) {
    return strncmp(name, "vk_icd", 6) == 0 ? NULL : find(instance, name);
}
