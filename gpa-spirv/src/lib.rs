//! Reads SPIR-V shaders. Nothing here touches a GPU.
//!
//! [`reflect`] tells what a shader may write, which a replay must save and restore.
#![forbid(unsafe_code)]

mod declarations;
mod error;
mod module;
mod reflection;
mod writes;

pub use error::Error;
pub use reflection::{Binding, Reflection, reflect};
