//! Noticing a key through the X server.
//!
//! XInput's raw events need no grab, so the program gets the key too. They also arrive while the
//! program has grabbed the keyboard.

use std::{
    collections::HashSet,
    env,
    sync::{Weak, mpsc::Sender},
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use x11rb::{
    connection::Connection,
    protocol::{
        Event,
        res::{ClientIdMask, ClientIdSpec, ConnectionExt as _},
        xinput::{self, ConnectionExt as _, KeyEventFlags, XIEventMask},
        xproto::{ConnectionExt as _, InputFocus},
    },
    rust_connection::RustConnection,
};

use crate::{
    key::{Key, Modifier},
    keyboard::{Fallible, KeyEvent},
};

/// How often the thread looks whether it is still wanted.
const PERIOD: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}

fn connect() -> Fallible<RustConnection> {
    match (is_set("DISPLAY"), is_set("WAYLAND_DISPLAY")) {
        (true, _) => {}
        (false, true) => Err("Wayland gives keys only to the program, and DISPLAY is not set")?,
        (false, false) => Err("DISPLAY is not set")?,
    }
    let (server, _) = x11rb::connect(None)
        .map_err(|error| format!("the X server cannot be reached ({error})"))?;
    let version = server.xinput_xi_query_version(2, 2).ok().and_then(|asked| asked.reply().ok());
    if version.is_none_or(|version| (version.major_version, version.minor_version) < (2, 1)) {
        Err("the X server lacks XInput 2.1")?;
    }
    let masks = [xinput::EventMask {
        deviceid: xinput::Device::ALL_MASTER.into(),
        mask: vec![XIEventMask::RAW_KEY_PRESS | XIEventMask::RAW_KEY_RELEASE],
    }];
    // Raw events go to the root of every screen, so one is enough.
    let root = server.setup().roots.first().ok_or("the X server has no screen")?.root;
    server.xinput_xi_select_events(root, &masks)?.check()?;
    Ok(server)
}

pub(crate) fn watch(key: &Key, events: &Sender<KeyEvent>, wanted: &Weak<()>) -> Fallible<()> {
    let server = connect()?;
    let (mut codes, mut held) = (KeyCodes::find(&server, key)?, HashSet::new());
    // In a container or over a network, the server's process ids are not ours.
    let knows_processes =
        owner(&server, server.setup().resource_id_base) == Some(std::process::id());
    events.send(KeyEvent::Ready(match () {
        _ if codes.key.is_empty() => Some("the keyboard's layout lacks that key"),
        _ if is_set("WAYLAND_DISPLAY") => {
            Some("the key is read only if the program uses XWayland, and not Wayland itself")
        }
        _ => None,
    }))?;
    while wanted.strong_count() > 0 {
        match server.poll_for_event().map_err(|_| "the X server has gone")? {
            Some(Event::XinputRawKeyPress(press)) => {
                let is_new =
                    held.insert(press.detail) && !press.flags.contains(KeyEventFlags::KEY_REPEAT);
                let is_held = |codes: &HashSet<u32>| !codes.is_disjoint(&held);
                if is_new
                    && codes.key.contains(&press.detail)
                    && codes.modifiers.iter().all(is_held)
                {
                    let focus = focus(&server).filter(|_| knows_processes);
                    events.send(KeyEvent::Pressed { focus })?;
                }
            }
            Some(Event::XinputRawKeyRelease(release)) => _ = held.remove(&release.detail),
            Some(Event::MappingNotify(_)) => codes = KeyCodes::find(&server, key)?,
            Some(_) => {}
            None => _ = poll(&mut [PollFd::new(server.stream(), PollFlags::IN)], Some(&PERIOD)),
        }
    }
    Ok(())
}

/// The physical keys that stand for a [`Key`] in the current layout.
struct KeyCodes {
    key: HashSet<u32>,
    /// One of each must be held.
    modifiers: Vec<HashSet<u32>>,
}

impl KeyCodes {
    fn find(server: &RustConnection, key: &Key) -> Fallible<Self> {
        let (first, last) = (server.setup().min_keycode, server.setup().max_keycode);
        let count = last.saturating_sub(first).saturating_add(1);
        let layout = server.get_keyboard_mapping(first, count)?.reply()?;
        let symbols = layout.keysyms.chunks(usize::from(layout.keysyms_per_keycode).max(1));
        let with_symbol =
            (u32::from(first)..).zip(symbols).filter(|(_, all)| all.contains(&key.symbol.raw()));
        let bound = server.get_modifier_mapping()?.reply()?.keycodes;
        let codes_of = |modifier: &Modifier| {
            // The eight are Shift, Lock, Control, and Mod1 to Mod5.
            let position = match modifier {
                Modifier::Shift => 0,
                Modifier::Ctrl => 2,
                Modifier::Alt => 3,
            };
            let codes = bound.chunks((bound.len() / 8).max(1)).nth(position).unwrap_or_default();
            codes.iter().copied().map(u32::from).collect()
        };
        let modifiers = key.modifiers.iter().map(codes_of).collect();
        Ok(Self { key: with_symbol.map(|(code, _)| code).collect(), modifiers })
    }
}

/// The process whose window has the focus. Without a window manager, usually none has.
fn focus(server: &RustConnection) -> Option<u32> {
    let window = server.get_input_focus().ok()?.reply().ok()?.focus;
    let is_root = server.setup().roots.iter().any(|screen| screen.root == window);
    let is_window = ![InputFocus::NONE, InputFocus::POINTER_ROOT].map(u32::from).contains(&window);
    (is_window && !is_root).then(|| owner(server, window))?
}

/// The process that created a resource.
fn owner(server: &RustConnection, resource: u32) -> Option<u32> {
    let wanted = [ClientIdSpec { client: resource, mask: ClientIdMask::LOCAL_CLIENT_PID }];
    let found = server.res_query_client_ids(&wanted).ok()?.reply().ok()?.ids;
    found.first()?.value.first().copied().filter(|&process| process != 0)
}
