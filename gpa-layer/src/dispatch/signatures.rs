//! The type of every hooked function, with the other names that ash lacks.

pub(super) use ash::vk::{
    PFN_vkBindBufferMemory2 as PFN_vkBindBufferMemory2KHR,
    PFN_vkBindImageMemory2 as PFN_vkBindImageMemory2KHR,
    PFN_vkCopyImageToImageEXT as PFN_vkCopyImageToImage,
    PFN_vkCopyMemoryToImageEXT as PFN_vkCopyMemoryToImage,
    PFN_vkCreateDescriptorUpdateTemplate as PFN_vkCreateDescriptorUpdateTemplateKHR,
    PFN_vkCreateRenderPass2 as PFN_vkCreateRenderPass2KHR,
    PFN_vkDestroyDescriptorUpdateTemplate as PFN_vkDestroyDescriptorUpdateTemplateKHR,
    PFN_vkGetBufferDeviceAddress as PFN_vkGetBufferDeviceAddressKHR,
    PFN_vkGetBufferDeviceAddress as PFN_vkGetBufferDeviceAddressEXT,
    PFN_vkGetDeviceBufferMemoryRequirements as PFN_vkGetDeviceBufferMemoryRequirementsKHR,
    PFN_vkGetDeviceImageMemoryRequirements as PFN_vkGetDeviceImageMemoryRequirementsKHR,
    PFN_vkGetPhysicalDeviceFeatures2 as PFN_vkGetPhysicalDeviceFeatures2KHR,
    PFN_vkMapMemory2KHR as PFN_vkMapMemory2, PFN_vkQueueSubmit2 as PFN_vkQueueSubmit2KHR,
    PFN_vkTransitionImageLayoutEXT as PFN_vkTransitionImageLayout,
    PFN_vkUnmapMemory2KHR as PFN_vkUnmapMemory2,
    PFN_vkUpdateDescriptorSetWithTemplate as PFN_vkUpdateDescriptorSetWithTemplateKHR,
    PFN_vkWaitSemaphores as PFN_vkWaitSemaphoresKHR, *,
};
