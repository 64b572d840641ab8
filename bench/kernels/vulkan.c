// Runs the twins on the first Vulkan device, a discrete card if there is one. It reads <kernel>.spv from the working
// directory. Launches gather in one command buffer, with a barrier before each, until `finish`.
#include <vulkan/vulkan.h>

#include "twins.h"

#define CHECK(call) check(call, #call)

enum { MAX_BUFFERS = 3, MAX_LAUNCHES = 64, STAGING_BYTES = ELEMENTS * 4 };

typedef struct { VkBuffer buffer; VkDeviceMemory memory; } Block;

static VkPhysicalDevice adapter;
static VkDevice device;
static VkQueue queue;
static VkCommandBuffer commands;
static VkFence fence;
static VkDescriptorPool descriptors;
static VkDescriptorSetLayout set_layout;
static VkPipelineLayout layout;
static Block *staging;
static void *mapping;
static int is_recording;
static struct { const char *name; VkPipeline pipeline; } kernels[16];

static void check(VkResult status, const char *call) {
    if (status >= VK_SUCCESS) return;
    fprintf(stderr, "Vulkan error %d from %s\n", status, call);
    exit(1);
}

static Block *allocate(size_t bytes, VkMemoryPropertyFlags needed) {
    Block *block = malloc(sizeof *block);
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    CHECK(vkCreateBuffer(device, &info, NULL, &block->buffer));
    VkMemoryRequirements requirements;
    VkPhysicalDeviceMemoryProperties memory;
    vkGetBufferMemoryRequirements(device, block->buffer, &requirements);
    vkGetPhysicalDeviceMemoryProperties(adapter, &memory);
    uint32_t type = 0;
    while (!(requirements.memoryTypeBits >> type & 1) || (memory.memoryTypes[type].propertyFlags & needed) != needed) type++;
    VkMemoryAllocateInfo amount = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, requirements.size, type};
    CHECK(vkAllocateMemory(device, &amount, NULL, &block->memory));
    CHECK(vkBindBufferMemory(device, block->buffer, block->memory, 0));
    return block;
}

static void create_device(uint32_t family) {
    float priority = 1;
    VkDeviceQueueCreateInfo queues = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, family, 1, &priority};
    VkPhysicalDeviceVulkan12Features bytes = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .storageBuffer8BitAccess = VK_TRUE};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &bytes, 0, 1, &queues};
    CHECK(vkCreateDevice(adapter, &info, NULL, &device));
    vkGetDeviceQueue(device, family, 0, &queue);
}

static void create_layouts(void) {
    VkDescriptorSetLayoutBinding bindings[MAX_BUFFERS];
    for (uint32_t i = 0; i < MAX_BUFFERS; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayoutCreateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, NULL, 0, MAX_BUFFERS, bindings};
    CHECK(vkCreateDescriptorSetLayout(device, &set, NULL, &set_layout));
    VkPushConstantRange numbers = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof (Launch){0}.numbers};
    VkPipelineLayoutCreateInfo whole = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &set_layout, 1, &numbers};
    CHECK(vkCreatePipelineLayout(device, &whole, NULL, &layout));
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, MAX_LAUNCHES * MAX_BUFFERS};
    VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, NULL, 0, MAX_LAUNCHES, 1, &size};
    CHECK(vkCreateDescriptorPool(device, &pool, NULL, &descriptors));
}

static const char *open_device(void) {
    static VkPhysicalDeviceProperties properties;
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    VkInstance instance;
    CHECK(vkCreateInstance(&(VkInstanceCreateInfo){VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, NULL, 0, &application}, NULL, &instance));
    VkPhysicalDevice adapters[8];
    uint32_t count = 8, family = 0;
    CHECK(vkEnumeratePhysicalDevices(instance, &count, adapters));
    adapter = adapters[0];
    while (count--) {
        vkGetPhysicalDeviceProperties(adapters[count], &properties);
        if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) adapter = adapters[count];
    }
    vkGetPhysicalDeviceProperties(adapter, &properties);
    VkQueueFamilyProperties families[16];
    vkGetPhysicalDeviceQueueFamilyProperties(adapter, &(uint32_t){16}, families);
    while (!(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)) family++;
    create_device(family);
    create_layouts();

    VkCommandPool pool;
    VkCommandPoolCreateInfo info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, NULL, VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family};
    CHECK(vkCreateCommandPool(device, &info, NULL, &pool));
    VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1};
    CHECK(vkAllocateCommandBuffers(device, &one, &commands));
    CHECK(vkCreateFence(device, &(VkFenceCreateInfo){VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, NULL, &fence));
    staging = allocate(STAGING_BYTES, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    CHECK(vkMapMemory(device, staging->memory, 0, VK_WHOLE_SIZE, 0, &mapping));
    return properties.deviceName;
}

static void barrier(void) {
    if (!is_recording) CHECK(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    is_recording = 1;
    VkMemoryBarrier all = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT, VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    VkPipelineStageFlags work = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    vkCmdPipelineBarrier(commands, work, work | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &all, 0, NULL, 0, NULL);
}

static void finish(void) {
    if (!is_recording) return;
    is_recording = 0;
    CHECK(vkEndCommandBuffer(commands));
    CHECK(vkQueueSubmit(queue, 1, &(VkSubmitInfo){VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands}, fence));
    CHECK(vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX));
    CHECK(vkResetFences(device, 1, &fence));
    CHECK(vkResetDescriptorPool(device, descriptors, 0));
}

static void transfer(Block *to, Block *from, size_t bytes) {
    barrier();
    vkCmdCopyBuffer(commands, from->buffer, to->buffer, 1, &(VkBufferCopy){0, 0, bytes});
    barrier();
    finish();
}

static Buffer upload(const void *from, size_t bytes) {
    Block *block = allocate(bytes, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    memcpy(mapping, from, bytes);
    transfer(block, staging, bytes);
    return block;
}

static void download(Buffer buffer, void *to, size_t bytes) {
    transfer(staging, buffer, bytes);
    memcpy(to, mapping, bytes);
}

static void release(Buffer buffer) {
    Block *block = buffer;
    vkDestroyBuffer(device, block->buffer, NULL);
    vkFreeMemory(device, block->memory, NULL);
    free(block);
}

static VkPipeline pipeline(const char *name) {
    int found = 0;
    while (kernels[found].name && strcmp(kernels[found].name, name)) found++;
    if (kernels[found].name) return kernels[found].pipeline;
    static uint32_t words[1 << 14];
    char path[64];
    snprintf(path, sizeof path, "%s.spv", name);
    FILE *file = fopen(path, "rb");
    check(file ? VK_SUCCESS : VK_ERROR_UNKNOWN, path);
    VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0, fread(words, 1, sizeof words, file), words};
    fclose(file);
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .layout = layout,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"}};
    CHECK(vkCreateShaderModule(device, &code, NULL, &info.stage.module));
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &kernels[found].pipeline));
    kernels[found].name = name;
    return kernels[found].pipeline;
}

static void launch(Launch launch) {
    VkDescriptorSet set;
    VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL, descriptors, 1, &set_layout};
    CHECK(vkAllocateDescriptorSets(device, &info, &set));
    VkDescriptorBufferInfo buffers[MAX_BUFFERS];
    for (int i = 0; i < launch.buffer_count; i++) buffers[i] = (VkDescriptorBufferInfo){((Block *)launch.buffers[i])->buffer, 0, VK_WHOLE_SIZE};
    VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = launch.buffer_count,
        .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .pBufferInfo = buffers};
    vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
    barrier();
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline(launch.kernel));
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
    vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof launch.numbers, launch.numbers);
    vkCmdDispatch(commands, launch.groups[0], launch.groups[1], 1);
}
