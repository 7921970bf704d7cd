//! gpa-wgpu on a real Vulkan driver, under wgpu's validation and the Khronos layer.
#![cfg(test)]

mod counts;
mod faults;
mod frames;
mod limits;
mod stress;
mod support;
