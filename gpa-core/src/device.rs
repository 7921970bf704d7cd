//! What results say about the device that they came from.

use gpa_counters::words;

/// The class of a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares memory with the CPU.
    Integrated,
    /// A software driver.
    Cpu,
    /// Anything else.
    #[default]
    Other,
}

words!(DeviceKind {
    Discrete => "discrete",
    Integrated => "integrated",
    Cpu => "cpu",
    Other => "other",
});

/// Whether the GPU's clocks are held steady while it is measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clocks {
    /// The driver holds them steady.
    Stable,
    /// They follow load and temperature.
    Variable,
    /// The driver does not tell.
    #[default]
    Unknown,
}

words!(Clocks {
    Stable => "stable",
    Variable => "variable",
    Unknown => "unknown",
});

/// A device and its driver.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The API through which it is measured, such as `Vulkan`.
    pub api: String,
    /// The device's name.
    pub name: String,
    /// The driver's name and version.
    pub driver: String,
    /// The device's class.
    pub kind: DeviceKind,
    /// Whether it renders tile by tile, which interleaves the draws of a render pass.
    pub tile_based: bool,
    /// Whether its clocks are steady.
    pub clocks: Clocks,
}

impl DeviceInfo {
    /// A device of which only the names are known.
    pub fn new(api: impl Into<String>, name: impl Into<String>, driver: impl Into<String>) -> Self {
        Self { api: api.into(), name: name.into(), driver: driver.into(), ..Self::default() }
    }

    /// Why time per draw should not be trusted on this device, if it should not.
    pub fn timing_warning(&self) -> Option<&'static str> {
        if self.kind == DeviceKind::Cpu {
            Some(
                "this device is a CPU: times say little about a GPU, and time per draw is unreliable, but counts hold",
            )
        } else if self.tile_based {
            Some(
                "this GPU is tile-based: time per draw means little, but time per render pass works",
            )
        } else {
            None
        }
    }
}
