//! Reads and instruments SPIR-V shaders. Nothing here touches a GPU.
//!
//! - [`reflect`] tells what a shader may write, which a replay must save and restore.
//! - [`describe`] tells what one entry point declares and does.
//! - [`instrument`] makes an entry point count how often its blocks run.
//! - [`listing`] puts those counts beside the source or the disassembly.
//! - [`with_flat_colour`] and [`without_texture_reads`] take work out of a shader, to time the rest.
//! - [`coverage_shader`] finds the pixels that a draw covers.
#![forbid(unsafe_code)]

mod builder;
mod cost;
mod declarations;
mod description;
mod entry_point;
mod error;
mod instrument;
mod listing;
mod module;
mod reflection;
mod replace;
mod shader;
mod textures;
mod work;
mod writes;

pub use description::{Description, describe};
pub use entry_point::{EntryPoint, Stage, entry_points};
pub use error::Error;
pub use instrument::{FragmentMode, Instrumented, Options, instrument};
pub use listing::{HotSpot, Line, Listing, Place, Profile, Site, listing};
pub use reflection::{Binding, Reflection, reflect};
pub use replace::{Grid, coverage_shader, with_flat_colour, without_texture_reads};
pub use textures::texture_bindings;
pub use work::{BlockCount, Work};
