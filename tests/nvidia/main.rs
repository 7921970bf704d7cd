//! Hardware counters for Vulkan on an NVIDIA GPU, which these tests need: `scripts/check-nvidia`.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::panic, clippy::undocumented_unsafe_blocks)]

mod library;
mod program;
mod run;
mod scene;
mod values;
