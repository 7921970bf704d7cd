//! Intercepting the program's calls.
//!
//! `loader` is the way in. Every other intercepted function is declared with `hook::hooks!`, in the
//! module of its subject.

mod command_buffers;
mod commands;
mod extensions;
mod handles;
mod hook;
mod loader;
mod objects;
mod pipelines;
mod queues;
mod signatures;
mod structure;
#[cfg(test)]
mod tests;
