//! `reflect` on compiled, hand-assembled and damaged shaders.
#![allow(clippy::unwrap_used)]

mod assembled;
mod compiled;
mod malformed;

/// The written bindings, as pairs of a set and a binding.
fn written(reflection: &gpa_spirv::Reflection) -> Vec<(u32, u32)> {
    reflection.written_bindings.iter().map(|at| (at.set, at.binding)).collect()
}
