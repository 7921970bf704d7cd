//! `gpa run` on programs of our own and of others, always with the validation layer below ours.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::panic, clippy::undocumented_unsafe_blocks)]

mod display;
mod endings;
mod explain;
mod frames;
mod gate;
mod labels;
mod launches;
mod optional;
mod others;
mod own;
mod processes;
mod replay;
mod replay_others;
mod replay_random;
mod replay_support;
mod sampler;
mod shader_work;
mod subject;
mod support;
mod surroundings;
mod triggers;
mod waits;
mod windows;
