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
//! The program ends even if your process is killed. On Linux it runs under a supervisor for that, which
//! is a second copy of your executable, and on Windows in a job object. Elsewhere this crate is empty.
#![cfg(any(target_os = "linux", windows))]

mod key;
mod keyboard;
mod profile;
mod status;
mod system;
mod trigger;

pub use key::{Key, KeyError};
pub use profile::{
    Boundary, Captured, Error, MAX_FRAMES, MAX_REPEATS, Monitor, Options, Profile, profile,
};
pub use status::{Replay, Status, StatusLine};
pub use system::{Program, supervise_if_asked};
pub use trigger::{TriggerError, trigger};
