//! What the main world and the render world share.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use bevy::prelude::*;
use gpa_wgpu::FrameProfiler;
use parking_lot::Mutex;

use crate::{diagnostics::Measurement, saving::Saves};

/// Controls the profiler, and has its values. Clones are handles to the same one.
#[derive(Resource, Clone)]
pub struct Gpa(pub(crate) Arc<Shared>);

#[derive(Default)]
pub(crate) struct Shared {
    is_enabled: AtomicBool,
    /// There is none before the first measured frame, or if it could not be made.
    pub(crate) profiler: Mutex<Option<FrameProfiler>>,
    /// Those that the main world has yet to take.
    pub(crate) measurements: Mutex<Vec<Measurement>>,
    pub(crate) saves: Mutex<Saves>,
}

impl Gpa {
    pub(crate) fn new(is_enabled: bool) -> Self {
        Self(Arc::new(Shared { is_enabled: is_enabled.into(), ..default() }))
    }

    /// Whether it measures.
    pub fn is_enabled(&self) -> bool {
        self.0.is_enabled.load(Relaxed)
    }

    /// Turns measuring off or on. Frames can be [saved](Self::save) either way.
    pub fn set_enabled(&self, is_enabled: bool) {
        self.0.is_enabled.store(is_enabled, Relaxed);
    }

    /// Lends the profiler, which has the samples and their statistics. It is `None` until a frame has
    /// been measured. The render world waits meanwhile, so be brief.
    pub fn with_profiler<T>(&self, read: impl FnOnce(&mut FrameProfiler) -> T) -> Option<T> {
        self.0.profiler.lock().as_mut().map(read)
    }

    /// Measures all counters in the next frames, and saves them as one: a report if `file` ends in
    /// `.html`, and otherwise a capture. A [`Saved`](crate::Saved) message follows.
    pub fn save(&self, file: impl Into<PathBuf>) {
        self.0.saves.lock().request(file.into(), true);
    }
}
