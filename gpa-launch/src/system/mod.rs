//! What differs between operating systems. Each module has the same items.

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod own;

use std::{env, ffi::OsStr, process::Command};

pub(crate) use own::*;
pub use own::{Program, supervise_if_asked};

/// Gives `to` the folder and the added or removed variables of `from`.
fn copy_surroundings(from: &Command, to: &mut Command) {
    from.get_current_dir().map(|folder| to.current_dir(folder));
    for (name, value) in from.get_envs() {
        match value {
            Some(value) => to.env(name, value),
            None => to.env_remove(name),
        };
    }
}

/// Sets a list to `first` and then what it holds, or else `default`.
fn prepend(command: &mut Command, variable: &str, first: &OsStr, separator: &str, default: &str) {
    let rest = env::var_os(variable).filter(|rest| !rest.is_empty()).unwrap_or(default.into());
    let parts = [first, &rest];
    command.env(variable, parts[..if rest.is_empty() { 1 } else { 2 }].join(OsStr::new(separator)));
}
