//! Starting a program to profile, and ending it with all that it started, but nothing else.
//!
//! [`profile`] does what `gpa run` does, and [`Program`] is its handling of processes. [`trigger`]
//! is `gpa trigger`.
//!
//! ```no_run
//! use gpa_launch::{Options, profile};
//!
//! fn main() -> Result<(), gpa_launch::Error> {
//!     gpa_launch::supervise_if_asked();
//!     let mut options = Options::new(["vkcube"], ["GPUTime", "IAPrimitives"]);
//!     options.frames = Some(10..=12);
//!     for row in profile(&options, &())?.results.rows() {
//!         println!("{} {:?}", row.label(), row.value("IAPrimitives"));
//!     }
//!     Ok(())
//! }
//! ```
//!
//! The program runs under a supervisor, which is a second copy of your executable. So it ends, and
//! its terminal is restored, even if your process is killed. This crate is empty outside Linux.
#![cfg(target_os = "linux")]

mod key;
mod linux;
mod profile;
mod status;
mod trigger;

pub use key::{Key, KeyError};
pub use linux::{Program, supervise_if_asked};
pub use profile::{
    Boundary, Captured, Error, MAX_FRAMES, MAX_REPEATS, Monitor, Options, Profile, profile,
};
pub use status::{Replay, Status, StatusLine};
pub use trigger::{TriggerError, trigger};
