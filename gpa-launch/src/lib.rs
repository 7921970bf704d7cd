//! Starting a program to profile, and ending it with all that it started, but nothing else.
//!
//! ```no_run
//! use std::process::Command;
//!
//! fn main() -> std::io::Result<()> {
//!     gpa_launch::supervise_if_asked();
//!     let mut program = gpa_launch::Program::start(Command::new("vkcube").arg("--c=100"), None)?;
//!     while program.is_any_alive() {
//!         std::thread::sleep(std::time::Duration::from_millis(10));
//!     }
//!     println!("{:?}", program.status());
//!     Ok(())
//! }
//! ```
//!
//! The program runs under a supervisor, which is a second copy of your executable. So it ends, and
//! its terminal is restored, even if your process is killed. This crate is empty outside Linux.
#![cfg(target_os = "linux")]

mod linux;

pub use linux::{Program, supervise_if_asked};
