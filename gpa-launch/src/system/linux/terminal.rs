//! Whose the terminal is, and its settings, which a program that is ended from outside cannot put back.

use std::{
    fs::File,
    io::{self, IsTerminal},
    os::fd::{AsFd, OwnedFd},
};

use rustix::{
    process::getpgrp,
    termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr},
};

pub(crate) fn errors_take_escapes() -> bool {
    io::stderr().is_terminal()
}

pub(crate) fn errors_are_in_foreground() -> bool {
    is_foreground(io::stderr())
}

/// Whether no other job is in the foreground of this terminal.
fn is_foreground(terminal: impl AsFd) -> bool {
    tcgetpgrp(terminal).map_or(true, |foreground| foreground == getpgrp())
}

pub(super) struct SavedTerminal {
    terminal: OwnedFd,
    settings: Termios,
}

impl SavedTerminal {
    /// `None` if there is no terminal, or if it is another job's.
    pub(super) fn save() -> Option<Self> {
        let (input, errors) = (io::stdin(), io::stderr());
        let terminal = match [input.as_fd(), errors.as_fd()].into_iter().find(|fd| fd.is_terminal())
        {
            Some(inherited) => inherited.try_clone_to_owned().ok()?,
            None => File::open("/dev/tty").ok()?.into(),
        };
        let settings = tcgetattr(&terminal).ok()?;
        Some(Self { terminal, settings }).filter(Self::is_ours)
    }

    /// A background job that changes the settings is stopped.
    fn is_ours(&self) -> bool {
        is_foreground(&self.terminal)
    }

    pub(super) fn restore(&self) {
        if self.is_ours() {
            // It fails if the terminal has been closed.
            _ = tcsetattr(&self.terminal, OptionalActions::Now, &self.settings);
        }
    }
}
