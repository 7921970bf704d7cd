//! What exists in the program: its objects, their names and its windows.

mod name;
mod objects;
mod render_pass;
pub(crate) mod shaders;
mod windows;

pub(crate) use name::Name;
pub(crate) use objects::{Details, Objects};
pub(crate) use render_pass::{RenderPassInfo, RenderPassInstance};
pub(crate) use windows::WINDOWS;
