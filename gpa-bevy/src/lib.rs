//! GPU times and counts for each render system, phase and batch of a Bevy app.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use gpa_bevy::GpaPlugin;
//!
//! App::new().add_plugins((DefaultPlugins, GpaPlugin::default())).run();
//! ```
//!
//! The values are in Bevy's diagnostics under `gpa/`, and in the resource [`Gpa`]. F9 saves a report.

mod diagnostics;
mod draws;
mod frame;
mod names;
#[cfg(feature = "ui")]
mod overlay;
mod plugin;
mod saving;
mod shared;
mod systems;

pub use gpa_wgpu::{self, FrameProfiler, FrameSample, SampleKind, Statistics, Value};
pub use plugin::GpaPlugin;
pub use saving::Saved;
pub use shared::Gpa;
