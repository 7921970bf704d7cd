//! gpa-wgpu on a real Vulkan driver, under wgpu's validation and the Khronos layer.
#![cfg(test)]

use gpa_wgpu as api;

/// Its fields differ between versions.
macro_rules! texture_descriptor {
    ($($fields:tt)*) => { wgpu::TextureDescriptor { $($fields)* } };
}

mod borrowed;
mod counts;
mod faults;
mod frames;
mod limits;
mod stress;
mod support;
