//! Extensions that only some tests need.

use std::ffi::CStr;

use ash::vk;

use crate::Instance;

/// A device extension, with every feature of it that the device has.
#[derive(Clone, Copy)]
pub struct Extension {
    /// Its name.
    pub name: &'static CStr,
    /// The type of its features' structure.
    pub features: Option<vk::StructureType>,
}

/// Any structure of features, whether or not ash knows it.
#[repr(C)]
pub(crate) struct AnyFeatures {
    header: vk::BaseOutStructure<'static>,
    switches: [vk::Bool32; 16],
}

unsafe impl vk::ExtendsDeviceCreateInfo for AnyFeatures {}
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for AnyFeatures {}

impl Extension {
    pub(crate) fn supported_features(&self, instance: &Instance) -> Option<AnyFeatures> {
        let header = vk::BaseOutStructure { s_type: self.features?, ..Default::default() };
        let mut features = AnyFeatures { header, switches: Default::default() };
        let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut features);
        unsafe { instance.handle.get_physical_device_features2(instance.gpu, &mut all) };
        Some(features)
    }
}
