//! Intercepting the program's calls.
//!
//! `loader` is the way in. The hooks of recorded `commands` are generated. Every other is declared
//! with `hook::hooks!`, in the module of its subject.

mod command_buffers;
mod commands;
mod descriptors;
mod extensions;
mod handles;
mod hook;
mod loader;
mod objects;
mod pipelines;
mod queues;
mod resources;
mod signatures;
#[cfg(test)]
mod tests;
