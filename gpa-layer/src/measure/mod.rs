//! Sampling the program's work, frame by frame.
//!
//! A `Sampler` adds queries to one command buffer and notes its `Commands`. A device's `Profiler`
//! collects those of each submission in a `Frame`, makes `rows` of it and saves it for the command.

mod action;
mod batch;
pub(crate) mod boundaries;
mod commands;
pub(crate) mod follow;
mod frame;
pub(crate) mod launcher;
mod profiler;
mod queues;
mod recorder;
mod request;
mod results;
mod rows;
mod runs;
mod sampler;
mod saving;
mod sharing;
mod steps;
pub(crate) mod submit;
pub(crate) mod triggers;
pub(crate) mod watcher;

pub(crate) use action::{Action, BindPoint, SingleDraw};
pub(crate) use batch::{Batch, semaphore_values};
pub(crate) use commands::Attributes;
pub(crate) use frame::{Queries, RowDetails};
pub(crate) use profiler::{DeviceFacts, Profiler};
pub(crate) use recorder::{Lookup, Recording};
pub(crate) use runs::{Replayed, Run, Runs};
pub(crate) use sampler::{Recorded, Sampler};
