//! The type of every hooked function, with those that ash lacks: promoted names, and later extensions.
#![expect(non_camel_case_types, reason = "they are Vulkan's names")]

pub(super) use ash::vk::{
    PFN_vkCmdBeginRenderPass2 as PFN_vkCmdBeginRenderPass2KHR,
    PFN_vkCmdBeginRendering as PFN_vkCmdBeginRenderingKHR,
    PFN_vkCmdBlitImage2 as PFN_vkCmdBlitImage2KHR, PFN_vkCmdCopyBuffer2 as PFN_vkCmdCopyBuffer2KHR,
    PFN_vkCmdCopyBufferToImage2 as PFN_vkCmdCopyBufferToImage2KHR,
    PFN_vkCmdCopyImage2 as PFN_vkCmdCopyImage2KHR,
    PFN_vkCmdCopyImageToBuffer2 as PFN_vkCmdCopyImageToBuffer2KHR,
    PFN_vkCmdDispatchBase as PFN_vkCmdDispatchBaseKHR,
    PFN_vkCmdDrawIndexedIndirectCount as PFN_vkCmdDrawIndexedIndirectCountAMD,
    PFN_vkCmdDrawIndexedIndirectCount as PFN_vkCmdDrawIndexedIndirectCountKHR,
    PFN_vkCmdDrawIndirectCount as PFN_vkCmdDrawIndirectCountAMD,
    PFN_vkCmdDrawIndirectCount as PFN_vkCmdDrawIndirectCountKHR,
    PFN_vkCmdEndRenderPass2 as PFN_vkCmdEndRenderPass2KHR,
    PFN_vkCmdEndRendering as PFN_vkCmdEndRenderingKHR,
    PFN_vkCmdNextSubpass2 as PFN_vkCmdNextSubpass2KHR,
    PFN_vkCmdResolveImage2 as PFN_vkCmdResolveImage2KHR,
    PFN_vkCreateRenderPass2 as PFN_vkCreateRenderPass2KHR,
    PFN_vkGetPhysicalDeviceFeatures2 as PFN_vkGetPhysicalDeviceFeatures2KHR,
    PFN_vkQueueSubmit2 as PFN_vkQueueSubmit2KHR, PFN_vkWaitSemaphores as PFN_vkWaitSemaphoresKHR,
    *,
};

pub(super) type PFN_vkCmdEndRendering2KHR =
    unsafe extern "system" fn(CommandBuffer, *const std::ffi::c_void);
pub(super) type PFN_vkCmdEndRendering2EXT = PFN_vkCmdEndRendering2KHR;

/// The first fields of `VkGeneratedCommandsInfoEXT`.
#[repr(C)]
pub(super) struct GeneratedCommandsInfoEXT {
    header: BaseInStructure<'static>,
    pub(super) shader_stages: ShaderStageFlags,
}

pub(super) type PFN_vkCmdExecuteGeneratedCommandsEXT =
    unsafe extern "system" fn(CommandBuffer, Bool32, *const GeneratedCommandsInfoEXT);
