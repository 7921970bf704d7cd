//! Sessions on a real driver with the validation layer on, each test named after its scenario.
//!
//! `GPA_TEST_DEVICE` picks another device than Mesa's software one. The `layered` tests always
//! use that, under the test layer. Each `unsafe` call is checked by the validation layer.
#![allow(clippy::unwrap_used, clippy::panic, clippy::undocumented_unsafe_blocks)]

mod counts;
mod engines;
mod isolation;
mod layered_drivers;
mod layered_faults;
mod layered_hardware;
mod layered_pools;
mod lifetime;
mod optional;
mod radv;
mod sampled;
mod secondaries;
mod simulated_sampler;
mod support;
