//! The Vulkan layer behind `gpa run`, for programs that cannot be changed.
//!
//! This crate is a part of the `gpa` command, and has no API for other users.
//!
//! `dispatch` intercepts the program's calls. It keeps `state`, the objects that exist, up to date,
//! and tells `measure` of the work; `replay` runs that work again for further passes. Imports run
//! one way: dispatch, replay, measure, state. All read the program's commands as a `call` and its
//! structures with `chain`, and change them with `copy`. `system` has what differs between
//! operating systems.
//!
//! # Safety
//! Each hook is called by the loader with arguments that are valid by the Vulkan specification,
//! external synchronisation included, and passes them on to the next layer. That one rule makes
//! every unsafe operation in a hook sound, so hooks do not repeat it.
#![cfg(any(target_os = "linux", windows))]
#![allow(unsafe_op_in_unsafe_fn)]

mod call;
mod chain;
mod copy;
mod dispatch;
mod generated;
mod layout;
mod measure;
#[doc(hidden)]
pub mod protocol;
mod replay;
mod state;
mod system;
