//! `gpa run` on programs of our own and of others, always with the validation layer below ours.
#![cfg(any(target_os = "linux", windows))]
// Some helpers serve only the tests that need Linux.
#![cfg_attr(windows, expect(dead_code))]
#![allow(clippy::unwrap_used, clippy::panic, clippy::undocumented_unsafe_blocks)]

#[cfg(target_os = "linux")]
mod display;
#[cfg(target_os = "linux")]
mod endings;
#[cfg(target_os = "linux")]
mod explain;
mod frames;
mod gate;
#[cfg(windows)]
mod job_object;
mod labels;
mod launches;
#[cfg(target_os = "linux")]
mod optional;
#[cfg(target_os = "linux")]
mod others;
mod own;
#[cfg(target_os = "linux")]
mod processes;
mod replay;
#[cfg(target_os = "linux")]
mod replay_others;
#[cfg(target_os = "linux")]
mod replay_random;
mod replay_support;
#[cfg(target_os = "linux")]
mod sampler;
#[cfg(target_os = "linux")]
mod shader_work;
mod subject;
mod support;
#[cfg(target_os = "linux")]
mod surroundings;
#[cfg(target_os = "linux")]
mod triggers;
mod waits;
#[cfg(target_os = "linux")]
mod windows;
