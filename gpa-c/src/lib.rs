//! The C interface to gpa-core and gpa-vulkan. `include/gpa.h` is made from this crate.
//! Only that header is supported: Rust programs use gpa-vulkan.
//!
//! # Safety
//! Every function has the same contract: each pointer is null or valid for what the header says
//! that it points to, and each Vulkan handle is null or valid. The library's own handles are
//! checked, and may hold anything. What a function asks beyond that, it says.
#![allow(clippy::missing_safety_doc, reason = "the contract above is that of every function")]

mod arguments;
mod codes;
mod context;
mod counters;
mod device;
mod edges;
mod frames;
mod handles;
mod list;
mod pass;
mod request;
mod results;
mod sample;
mod session;
mod status;
mod strings;
mod submission;
mod values;

pub use context::*;
pub use counters::*;
pub use device::*;
pub use edges::*;
pub use frames::*;
pub use handles::*;
pub use list::*;
pub use pass::*;
pub use request::*;
pub use results::*;
pub use sample::*;
pub use session::*;
pub use status::*;
pub use submission::*;
pub use values::*;
