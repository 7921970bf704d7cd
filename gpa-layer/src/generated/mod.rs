//! Code that `gpa-layer/generator` writes from `vk.xml`. `make lint` checks that it is current.

#[rustfmt::skip]
pub(crate) mod layouts;

#[rustfmt::skip]
mod commands;

pub(crate) use commands::for_each_command;
