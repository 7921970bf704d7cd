//! What exists in the program: its objects, their names and contents, and its windows.

pub(crate) mod descriptors;
pub(crate) mod image;
mod name;
mod objects;
pub(crate) mod recipe;
pub(crate) mod render_pass;
pub(crate) mod resources;
pub(crate) mod shaders;
pub(crate) mod stored;
mod timelines;
pub(crate) mod transitions;
mod windows;

pub(crate) use name::Name;
pub(crate) use objects::{Details, Key, Objects, key};
pub(crate) use render_pass::{RenderPassInfo, RenderPassInstance};
pub(crate) use windows::WINDOWS;
