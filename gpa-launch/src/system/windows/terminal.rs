//! The console's modes, which a program that is ended from outside cannot put back.

use windows_sys::Win32::System::Console::{
    CONSOLE_MODE, ENABLE_VIRTUAL_TERMINAL_PROCESSING, GetConsoleMode, GetStdHandle,
    STD_ERROR_HANDLE, STD_HANDLE, STD_INPUT_HANDLE, SetConsoleMode,
};

/// `None` if the stream is no console.
fn mode(stream: STD_HANDLE) -> Option<CONSOLE_MODE> {
    let mut mode = 0;
    // SAFETY: the call fails for any handle that is not a console's.
    (unsafe { GetConsoleMode(GetStdHandle(stream), &mut mode) } != 0).then_some(mode)
}

fn set_mode(stream: STD_HANDLE, mode: CONSOLE_MODE) -> bool {
    // SAFETY: as above.
    unsafe { SetConsoleMode(GetStdHandle(stream), mode) != 0 }
}

/// A console takes escape sequences only once it is asked to.
pub(crate) fn errors_take_escapes() -> bool {
    mode(STD_ERROR_HANDLE)
        .is_some_and(|mode| set_mode(STD_ERROR_HANDLE, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING))
}

/// A console has no background jobs.
pub(crate) fn errors_are_in_foreground() -> bool {
    true
}

#[derive(Debug)]
pub(super) struct SavedConsole(Vec<(STD_HANDLE, CONSOLE_MODE)>);

impl SavedConsole {
    pub(super) fn save() -> Self {
        let streams = [STD_INPUT_HANDLE, STD_ERROR_HANDLE].into_iter();
        Self(streams.filter_map(|stream| Some((stream, mode(stream)?))).collect())
    }

    pub(super) fn restore(&self) {
        self.0.iter().for_each(|&(stream, mode)| _ = set_mode(stream, mode));
    }
}
