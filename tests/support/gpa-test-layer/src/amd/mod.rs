//! `VK_AMD_gpa_interface`, with the rules of its specification and of AMD's open driver, PAL.

mod chips;
pub(crate) mod properties;
mod sessions;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use chips::PerfCounter;
use chips::{RUNS, WRAPS};
pub use chips::{Radeon, count};
pub(crate) use sessions::{GpaCommand, Sessions};
