//! Noticing a key by looking at its state, which takes it from no program.

use std::{
    sync::{Weak, mpsc::Sender},
    thread,
    time::Duration,
};

use windows_sys::Win32::UI::{
    Input::KeyboardAndMouse::{self as keys, GetAsyncKeyState, VIRTUAL_KEY, VkKeyScanW},
    WindowsAndMessaging::{GetForegroundWindow, GetWindowThreadProcessId},
};
use xkeysym::Keysym;

use crate::{
    key::{Key, Modifier},
    keyboard::{Fallible, KeyEvent},
};

/// No finger is faster.
const PERIOD: Duration = Duration::from_millis(8);

/// The first and last keysym of a range, and the key of the first.
const RANGES: [(Keysym, Keysym, VIRTUAL_KEY); 3] = [
    (Keysym::F1, Keysym::F24, keys::VK_F1),
    (Keysym::KP_0, Keysym::KP_9, keys::VK_NUMPAD0),
    (Keysym::Left, Keysym::Down, keys::VK_LEFT),
];
const NAMED: [(Keysym, VIRTUAL_KEY); 18] = [
    (Keysym::BackSpace, keys::VK_BACK),
    (Keysym::Tab, keys::VK_TAB),
    (Keysym::Return, keys::VK_RETURN),
    (Keysym::Pause, keys::VK_PAUSE),
    (Keysym::Scroll_Lock, keys::VK_SCROLL),
    (Keysym::Escape, keys::VK_ESCAPE),
    (Keysym::Home, keys::VK_HOME),
    (Keysym::End, keys::VK_END),
    (Keysym::Page_Up, keys::VK_PRIOR),
    (Keysym::Page_Down, keys::VK_NEXT),
    (Keysym::Print, keys::VK_SNAPSHOT),
    (Keysym::Insert, keys::VK_INSERT),
    (Keysym::Delete, keys::VK_DELETE),
    (Keysym::Menu, keys::VK_APPS),
    (Keysym::KP_Add, keys::VK_ADD),
    (Keysym::KP_Subtract, keys::VK_SUBTRACT),
    (Keysym::KP_Multiply, keys::VK_MULTIPLY),
    (Keysym::KP_Divide, keys::VK_DIVIDE),
];

fn virtual_key(symbol: Keysym) -> Option<VIRTUAL_KEY> {
    let in_range = RANGES.into_iter().find_map(|(first, last, key)| {
        (first..=last).contains(&symbol).then(|| key + (symbol.raw() - first.raw()) as u16)
    });
    let named = || NAMED.into_iter().find(|&(own, _)| own == symbol).map(|(_, key)| key);
    let typed = || {
        // SAFETY: the call takes only a number.
        let found = unsafe { VkKeyScanW(u16::try_from(u32::from(symbol.key_char()?)).ok()?) };
        // The high byte has the modifiers that the character needs.
        (found != -1).then_some(found as u16 & 0xFF)
    };
    in_range.or_else(named).or_else(typed)
}

fn is_down(key: VIRTUAL_KEY) -> bool {
    // SAFETY: the call takes only a number.
    unsafe { GetAsyncKeyState(key.into()) < 0 }
}

/// The process whose window has the focus.
fn focus() -> Option<u32> {
    let mut process = 0;
    // SAFETY: without a window, the call fails and writes nothing.
    unsafe { GetWindowThreadProcessId(GetForegroundWindow(), &mut process) };
    (process != 0).then_some(process)
}

pub(crate) fn watch(key: &Key, events: &Sender<KeyEvent>, wanted: &Weak<()>) -> Fallible<()> {
    let code = virtual_key(key.symbol).ok_or("Windows or the keyboard's layout lacks that key")?;
    let is_held = |modifier: &Modifier| {
        is_down(match modifier {
            Modifier::Ctrl => keys::VK_CONTROL,
            Modifier::Shift => keys::VK_SHIFT,
            Modifier::Alt => keys::VK_MENU,
        })
    };
    let mut was_down = is_down(code);
    events.send(KeyEvent::Ready(None))?;
    while wanted.strong_count() > 0 {
        thread::sleep(PERIOD);
        let is_new = !std::mem::replace(&mut was_down, is_down(code)) && was_down;
        if is_new && key.modifiers.iter().all(is_held) {
            events.send(KeyEvent::Pressed { focus: focus() })?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_have_the_codes_that_windows_gives_them() {
        let code = |name: &str| super::virtual_key(name.parse::<crate::Key>().unwrap().symbol);
        let names = ["F12", "KP_7", "Right", "Down", "Print", "p", "space"];
        assert_eq!(names.map(code), [0x7B, 0x67, 0x27, 0x28, 0x2C, 0x50, 0x20].map(Some));
        assert_eq!(code("XF86AudioPlay"), None);
    }
}
