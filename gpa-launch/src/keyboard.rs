//! Noticing a key, which the program gets too.

use std::{
    error::Error,
    sync::{
        Arc,
        mpsc::{self, Receiver},
    },
    thread,
};

use crate::{Key, system::keyboard::watch};

pub(crate) enum KeyEvent {
    /// Presses are noticed from now on, with this limit if there is one.
    Ready(Option<&'static str>),
    /// No press can be noticed, for this reason.
    Unreadable(String),
    /// The key was pressed, while this process had the focus if one is known to.
    Pressed { focus: Option<u32> },
}

/// Reads a key on a thread, since an X server can take any time to answer. Dropping it ends that.
pub(crate) struct Keyboard {
    events: Receiver<KeyEvent>,
    _wanted: Arc<()>,
}

impl Keyboard {
    pub(crate) fn watch(key: Key) -> Self {
        let ((sender, events), wanted) = (mpsc::channel(), Arc::new(()));
        let (weak, fallback) = (Arc::downgrade(&wanted), sender.clone());
        let spawned = thread::Builder::new().spawn(move || {
            if let Err(error) = watch(&key, &sender, &weak) {
                _ = sender.send(KeyEvent::Unreadable(error.to_string().trim_end().to_owned()));
            }
        });
        _ = spawned.map_err(|error| fallback.send(KeyEvent::Unreadable(error.to_string())));
        Self { events, _wanted: wanted }
    }

    /// This does not wait.
    pub(crate) fn next_event(&self) -> Option<KeyEvent> {
        self.events.try_recv().ok()
    }
}

pub(crate) type Fallible<T> = Result<T, Box<dyn Error>>;
