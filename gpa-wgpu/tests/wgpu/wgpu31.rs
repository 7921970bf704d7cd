//! The tests of `main.rs`, on wgpu 31.
#![cfg(test)]

extern crate wgpu31 as wgpu;

use gpa_wgpu::wgpu31 as api;

macro_rules! texture_descriptor {
    ($($fields:tt)*) => { wgpu::TextureDescriptor { texture_binding_view_dimension: None, $($fields)* } };
}

mod borrowed;
mod counts;
mod faults;
mod frames;
mod limits;
mod stress;
mod support;
