//! The real drivers that the layer can imitate.

use ash::vk;

/// One of Mesa's drivers, with the behaviour that is particular to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// Its lock times out at once.
    Anv,
    /// Its lock fails with an unknown error. It alone allows several pools in a command buffer.
    Radv,
    /// Mesa 25.0.7's. It writes every result to the first query, and packs results as 32 bits.
    OldTurnip,
    /// Mesa 25.1.0's.
    Turnip,
    /// It completes only the first view's performance query.
    V3dv,
}

impl Driver {
    pub(crate) fn id(self) -> vk::DriverId {
        match self {
            Self::Anv => vk::DriverId::INTEL_OPEN_SOURCE_MESA,
            Self::Radv => vk::DriverId::MESA_RADV,
            Self::OldTurnip | Self::Turnip => vk::DriverId::MESA_TURNIP,
            Self::V3dv => vk::DriverId::MESA_V3DV,
        }
    }

    pub(crate) fn version(self) -> u32 {
        match self {
            Self::Turnip => vk::make_api_version(0, 25, 1, 0),
            _ => vk::make_api_version(0, 25, 0, 7),
        }
    }
}
