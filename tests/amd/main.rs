//! AMD's catalogs and `VK_AMD_gpa_interface`, on the test layer's Radeons over lavapipe.
//!
//! The validation layer is off: Debian's is older than the extension, and drops its structures.
//! The test layer checks each `unsafe` call of the extension.
#![allow(clippy::unwrap_used, clippy::panic, clippy::undocumented_unsafe_blocks)]

mod clocks;
mod devices;
mod import;
mod reference;
mod run;
mod sessions;
mod support;
