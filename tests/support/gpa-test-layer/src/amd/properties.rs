//! What a Radeon's physical device reports.

use std::ffi::{CStr, c_void};

use ash::{amd, vk};

use super::Radeon;
use crate::chained;

pub(crate) const NAME: &CStr = c"VK_AMD_gpa_interface";
pub(crate) const FEATURES: vk::StructureType = vk::StructureType::from_raw(1_000_133_000);

/// A structure whose fields after the header are laid out as `T` is.
#[repr(C)]
pub(crate) struct Extending<T> {
    pub(crate) header: vk::BaseOutStructure<'static>,
    pub(crate) body: T,
}

#[repr(C)]
struct Properties {
    flags_and_trace_size: [u64; 2],
    shader_engines: u32,
    block_count: u32,
    blocks: *mut [u32; 7],
}

pub(crate) fn extensions(chip: Radeon) -> Vec<&'static CStr> {
    let cores = [amd::shader_core_properties::NAME, amd::shader_core_properties2::NAME];
    cores.into_iter().filter(|_| chip.compute_units().is_some()).chain([NAME]).collect()
}

/// `perfCounters` and `clockModes`, as a chain has them.
pub(crate) unsafe fn enabled_features(chain: *const c_void) -> [bool; 2] {
    let features = chained::<Extending<[u32; 4]>>(chain, FEATURES).next();
    features.map_or([false; 2], |features| [0, 3].map(|at| (*features).body[at] != 0))
}

pub(crate) unsafe fn fill_features(chain: *const c_void) {
    chained::<Extending<[u32; 4]>>(chain, FEATURES).for_each(|out| (*out).body = [1, 0, 0, 1]);
}

pub(crate) unsafe fn fill(chip: Radeon, chain: *const c_void) {
    let s_type = vk::StructureType::from_raw;
    for out in chained::<Extending<Properties>>(chain, s_type(1_000_133_001)) {
        let out = &mut (*out).body;
        out.shader_engines = 2;
        if out.blocks.is_null() {
            out.block_count = chip.blocks().len() as u32;
            continue;
        }
        for (at, &[block, instances, last, events]) in (0..out.block_count).zip(chip.blocks()) {
            *out.blocks.add(at as usize) = [block, 0, instances, last, events / 2, events, 0];
        }
    }
    chained::<Extending<u32>>(chain, s_type(1_000_133_005))
        .for_each(|out| (*out).body = chip.id().1);
    let s_type = vk::StructureType::PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD;
    for out in chained::<vk::PhysicalDeviceShaderCorePropertiesAMD<'_>>(chain, s_type) {
        (*out).simd_per_compute_unit = 2;
    }
    let s_type = vk::StructureType::PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD;
    for out in chained::<vk::PhysicalDeviceShaderCoreProperties2AMD<'_>>(chain, s_type) {
        (*out).active_compute_unit_count = chip.compute_units().unwrap();
    }
}
