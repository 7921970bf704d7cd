//! Where triggers come from: the key, other processes and the clock.

use std::{
    io::{ErrorKind, Read, Write},
    process,
    time::Duration,
};

use crate::{
    Error, Key, Monitor, Options,
    keyboard::{KeyEvent, Keyboard},
    profile::launch::Running,
    system::{
        lineage,
        sockets::{self, Listener, Stream},
    },
    trigger::Answer,
};

/// A request for one frame, with the connection of the process that waits for it.
pub(super) struct Trigger(Option<Stream>);

impl Trigger {
    pub(super) fn answer(&mut self, answer: &Answer) {
        if let (Some(stream), Ok(line)) = (&mut self.0, serde_json::to_string(answer)) {
            // It fails if that process has given up.
            _ = stream.write_all((line + "\n").as_bytes());
        }
    }
}

pub(super) struct Sources<'a> {
    monitor: &'a dyn Monitor,
    /// Until it has passed.
    after: Option<Duration>,
    listener: Option<Listener>,
    /// Connections that have sent nothing yet. One that only looks for runs never does.
    connections: Vec<Stream>,
    keyboard: Option<(&'a Key, Keyboard)>,
    has_explained_focus: bool,
}

impl<'a> Sources<'a> {
    pub(super) fn open(options: &'a Options, monitor: &'a dyn Monitor) -> Result<Self, Error> {
        let listener = options.on_demand.then(Listener::new).transpose().map_err(|error| {
            Error::System(format!("cannot use {}", sockets::folder_path().display()), error)
        })?;
        let key = options.key.as_ref().filter(|_| options.on_demand);
        let keyboard = key.map(|key| (key, Keyboard::watch(key.clone())));
        let (after, connections) = (options.after, Vec::new());
        Ok(Self { monitor, after, listener, connections, keyboard, has_explained_focus: false })
    }

    /// The triggers that have come since the last call. This does not wait.
    pub(super) fn poll(&mut self, running: &Running) -> Vec<Trigger> {
        let is_due = self.after.take_if(|after| running.start.elapsed() >= *after).is_some();
        let own = self.presses(running) + usize::from(is_due);
        let mut triggers: Vec<_> = (0..own).map(|_| Trigger(None)).collect();
        self.connections.extend(std::iter::from_fn(|| self.listener.as_ref()?.accept()));
        for mut stream in std::mem::take(&mut self.connections) {
            match stream.read(&mut [0]) {
                Ok(1) => triggers.push(Trigger(Some(stream))),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.connections.push(stream)
                }
                _ => {}
            }
        }
        triggers
    }

    fn presses(&mut self, running: &Running) -> usize {
        let Some((key, keyboard)) = &self.keyboard else { return 0 };
        let (mut presses, ours) = (0, process::id());
        while let Some(event) = keyboard.next_event() {
            match event {
                KeyEvent::Ready(limit) => self.monitor.note(&format!(
                    "to capture a frame, press {key} or run `gpa trigger {ours}`{}",
                    limit.map(|limit| format!("; {limit}")).unwrap_or_default()
                )),
                KeyEvent::Unreadable(why) => self.monitor.note(&format!(
                    "no key can be read: {why}; to capture a frame, run `gpa trigger {ours}`"
                )),
                // The key has other meanings in other programs.
                KeyEvent::Pressed { focus: Some(focus) }
                    if running.processes.all.iter().any(|process| !process.windows.is_empty())
                        && !lineage(focus).any(|id| id == ours) =>
                {
                    if !std::mem::replace(&mut self.has_explained_focus, true) {
                        self.monitor
                            .note(&format!("{key} is ignored while another program has the focus"));
                    }
                }
                KeyEvent::Pressed { .. } => presses += 1,
            }
        }
        presses
    }
}
