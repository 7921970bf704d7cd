//! AMD's catalogs: made from GPUPerfAPI's tables, found in a folder, and fitted to one device.
//!
//! Shared by gpa-vulkan and the command; not for outside use.

mod blocks;
mod device;
mod import;
mod index;

pub use device::{BlockLimits, Device, DeviceCounters, Selection};
pub use import::{Imported, import};
pub use index::{Index, catalog_path};
