//! The backend under the real loader, with parameter validation, on the test driver.
#![allow(clippy::unwrap_used, clippy::panic)]

#[path = "../../examples/app/mod.rs"]
mod app;
mod events;
mod exclusion;
mod faults;
mod reader;
mod reference;
mod sessions;
mod streams;
mod stress;
mod support;
mod tiles;
