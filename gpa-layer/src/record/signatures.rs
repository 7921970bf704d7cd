//! The type of every command, with those that ash lacks: promoted names, and later extensions.
#![expect(non_camel_case_types, reason = "they are Vulkan's names")]

pub(super) use ash::vk::{
    PFN_vkCmdBlitImage2 as PFN_vkCmdBlitImage2KHR, PFN_vkCmdCopyBuffer2 as PFN_vkCmdCopyBuffer2KHR,
    PFN_vkCmdCopyBufferToImage2 as PFN_vkCmdCopyBufferToImage2KHR,
    PFN_vkCmdCopyImage2 as PFN_vkCmdCopyImage2KHR,
    PFN_vkCmdCopyImageToBuffer2 as PFN_vkCmdCopyImageToBuffer2KHR,
    PFN_vkCmdDispatchBase as PFN_vkCmdDispatchBaseKHR,
    PFN_vkCmdDrawIndexedIndirectCount as PFN_vkCmdDrawIndexedIndirectCountAMD,
    PFN_vkCmdDrawIndexedIndirectCount as PFN_vkCmdDrawIndexedIndirectCountKHR,
    PFN_vkCmdDrawIndirectCount as PFN_vkCmdDrawIndirectCountAMD,
    PFN_vkCmdDrawIndirectCount as PFN_vkCmdDrawIndirectCountKHR,
    PFN_vkCmdResolveImage2 as PFN_vkCmdResolveImage2KHR, *,
};

/// The first fields of `VkGeneratedCommandsInfoEXT`.
#[repr(C)]
pub(super) struct GeneratedCommandsInfoEXT {
    header: BaseInStructure<'static>,
    pub(super) shader_stages: ShaderStageFlags,
}

pub(super) type PFN_vkCmdExecuteGeneratedCommandsEXT =
    unsafe extern "system" fn(CommandBuffer, Bool32, *const GeneratedCommandsInfoEXT);
