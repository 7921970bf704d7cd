//! One measured frame: its list of scopes, and the timestamps between its render systems.
//!
//! Bevy gathers each system's command buffers in the order in which they will run. After those of
//! each system, a further one holds the timestamp that ends its scope and begins the next.

use std::mem::replace;

use bevy::{
    prelude::*,
    render::{
        Render, RenderStartup, RenderSystems,
        camera::ExtractedCamera,
        diagnostic::{DiagnosticsRecorder, resolve_encoder},
        renderer::{
            CurrentView, PendingCommandBuffers, RenderDevice, RenderGraph, RenderGraphSystems,
            RenderQueue, render_system,
        },
        view::ExtractedView,
    },
};
use gpa_wgpu::{Context, Error, FrameProfiler, Pass, ScopeDesc, ScopeList, gpa_core::Source, wgpu};

use crate::{Gpa, GpaPlugin, diagnostics, names::Names, systems};

/// The label of work that no system of a camera's schedule gathered.
pub(crate) const OTHER: &str = "other";

#[derive(Resource)]
pub(crate) struct Settings(GpaPlugin);

/// Which frames are measured.
#[derive(Resource, Default)]
pub(crate) struct Timing {
    pub(crate) is_due: bool,
    frames_to_skip: u32,
    /// Whether this device can have no profiler.
    has_failed: bool,
}

impl Timing {
    pub(crate) fn advance(mut timing: ResMut<Self>, gpa: Res<Gpa>, settings: Res<Settings>) {
        let is_turn = gpa.is_enabled() && timing.frames_to_skip == 0;
        timing.frames_to_skip =
            if is_turn { settings.0.interval } else { timing.frames_to_skip }.saturating_sub(1);
        timing.is_due = (is_turn && !timing.has_failed) || gpa.0.saves.lock().is_waiting();
    }
}

/// It exists while a measured frame is recorded.
#[derive(Resource)]
pub(crate) struct Frame {
    pub(crate) pass: Pass,
    list: ScopeList,
    /// It runs after all of Bevy's command buffers so far.
    encoder: wgpu::CommandEncoder,
    /// How many command buffers were pending after the latest scope.
    pending: usize,
    /// The view whose group is open.
    view: Option<Entity>,
    /// Bevy's own, while it is kept from opening statistics queries, which do not nest.
    recorder: Option<DiagnosticsRecorder>,
}

pub(crate) fn add_to(render_app: &mut SubApp, plugin: &GpaPlugin) {
    let schedules = plugin.schedules.clone();
    // Other plugins may add systems until the first frame.
    let wrap = move |world: &mut World| systems::wrap_all(world, &schedules);
    let end = end.after(RenderGraphSystems::Render).before(RenderGraphSystems::Submit);
    render_app
        .insert_resource(Settings(plugin.clone()))
        .init_resource::<Timing>()
        .add_systems(ExtractSchedule, Timing::advance)
        .add_systems(RenderStartup, forget_device)
        .add_systems(
            Render,
            (wrap.run_if(run_once), read).in_set(RenderSystems::Render).before(render_system),
        )
        .add_systems(
            RenderGraph,
            (
                begin.after(RenderGraphSystems::Begin).before(RenderGraphSystems::Render),
                end.before(resolve_encoder),
            ),
        );
}

/// Bevy may replace a device that was lost.
fn forget_device(gpa: Res<Gpa>, mut timing: ResMut<Timing>) {
    (*gpa.0.profiler.lock(), timing.has_failed) = (None, false);
}

fn read(gpa: Res<Gpa>) {
    gpa.with_profiler(|profiler| {
        profiler.poll();
        publish(&gpa, profiler);
    });
}

/// Hands on the frames that have just been read.
fn publish(gpa: &Gpa, profiler: &mut FrameProfiler) {
    profiler.take_error().into_iter().for_each(report);
    for results in profiler.finished_frames() {
        gpa.0.measurements.lock().extend(diagnostics::measurements(results));
        gpa.0.saves.lock().add(results, profiler.counters());
    }
}

pub(crate) fn report(error: Error) {
    warn_once!("gpa: some values are missing: {error}");
}

fn new_profiler(world: &World) -> Result<FrameProfiler, Error> {
    let device = world.resource::<RenderDevice>().wgpu_device();
    let context = Context::new(device, world.resource::<RenderQueue>())?;
    let profiler = context.session(&world.resource::<Settings>().0.counters).frame_profiler()?;
    for counter in profiler.counters() {
        let id = context.catalog().find(&counter.name);
        if let Some(why) = id.and_then(|id| context.catalog().unavailable(id)) {
            warn!("gpa: {} is missing: {why}", counter.name);
        }
    }
    Ok(profiler)
}

fn begin(world: &mut World) {
    if !world.resource::<Timing>().is_due {
        return;
    }
    let gpa = world.resource::<Gpa>().clone();
    let mut shared = gpa.0.profiler.lock();
    let profiler = match shared.take().map_or_else(|| new_profiler(world), Ok) {
        Ok(profiler) => shared.insert(profiler),
        Err(error) => {
            error!("gpa measures nothing: {error}");
            world.resource_mut::<Timing>().has_failed = true;
            return gpa.0.saves.lock().fail(&error);
        }
    };
    let pass = profiler.begin_frame();
    publish(&gpa, profiler);
    gpa.0.saves.lock().note_frame(&pass);
    let Ok(list) = ScopeList::new(&pass, "frame").map_err(report) else { return };
    world.resource::<Settings>().0.phases.clone().into_iter().for_each(|phase| phase.wrap(world));
    let recorder = (pass.source() != Source::Timing).then(|| world.remove_resource()).flatten();
    let mut frame =
        Frame { pass, list, encoder: new_encoder(world), pending: 0, view: None, recorder };
    frame.list.begin_scope(&mut frame.encoder, "frame");
    frame.push_encoder(world);
    world.insert_resource(frame);
}

fn end(world: &mut World) {
    let Some(mut frame) = world.remove_resource::<Frame>() else { return };
    frame.add_scope(world, OTHER, None);
    frame.enter_view(world, None);
    let Frame { mut list, mut encoder, recorder, .. } = frame;
    list.end_scope(&mut encoder);
    list.resolve(&mut encoder).unwrap_or_else(report);
    world.resource_mut::<PendingCommandBuffers>().push_encoder(encoder, "gpa");
    recorder.into_iter().for_each(|recorder| world.insert_resource(recorder));
}

fn new_encoder(world: &World) -> wgpu::CommandEncoder {
    let desc = wgpu::CommandEncoderDescriptor { label: Some("gpa") };
    world.resource::<RenderDevice>().create_command_encoder(&desc)
}

impl Frame {
    /// Gives the command buffers that were gathered since the latest scope a scope, if there are any.
    pub(crate) fn add_scope(&mut self, world: &mut World, label: &str, batches: Option<ScopeList>) {
        if world.resource::<PendingCommandBuffers>().len() == self.pending && batches.is_none() {
            return;
        }
        let view = world.get_resource::<CurrentView>().filter(|_| label != OTHER);
        self.enter_view(world, view.map(|view| view.0));
        self.list.begin_scope(&mut self.encoder, ScopeDesc::region(label).follows_previous());
        batches.into_iter().for_each(|batches| self.list.append(&mut self.encoder, batches));
        self.list.end_scope(&mut self.encoder);
        self.push_encoder(world);
    }

    fn enter_view(&mut self, world: &World, view: Option<Entity>) {
        if self.view == view {
            return;
        }
        if replace(&mut self.view, view).is_some() {
            self.list.end_scope(&mut self.encoder);
        }
        let Some(view) = view else { return };
        let mut label = String::new();
        let noun = if world.get::<ExtractedCamera>(view).is_some() { "camera" } else { "light" };
        match world.get::<ExtractedView>(view) {
            Some(own) => {
                let entity = own.retained_view_entity.main_entity;
                world.resource::<Names>().write(entity, noun, &mut label);
            }
            None => label.push_str("view"),
        }
        self.list.begin_scope(&mut self.encoder, ScopeDesc::group(&label));
    }

    fn push_encoder(&mut self, world: &mut World) {
        // Counting records nothing outside the passes.
        if self.pass.source() == Source::Timing {
            let encoder = replace(&mut self.encoder, new_encoder(world));
            world.resource_mut::<PendingCommandBuffers>().push_encoder(encoder, "gpa");
        }
        self.pending = world.resource::<PendingCommandBuffers>().len();
    }
}
