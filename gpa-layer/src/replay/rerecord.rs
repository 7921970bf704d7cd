//! Recording a batch's steps into command buffers of the layer's, one for each primary.

use std::ops::Range;

use ash::vk;
use gpa_vulkan::{Baseline, CommandValues, Error};

use super::{
    Gpu,
    barriers::{self, OneTimeBarriers},
    counting::{Counting, CountingRecorder},
    explain::{Camera, Trial},
    isolation::{Broken, Piece, Pieces, Rendering},
    queries::QueryUses,
    snapshot::is_shared,
    split::Split,
    steps::{Step, Steps},
};
use crate::{
    call::{Call, Command, Pointer},
    measure::{
        Action, Recorded, Run, Sampler,
        follow::{self, Boundary, Label},
    },
    state::Objects,
};

#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    Measure(Run),
    /// A replay that finds what indirect draws draw.
    ReadArguments(&'a Split),
    /// A replay that reads the tables of rays whose shaders are counted.
    ReadBindingTables,
    /// A replay that times one command after a change, and leaves out those after it.
    Trial(&'a Trial),
    /// A replay that takes pictures.
    Pictures(&'a Camera),
    /// A replay whose writes are compared with those of the others.
    Compare,
    /// The real run.
    Substitute,
}

/// How the recorded commands differ from the program's.
#[derive(Default)]
pub(super) struct Changes {
    pub(super) one_time: OneTimeBarriers,
    pub(super) queries: QueryUses,
    /// If draws are isolated.
    pub(super) pieces: Option<Pieces>,
    pub(super) split: Option<Split>,
    /// If shaders are counted.
    pub(super) counting: Option<Counting>,
}

impl Purpose<'_> {
    /// Whether it does other work than the program's.
    pub(super) fn is_altered(self) -> bool {
        matches!(self, Self::Trial(_) | Self::Measure(Run { experiment: Some(_), .. }))
    }
}

impl Changes {
    /// How many rows the command at a position has.
    pub(super) fn rows_of(&self, position: usize) -> usize {
        self.split
            .as_ref()
            .and_then(|split| split.draws(position))
            .map_or(1, |draws| draws.all.len())
    }

    /// Whether the render pass that begins at a position cannot be recorded in pieces.
    pub(super) unsafe fn stays_whole(
        &self,
        (gpu, objects): (&Gpu, &Objects),
        steps: &Steps<'_>,
        position: usize,
    ) -> bool {
        let broken = |pieces: &Pieces| {
            pieces
                .broken((gpu, Default::default()), steps, position, objects, &self.queries)
                .is_some()
        };
        !self.pieces.as_ref().is_some_and(broken)
    }
}

/// Whether a command only shows the host how far the GPU has come. A marker that the host cannot
/// see is data for later work.
pub(super) fn is_marker(call: &Call, objects: &Objects) -> bool {
    use Call::*;
    match *call {
        WriteBufferMarkerAMD { dstBuffer, .. } | WriteBufferMarker2AMD { dstBuffer, .. } => {
            is_shared(objects, dstBuffer)
        }
        SetCheckpointNV { .. } | WriteMarkerToMemoryAMD { .. } => true,
        _ => false,
    }
}

pub(super) struct Recorder<'a> {
    gpu: &'a Gpu,
    objects: &'a Objects,
    handle: vk::CommandBuffer,
    steps: &'a Steps<'a>,
    changes: &'a Changes,
    purpose: Purpose<'a>,
    sampler: Option<Sampler>,
    /// Whether the program is in a render pass, and whether it suspends that at its end.
    render_pass: Option<bool>,
    /// That render pass, if each of its commands gets an instance.
    broken: Option<Broken<'a>>,
    counting: Option<CountingRecorder<'a>>,
    values: Option<&'a CommandValues>,
    /// How many rows of commands, and of render passes, have begun.
    commands: usize,
    render_passes: usize,
    /// The position up to which the arguments of indirect draws have been copied.
    copied: usize,
}

impl<'a> Recorder<'a> {
    /// A run that counts shaders or has an experiment has `values`.
    pub(super) fn new(
        gpu: &'a Gpu,
        objects: &'a Objects,
        steps: &'a Steps<'a>,
        changes: &'a Changes,
        (purpose, values): (Purpose<'a>, Option<&'a CommandValues>),
    ) -> Self {
        let counting = changes.counting.as_ref().filter(|_| {
            matches!(
                purpose,
                Purpose::ReadBindingTables | Purpose::Measure(Run { counts_shaders: true, .. })
            )
        });
        let counting =
            counting.map(|counting| CountingRecorder::new(gpu, steps, counting, values.is_some()));
        let (handle, sampler, render_pass, broken, commands, render_passes, copied) =
            Default::default();
        Self {
            gpu,
            objects,
            handle,
            steps,
            changes,
            purpose,
            sampler,
            render_pass,
            broken,
            counting,
            values,
            commands,
            render_passes,
            copied,
        }
    }

    /// Records the next primary, whose steps have these positions.
    pub(super) unsafe fn primary(
        &mut self,
        handle: vk::CommandBuffer,
        positions: Range<usize>,
        sampler: Option<Sampler>,
    ) -> Result<Option<Recorded>, Error> {
        (self.handle, self.sampler) = (handle, sampler);
        if positions.start == 0 && self.is_replay() {
            self.changes.queries.resets().for_each(|reset| self.gpu.record(handle, reset));
            self.counting.as_ref().inspect(|counting| counting.begin(handle));
        }
        let is_last = positions.end == self.steps.all.len();
        for position in positions {
            match self.steps.all[position] {
                Step::Command(command) => self.add(position, command)?,
                Step::BeginSecondary => self.sample(Sampler::begin_inlined)?,
                Step::EndCommandBuffer => self.sample(Sampler::end_commands)?,
            }
        }
        self.copy_counters();
        if let (Purpose::Pictures(camera), true) = (self.purpose, is_last) {
            camera.end_batch(self.gpu, handle);
        }
        Ok(self.sampler.take().map(Sampler::end))
    }

    unsafe fn copy_counters(&mut self) {
        self.counting.iter_mut().for_each(|counting| counting.copy_counters(self.handle));
    }

    fn is_replay(&self) -> bool {
        !matches!(self.purpose, Purpose::Substitute)
    }

    fn sample(&mut self, act: impl FnOnce(&mut Sampler) -> Result<(), Error>) -> Result<(), Error> {
        self.sampler.as_mut().map_or(Ok(()), act)
    }

    /// Lets the sampler act around what `record` records for a command.
    unsafe fn around(&mut self, command: &Command, record: impl FnOnce()) -> Result<(), Error> {
        let objects = self.objects;
        self.sample(|sampler| sampler.before(objects, command))?;
        record();
        self.sample(|sampler| sampler.after(objects, &command.call))
    }

    unsafe fn add(&mut self, position: usize, command: &'a Command) -> Result<(), Error> {
        use Call::*;
        let (gpu, handle, changes, call) = (self.gpu, self.handle, self.changes, &command.call);
        let record = move |call| gpu.commands.record(handle, &Command { call, ..*command });
        if let Some(action) = Action::of(call) {
            return self.add_action(position, command, &action);
        }
        if let Some(boundary) = Boundary::of(call) {
            return self.add_boundary(position, command, boundary);
        }
        match call {
            // Each instance follows a full barrier.
            PipelineBarrier { .. } | PipelineBarrier2 { .. } if self.broken.is_some() => {}
            PipelineBarrier { .. } | PipelineBarrier2 { .. } => {
                changes.one_time.rewrite(position, *call, self.is_replay(), record)
            }
            _ if !self.is_replay() => return self.around(command, || record(*call)),
            // It does for a wait inside a render pass, where no such barrier may stand.
            SetEvent { .. } | SetEvent2 { .. } => gpu.barrier(handle, &[], &[]),
            WaitEvents { .. } | WaitEvents2 { .. } if self.render_pass.is_none() => {
                barriers::without_events(call, |barrier| gpu.record(handle, barrier));
            }
            WaitEvents { .. } | WaitEvents2 { .. } | ResetEvent { .. } | ResetEvent2 { .. } => {}
            SetRenderingAttachmentLocations { .. } | SetRenderingInputAttachmentIndices { .. }
                if let Some(broken) = &mut self.broken =>
            {
                broken.set(command)
            }
            _ if is_marker(call, self.objects) => {}
            // The driver's labels would be left open again by each replay.
            _ if Label::of(call).is_some() => return self.around(command, || {}),
            _ => match changes.queries.replayed(call) {
                Some(None) => {}
                replayed => {
                    return self.around(command, || record(replayed.flatten().unwrap_or(*call)));
                }
            },
        }
        Ok(())
    }

    unsafe fn add_action(
        &mut self,
        position: usize,
        command: &Command,
        action: &Action,
    ) -> Result<(), Error> {
        let (gpu, handle, changes) = (self.gpu, self.handle, self.changes);
        let record = |call| gpu.commands.record(handle, &Command { call, ..*command });
        let split = changes.split.as_ref().filter(|_| self.is_replay());
        match split.and_then(|split| split.draws(position)) {
            Some(draws) => draws.all.iter().zip(0..).try_for_each(|(&draw, index)| {
                let action = Action::of_single_draw(index, draw);
                self.add_work(command, &action, &|_| draws.record(gpu, handle, index))
            }),
            None if self.is_replay()
                && matches!(command.call, Call::CopyQueryPoolResults { .. }) =>
            {
                self.add_work(command, action, &|call| {
                    changes.queries.copy(position, &call, record)
                })
            }
            None => self.add_work(command, action, &record),
        }
    }

    /// One sample, with what `record` records for the call.
    unsafe fn add_work(
        &mut self,
        command: &Command,
        action: &Action,
        record: &dyn Fn(Call),
    ) -> Result<(), Error> {
        let objects = self.objects;
        self.sample(|sampler| sampler.begin_action(objects, command.name, action))?;
        let (target, steps, index) = ((self.gpu, self.handle), self.steps, self.commands);
        self.commands += 1;
        self.values.map(CommandValues::add_command);
        let counted = self.counting.as_mut().map(|counting| counting.next_command(self.handle));
        let as_given = || record(command.call);
        let in_instance = |record: &dyn Fn()| match &self.broken {
            Some(broken) => broken.instance(Piece::Middle, record),
            None => record(),
        };
        match (self.purpose, counted) {
            // It only gives the rows their values.
            (Purpose::Measure(Run { experiment: Some(_), .. }), _) => {
                return self.sample(Sampler::end_action);
            }
            // They could follow its results out of bounds.
            (Purpose::Trial(trial), _) if index > trial.command => return Ok(()),
            (Purpose::Trial(trial), _) if index == trial.command => {
                trial.record(target, steps, &in_instance, &as_given)
            }
            (Purpose::Pictures(camera), _) => {
                camera.record(target, steps, index, &in_instance, &as_given)
            }
            (_, Some(counted)) => in_instance(&|| counted(command.call, record)),
            (_, None) => in_instance(&as_given),
        }
        // The barrier is no part of a draw's time, but what it flushes belongs to the draw's counts.
        let barrier =
            |this: &Self| this.broken.is_some().then(|| this.gpu.barrier(this.handle, &[], &[]));
        let is_sampled = matches!(self.purpose, Purpose::Measure(Run { is_sampled: true, .. }));
        is_sampled.then(|| barrier(self));
        self.sample(Sampler::end_action)?;
        (!is_sampled).then(|| barrier(self));
        Ok(())
    }

    unsafe fn add_boundary(
        &mut self,
        position: usize,
        command: &Command,
        boundary: Boundary,
    ) -> Result<(), Error> {
        let (gpu, handle) = (self.gpu, self.handle);
        let is_suspended = match boundary {
            Boundary::Begin => return self.begin_render_pass(position, command),
            Boundary::Next(_) => false,
            Boundary::End => self.render_pass.take() == Some(true),
        };
        match (&mut self.broken, boundary) {
            (Some(broken), Boundary::Next(_)) => broken.next_subpass(),
            (Some(broken), _) => {
                broken.instance(Piece::Last, || {});
                gpu.barrier(handle, &[], &[]);
                self.broken = None;
                self.sample(|sampler| {
                    sampler.set_baseline(None).and_then(|()| sampler.end_render_pass_row())
                })?;
            }
            (None, _) => {
                self.add_inline(command)?;
                // The next part is a render pass of its own.
                (is_suspended && self.pieces().is_some()).then(|| gpu.barrier(handle, &[], &[]));
                self.render_pass.is_none().then(|| self.copy_counters());
            }
        }
        if let (Purpose::Pictures(camera), None) = (self.purpose, self.render_pass) {
            camera.end_render_pass(gpu, handle, self.render_passes - 1);
        }
        if let Purpose::ReadArguments(split) = self.purpose
            && self.render_pass.is_none()
            && !is_suspended
        {
            split.copy_arguments(
                gpu,
                handle,
                std::mem::replace(&mut self.copied, position)..position,
            );
        }
        Ok(())
    }

    fn pieces(&self) -> Option<&'a Pieces> {
        let is_split = matches!(
            self.purpose,
            Purpose::Measure(Run { splits_render_passes: true, .. })
                | Purpose::Trial(_)
                | Purpose::Pictures(_)
        );
        self.changes.pieces.as_ref().filter(|_| is_split)
    }

    unsafe fn begin_render_pass(
        &mut self,
        position: usize,
        command: &Command,
    ) -> Result<(), Error> {
        let (gpu, handle, objects) = (self.gpu, self.handle, self.objects);
        let rendering = match command.call {
            Call::BeginRendering { pRenderingInfo } => {
                Some(pRenderingInfo.get::<vk::RenderingInfo<'_>>())
            }
            _ => None,
        };
        self.render_pass =
            Some(rendering.is_some_and(|info| info.flags.contains(vk::RenderingFlags::SUSPENDING)));
        let index = self.render_passes;
        self.render_passes += 1;
        let Some(pieces) = self.pieces() else { return self.add_inline(command) };
        let needs_pieces = match self.purpose {
            Purpose::Trial(trial) => trial.render_pass == Some(index),
            Purpose::Pictures(camera) => camera.begin_render_pass(gpu, handle, index),
            _ => true,
        };
        let broken = needs_pieces.then(|| {
            pieces.broken((gpu, handle), self.steps, position, objects, &self.changes.queries)
        });
        let Some(broken) = broken.flatten() else {
            let whole = rendering.map(|info| Rendering::new(info, Piece::Whole));
            return self.add_inline(&Command {
                call: whole.as_ref().map_or(command.call, Rendering::call),
                ..*command
            });
        };
        if let Some(instance) = follow::instance(&command.call, objects) {
            self.sample(|sampler| sampler.begin_render_pass_row(&instance))?;
        }
        broken.instance(Piece::First, || {});
        gpu.barrier(handle, &[], &[]);
        let baseline = Baseline {
            empty: &|| broken.instance(Piece::Middle, || {}),
            after: &|| gpu.barrier(handle, &[], &[]),
        };
        self.sample(|sampler| sampler.set_baseline(Some(baseline)))?;
        self.broken = Some(broken);
        Ok(())
    }

    /// Records a boundary of a render pass whose secondaries' commands now stand in it.
    unsafe fn add_inline(&mut self, &Command { name, mut call }: &Command) -> Result<(), Error> {
        let (subpass, rendering);
        match &mut call {
            Call::BeginRenderPass { contents, .. } | Call::NextSubpass { contents } => {
                *contents = vk::SubpassContents::INLINE
            }
            Call::BeginRenderPass2 { pSubpassBeginInfo: info, .. }
            | Call::NextSubpass2 { pSubpassBeginInfo: info, .. } => {
                subpass =
                    info.get::<vk::SubpassBeginInfo<'_>>().contents(vk::SubpassContents::INLINE);
                *info = Pointer::to(&subpass);
            }
            Call::BeginRendering { pRenderingInfo: info } => {
                use vk::RenderingFlags as Flags;
                let given = info.get::<vk::RenderingInfo<'_>>();
                rendering = given.flags(
                    given.flags
                        & !(Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS | Flags::CONTENTS_INLINE_EXT),
                );
                *info = Pointer::to(&rendering);
            }
            _ => {}
        }
        let (gpu, handle, command) = (self.gpu, self.handle, Command { name, call });
        self.around(&command, || gpu.commands.record(handle, &command))
    }
}
