//! Sampling the program's work, frame by frame.
//!
//! A `Sampler` adds queries to one command buffer and notes its `Commands`. A device's `Profiler`
//! collects those of each submission in a `Frame`, makes `rows` of it and saves it for the command.

pub(crate) mod boundaries;
mod commands;
mod frame;
pub(crate) mod launcher;
mod profiler;
mod recorder;
mod rows;
mod sampler;
mod saving;
mod sharing;
mod steps;
pub(crate) mod submit;
pub(crate) mod watcher;
pub(crate) mod work;

pub(crate) use commands::Command;
pub(crate) use profiler::{DeviceFacts, Profiler};
pub(crate) use recorder::Recorder;
pub(crate) use sampler::{Recorded, Sampler};
