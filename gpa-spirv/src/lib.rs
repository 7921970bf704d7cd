//! Reads and instruments SPIR-V shaders. Nothing here touches a GPU.
//!
//! - [`reflect`] tells what a shader may write, which a replay must save and restore.
//! - [`describe`] tells what one entry point declares and does.
//! - [`instrument`] makes an entry point count how often its blocks run.
//! - [`listing`] puts those counts beside the source or the disassembly.
#![forbid(unsafe_code)]

mod cost;
mod declarations;
mod description;
mod entry_point;
mod error;
mod instrument;
mod listing;
mod module;
mod reflection;
mod shader;
mod work;
mod writes;

pub use description::{Description, describe};
pub use entry_point::{EntryPoint, Stage, entry_points};
pub use error::Error;
pub use instrument::{FragmentMode, Instrumented, Options, instrument};
pub use listing::{HotSpot, Line, Listing, Place, Profile, Site, listing};
pub use reflection::{Binding, Reflection, reflect};
pub use work::{BlockCount, Work};
