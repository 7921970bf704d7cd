// Opens two windows. For each digit of its argument, it fills 4 or 8 bytes of a buffer and presents
// that window. With a second argument it also shows the buffer, which scrolls by a row each time.
#define VK_USE_PLATFORM_XCB_KHR
#include <assert.h>
#include <vulkan/vulkan.h>

#define OK(call) assert((call) >= 0)
#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name

enum { SIDE = 32, ROW = 4 * SIDE, PICTURE = SIDE * ROW };

static VkInstance instance;
static VkPhysicalDevice gpu;
static VkDevice device;
static int scrolls;

static void open_device(void) {
    const char *surfaces[] = {"VK_KHR_surface", "VK_KHR_xcb_surface"}, *swapchains = "VK_KHR_swapchain";
    VkInstanceCreateInfo instance_info = {TYPE(INSTANCE_CREATE_INFO), .enabledExtensionCount = 2,
                                          .ppEnabledExtensionNames = surfaces};
    OK(vkCreateInstance(&instance_info, NULL, &instance));
    OK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu));
    VkDeviceQueueCreateInfo queue = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {TYPE(DEVICE_CREATE_INFO), .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = 1, .ppEnabledExtensionNames = &swapchains};
    OK(vkCreateDevice(gpu, &info, NULL, &device));
}

static VkSwapchainKHR open_window(xcb_connection_t *server, uint32_t size) {
    xcb_window_t window = xcb_generate_id(server);
    xcb_window_t root = xcb_setup_roots_iterator(xcb_get_setup(server)).data->root;
    xcb_create_window(server, 0, window, root, 0, 0, size, size, 0, 0, 0, 0, NULL);
    VkXcbSurfaceCreateInfoKHR surface = {TYPE(XCB_SURFACE_CREATE_INFO_KHR), .connection = server, .window = window};
    VkSwapchainCreateInfoKHR info = {
        TYPE(SWAPCHAIN_CREATE_INFO_KHR), .minImageCount = 3, .imageFormat = VK_FORMAT_B8G8R8A8_UNORM,
        .imageExtent = {size, size}, .imageArrayLayers = 1, .imageUsage = VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        .preTransform = VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR, .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
        .presentMode = VK_PRESENT_MODE_FIFO_KHR};
    OK(vkCreateXcbSurfaceKHR(instance, &surface, NULL, &info.surface));
    VkSwapchainKHR swapchain;
    OK(vkCreateSwapchainKHR(device, &info, NULL, &swapchain));
    return swapchain;
}

static VkBuffer make_buffer(void) {
    VkBufferCreateInfo info = {TYPE(BUFFER_CREATE_INFO), .size = 2 * PICTURE,
                               .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    OK(vkCreateBuffer(device, &info, NULL, &buffer));
    VkMemoryAllocateInfo allocation = {TYPE(MEMORY_ALLOCATE_INFO), .allocationSize = 4 * PICTURE};
    VkDeviceMemory memory;
    OK(vkAllocateMemory(device, &allocation, NULL, &memory));
    OK(vkBindBufferMemory(device, buffer, memory, 0));
    return buffer;
}

static void barrier(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to) {
    VkAccessFlags written = VK_ACCESS_MEMORY_WRITE_BIT, used = written | VK_ACCESS_MEMORY_READ_BIT;
    VkMemoryBarrier memory = {TYPE(MEMORY_BARRIER), .srcAccessMask = written, .dstAccessMask = used};
    VkImageMemoryBarrier change = {TYPE(IMAGE_MEMORY_BARRIER), .srcAccessMask = written, .dstAccessMask = used,
                                   .oldLayout = from, .newLayout = to, .image = image,
                                   .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    vkCmdPipelineBarrier(commands, all, all, 0, 1, &memory, 0, NULL, image ? 1 : 0, &change);
}

// Moves the picture in the buffer's first half down by a row, by way of the second, and shows it.
static void scroll(VkCommandBuffer commands, VkBuffer buffer, VkImage image) {
    static uint32_t frame;
    barrier(commands, image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
    if (frame++ == 0) vkCmdFillBuffer(commands, buffer, 0, PICTURE, 0xffffffff);
    barrier(commands, VK_NULL_HANDLE, 0, 0);
    vkCmdCopyBuffer(commands, buffer, buffer, 1, &(VkBufferCopy){0, PICTURE, PICTURE - ROW});
    barrier(commands, VK_NULL_HANDLE, 0, 0);
    vkCmdCopyBuffer(commands, buffer, buffer, 1, &(VkBufferCopy){PICTURE, ROW, PICTURE - ROW});
    vkCmdFillBuffer(commands, buffer, 0, ROW, 0xff000000 + 40 * frame);
    barrier(commands, VK_NULL_HANDLE, 0, 0);
    VkBufferImageCopy all = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {SIDE, SIDE, 1}};
    vkCmdCopyBufferToImage(commands, buffer, image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &all);
}

static void fill_and_present(VkCommandPool pool, VkBuffer buffer, uint32_t size, VkSwapchainKHR swapchain) {
    VkImage images[16];
    uint32_t count, index;
    VkFence acquired;
    OK(vkGetSwapchainImagesKHR(device, swapchain, &count, NULL));
    OK(vkGetSwapchainImagesKHR(device, swapchain, &count, images));
    OK(vkCreateFence(device, &(VkFenceCreateInfo){TYPE(FENCE_CREATE_INFO)}, NULL, &acquired));
    OK(vkAcquireNextImageKHR(device, swapchain, UINT64_MAX, VK_NULL_HANDLE, acquired, &index));
    OK(vkWaitForFences(device, 1, &acquired, VK_TRUE, UINT64_MAX));

    VkCommandBufferAllocateInfo info = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO), .commandPool = pool, .commandBufferCount = 1};
    VkCommandBuffer commands;
    OK(vkAllocateCommandBuffers(device, &info, &commands));
    OK(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){TYPE(COMMAND_BUFFER_BEGIN_INFO)}));
    vkCmdFillBuffer(commands, buffer, 0, size, 0);
    if (scrolls) scroll(commands, buffer, images[index]);
    VkImageLayout layout = scrolls ? VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL : VK_IMAGE_LAYOUT_UNDEFINED;
    barrier(commands, images[index], layout, VK_IMAGE_LAYOUT_PRESENT_SRC_KHR);
    OK(vkEndCommandBuffer(commands));

    VkQueue queue;
    vkGetDeviceQueue(device, 0, 0, &queue);
    VkSubmitInfo batch = {TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &commands};
    OK(vkQueueSubmit(queue, 1, &batch, VK_NULL_HANDLE));
    OK(vkQueueWaitIdle(queue));
    VkPresentInfoKHR present = {TYPE(PRESENT_INFO_KHR), .swapchainCount = 1, .pSwapchains = &swapchain, .pImageIndices = &index};
    OK(vkQueuePresentKHR(queue, &present));
}

int main(int argc, char **argv) {
    assert(argc == 2 || argc == 3);
    scrolls = argc == 3;
    open_device();
    xcb_connection_t *server = xcb_connect(NULL, NULL);
    VkSwapchainKHR windows[2];
    for (int window = 0; window < 2; window++) windows[window] = open_window(server, SIDE << window);
    VkCommandPool pool;
    OK(vkCreateCommandPool(device, &(VkCommandPoolCreateInfo){TYPE(COMMAND_POOL_CREATE_INFO)}, NULL, &pool));
    VkBuffer buffer = make_buffer();
    for (const char *digit = argv[1]; *digit; digit++)
        fill_and_present(pool, buffer, 4 << (*digit - '0'), windows[*digit - '0']);
}
