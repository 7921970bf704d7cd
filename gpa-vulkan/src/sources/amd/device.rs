//! Finding a Radeon's catalog, and asking the driver what the chip has of it.

use std::{env, path::PathBuf};

use ash::{amd, vk};
use etcetera::BaseStrategy;
use gpa_counters::{
    Catalog,
    amd::{BlockLimits, Device, DeviceCounters, Index, catalog_path},
};

use super::ffi::{GpaProperties, GpaProperties2, PerfBlock};
use crate::features::extension_lookup;

const FOLDER_VARIABLE: &str = "GPA_CATALOGS";
/// Stays in the structure if the driver is too old to fill it in.
const NO_REVISION: u32 = u32::MAX;

/// For the command: the folder of AMD's catalogs.
#[doc(hidden)]
pub fn amd_catalog_folder() -> Result<PathBuf, String> {
    let catalogs = match env::var_os(FOLDER_VARIABLE).filter(|folder| !folder.is_empty()) {
        Some(folder) => PathBuf::from(folder),
        None => etcetera::choose_base_strategy()
            .map(|folders| folders.data_dir().join("gpa").join("catalogs"))
            .map_err(|_| format!("the user has no home folder; set {FOLDER_VARIABLE}"))?,
    };
    Ok(catalogs.join("amd"))
}

/// A device's counters, or why it has none.
///
/// # Safety
/// `physical_device` belongs to `instance`, has Vulkan 1.1 and supports the extension.
pub(crate) unsafe fn counters(
    instance: &ash::Instance,
    physical_device: vk::PhysicalDevice,
) -> Result<DeviceCounters, String> {
    // SAFETY: the caller guarantees it.
    let (id, revision, device) = unsafe { describe(instance, physical_device) };
    let folder = amd_catalog_folder()?;
    let damaged = |error| format!("{error}; run `gpa catalog import-amd` again");
    let index = Index::load(&folder).map_err(|error| damaged(error.to_string()))?;
    let name = index.find(id, revision).ok_or_else(|| {
        format!(
            "{} has no catalog for device {id:04X}; clone the latest \
            https://github.com/GPUOpen-Tools/gpu_performance_api and run \
            `gpa catalog import-amd` on it",
            folder.display()
        )
    })?;
    let catalog = Catalog::load(catalog_path(&folder, name));
    let catalog = catalog.map_err(|error| damaged(format!("AMD's catalog {name}: {error}")))?;
    Ok(DeviceCounters::new(&catalog, &device))
}

/// Its PCI id, its revision, and its blocks and constants.
///
/// # Safety
/// As for [`counters`].
unsafe fn describe(
    instance: &ash::Instance,
    physical_device: vk::PhysicalDevice,
) -> (u32, Option<u32>, Device) {
    let mut gpa = GpaProperties::default();
    let mut revision = GpaProperties2 { revision_id: NO_REVISION, ..Default::default() };
    let mut cores = vk::PhysicalDeviceShaderCorePropertiesAMD::default();
    let mut active = vk::PhysicalDeviceShaderCoreProperties2AMD::default();
    let mut all =
        vk::PhysicalDeviceProperties2::default().push_next(&mut gpa).push_next(&mut revision);
    // SAFETY: the handles are valid, and only structures of supported extensions are chained.
    unsafe {
        let has = extension_lookup(instance, physical_device);
        if has(amd::shader_core_properties::NAME) {
            all = all.push_next(&mut cores);
        }
        if has(amd::shader_core_properties2::NAME) {
            all = all.push_next(&mut active);
        }
        instance.get_physical_device_properties2(physical_device, &mut all);
    }
    let (id, perf_block_count) = (all.properties.device_id, gpa.perf_block_count);

    let mut blocks = vec![PerfBlock::default(); perf_block_count as usize];
    let p_perf_blocks = blocks.as_mut_ptr().cast();
    let mut listing = GpaProperties { perf_block_count, p_perf_blocks, ..Default::default() };
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut listing);
    // SAFETY: as above, and the array has room for as many blocks as the structure says.
    unsafe { instance.get_physical_device_properties2(physical_device, &mut all) };
    let limits = |block: &PerfBlock| {
        let (instances, events) = (block.instance_count, block.max_global_shared_counters);
        (block.block_type, BlockLimits { instances, last_event: block.max_event_id.into(), events })
    };
    let blocks = blocks.iter().filter(|block| block.instance_count > 0).map(limits).collect();

    let (engines, units) = (gpa.shader_engine_count, active.active_compute_unit_count);
    let simds = units.saturating_mul(cores.simd_per_compute_unit);
    let constants = [
        ("NUM_SHADER_ENGINES", engines),
        ("NUM_SHADER_ARRAYS", engines.saturating_mul(cores.shader_arrays_per_engine_count)),
        ("NUM_CUS", units),
        ("NUM_SIMDS", simds),
        ("MAX_WAVES", simds.saturating_mul(cores.wavefronts_per_simd)),
    ];
    let reported = constants.into_iter().filter(|&(_, value)| value > 0);
    let constants = reported.map(|(name, value)| (name, value.into())).collect();
    let revision = Some(revision.revision_id).filter(|&revision| revision != NO_REVISION);
    (id, revision, Device { blocks, constants })
}
