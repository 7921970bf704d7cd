//! Whether a GPU's clocks are steady. Vulkan does not tell, but Linux's kernel drivers do.

use std::{fs, path::PathBuf};

use ash::vk;
use gpa_core::Clocks;

/// A device's folder in sysfs.
#[derive(Clone)]
pub(crate) struct PciDevice(PathBuf);

impl PciDevice {
    pub(crate) fn at(bus: &vk::PhysicalDevicePCIBusInfoPropertiesEXT<'_>) -> Self {
        let (domain, device, function) = (bus.pci_domain, bus.pci_device, bus.pci_function);
        let address = format!("{domain:04x}:{:02x}:{device:02x}.{function:x}", bus.pci_bus);
        Self(PathBuf::from("/sys/bus/pci/devices").join(address))
    }

    pub(crate) fn clocks(&self) -> Clocks {
        match self.amdgpu().or_else(|| self.xe()).or_else(|| self.i915()) {
            Some(true) => Clocks::Stable,
            Some(false) => Clocks::Variable,
            None => Clocks::Unknown,
        }
    }

    fn amdgpu(&self) -> Option<bool> {
        match fs::read_to_string(self.0.join("power_dpm_force_performance_level")).ok()?.trim() {
            "auto" => Some(false),
            level => level.starts_with("profile_").then_some(true),
        }
    }

    fn xe(&self) -> Option<bool> {
        let folder = self.0.join("tile0/gt0/freq0");
        same(folder.join("min_freq"), folder.join("max_freq"))
    }

    fn i915(&self) -> Option<bool> {
        let mut nodes = fs::read_dir(self.0.join("drm")).ok()?.flatten().map(|node| node.path());
        nodes.find_map(|node| same(node.join("gt_min_freq_mhz"), node.join("gt_max_freq_mhz")))
    }
}

fn same(lowest: PathBuf, highest: PathBuf) -> Option<bool> {
    Some(fs::read(lowest).ok()? == fs::read(highest).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_drivers_files_are_understood() {
        let level = "power_dpm_force_performance_level";
        let (xe_min, xe_max) = ("tile0/gt0/freq0/min_freq", "tile0/gt0/freq0/max_freq");
        let (min, max) = ("drm/card1/gt_min_freq_mhz", "drm/card1/gt_max_freq_mhz");
        for (files, expected) in [
            (&[(level, "profile_standard\n")][..], Clocks::Stable),
            (&[(level, "auto\n")], Clocks::Variable),
            (&[(level, "manual\n")], Clocks::Unknown),
            (&[(xe_min, "900\n"), (xe_max, "900\n")], Clocks::Stable),
            (&[(min, "300\n"), (max, "1300\n")], Clocks::Variable),
            (&[], Clocks::Unknown),
        ] {
            let folder = tempfile::tempdir().unwrap();
            for (name, contents) in files {
                let path = folder.path().join(name);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, contents).unwrap();
            }
            assert_eq!(PciDevice(folder.path().into()).clocks(), expected, "{files:?}");
        }
    }
}
