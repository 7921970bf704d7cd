//! The plugin and its settings.

use std::path::PathBuf;

use bevy::{
    core_pipeline::{
        core_2d::{AlphaMask2d, Opaque2d, Transparent2d},
        core_3d::{AlphaMask3d, Opaque3d, Transparent3d},
        deferred::{AlphaMask3dDeferred, Opaque3dDeferred},
        prepass::{AlphaMask3dPrepass, Opaque3dPrepass},
        schedule::{Core2d, Core3d},
    },
    ecs::schedule::{InternedScheduleLabel, ScheduleLabel},
    prelude::*,
    render::{RenderApp, render_phase::PhaseItem},
};

use crate::{Gpa, diagnostics, draws, frame, names, saving};

/// Measures the app's rendering. Add it after `DefaultPlugins`.
#[derive(Clone, Debug)]
#[must_use]
pub struct GpaPlugin {
    pub(crate) counters: Vec<String>,
    pub(crate) is_enabled: bool,
    pub(crate) interval: u32,
    pub(crate) save_key: Option<KeyCode>,
    pub(crate) output: PathBuf,
    #[cfg(feature = "ui")]
    overlay: usize,
    pub(crate) phases: Vec<draws::Phase>,
    pub(crate) schedules: Vec<InternedScheduleLabel>,
}

impl Default for GpaPlugin {
    fn default() -> Self {
        let counters = ["GPUTime", "VSInvocations", "CInvocations", "PSInvocations"];
        let plugin = Self {
            counters: counters.map(String::from).into(),
            is_enabled: true,
            interval: 20,
            save_key: Some(KeyCode::F9),
            output: "gpa.html".into(),
            #[cfg(feature = "ui")]
            overlay: 0,
            phases: Vec::new(),
            schedules: vec![Core2d.intern(), Core3d.intern()],
        };
        let plugin = plugin.phase::<Opaque2d>().phase::<AlphaMask2d>().phase::<Transparent2d>();
        let plugin = plugin.phase::<Opaque3d>().phase::<AlphaMask3d>().phase::<Transparent3d>();
        let plugin = plugin.phase::<Opaque3dPrepass>().phase::<AlphaMask3dPrepass>();
        let plugin = plugin.phase::<Opaque3dDeferred>().phase::<AlphaMask3dDeferred>();
        #[cfg(feature = "pbr")]
        let plugin = plugin.phase::<bevy::pbr::Shadow>().phase::<bevy::pbr::Transmissive3d>();
        #[cfg(feature = "ui")]
        let plugin = plugin.phase::<bevy::ui_render::TransparentUi>();
        plugin
    }
}

impl GpaPlugin {
    /// Counters, groups or patterns, in place of `GPUTime`, `VSInvocations`, `CInvocations` and
    /// `PSInvocations`. A name that wgpu has no counter for is logged as an error, and nothing is
    /// measured.
    pub fn counters(self, counters: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { counters: counters.into_iter().map(Into::into).collect(), ..self }
    }

    /// Whether it measures from the start. See [`Gpa::set_enabled`].
    pub fn enabled(self, is_enabled: bool) -> Self {
        Self { is_enabled, ..self }
    }

    /// Measures one in so many frames: 20 unless set, and at least 1.
    pub fn interval(self, frames: u32) -> Self {
        Self { interval: frames.max(1), ..self }
    }

    /// The key that saves a frame to the [`output`](Self::output): F9 unless set.
    pub fn save_key(self, key: impl Into<Option<KeyCode>>) -> Self {
        Self { save_key: key.into(), ..self }
    }

    /// The file that the key saves, as for [`Gpa::save`]: `gpa.html` unless set. If it exists, the
    /// new one gets a number.
    pub fn output(self, file: impl Into<PathBuf>) -> Self {
        Self { output: file.into(), ..self }
    }

    /// Lists so many of the costliest batches on the screen.
    #[cfg(feature = "ui")]
    pub fn overlay(self, batches: usize) -> Self {
        Self { overlay: batches, ..self }
    }

    /// Measures each batch of a further phase.
    pub fn phase<P: PhaseItem>(mut self) -> Self {
        self.phases.push(draws::Phase::of::<P>());
        self
    }

    /// Times each system of a further schedule that cameras run.
    pub fn schedule(mut self, label: impl ScheduleLabel) -> Self {
        if !self.schedules.contains(&label.intern()) {
            self.schedules.push(label.intern());
        }
        self
    }
}

impl Plugin for GpaPlugin {
    fn build(&self, app: &mut App) {
        app.insert_resource(Gpa::new(self.is_enabled));
        diagnostics::add_to(app);
        saving::add_to(app, self);
        #[cfg(feature = "ui")]
        crate::overlay::add_to(app, self.overlay);
    }

    fn finish(&self, app: &mut App) {
        let gpa = app.world().resource::<Gpa>().clone();
        let Some(render_app) = app.get_sub_app_mut(RenderApp) else {
            return warn!("the app does not render, so gpa measures nothing");
        };
        render_app.insert_resource(gpa);
        names::add_to(render_app);
        frame::add_to(render_app, self);
    }
}
