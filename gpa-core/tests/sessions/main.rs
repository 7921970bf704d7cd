//! Sessions on the simulated backend, each test named after its scenario.
#![allow(clippy::unwrap_used, clippy::panic)]

mod anyway;
mod automatic;
mod catalogs;
mod continuing;
mod counters;
mod faults;
mod frames;
mod labels;
mod model;
mod nesting;
mod reading;
mod reusable;
mod secondaries;
mod shared;
mod support;
mod tree;
mod words;
