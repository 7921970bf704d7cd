//! The replays of one batch, and the copy that may take its place in the real run.

use std::{cell::RefCell, mem::take, sync::Arc, time::Instant};

use ash::vk;
use gpa_core::{Shader, sampling::Attempt};
use gpa_vulkan::{CommandBuffer, CommandValues};

use super::{
    Gpu, Reason, State,
    counting::Counting,
    effects::Effects,
    explain::{Context, Costs, Explanation, Values},
    gpu::failed,
    isolation::Pieces,
    mapped::Mapped,
    rerecord::{Changes, Purpose, Recorder},
    scratch::{self, Scratch},
    snapshot::Snapshot,
    split::{self, Split},
    steps::Steps,
    waits::Patience,
};
use crate::measure::{Profiler, Queries, Recorded, Replayed};

/// The command buffers of a replay that measured, and its queries.
struct Measured {
    recorded: Vec<Arc<Recorded>>,
    queries: Queries,
    /// Its values, if a sampler counted them.
    attempt: Option<Arc<Attempt>>,
    /// If their work was counted.
    shaders: Vec<Shader>,
}

pub(super) struct Replay<'a> {
    gpu: &'a Gpu,
    profiler: &'a Profiler,
    queue: (vk::Queue, u32),
    steps: &'a Steps<'a>,
    changes: Changes,
}

impl<'a> Replay<'a> {
    /// `queue` has its family.
    pub(super) fn new(
        gpu: &'a Gpu,
        profiler: &'a Profiler,
        queue: (vk::Queue, u32),
        steps: &'a Steps<'a>,
    ) -> Self {
        Self { gpu, profiler, queue, steps, changes: Changes::default() }
    }

    /// Makes the `wanted` runs, and leaves the device as it was. No other thread uses its queues.
    pub(super) unsafe fn run(
        &mut self,
        State { blocks, instrumented, explained, progress, fences, .. }: &mut State,
        patience: &Patience,
        waits: &[(vk::Semaphore, u64)],
        wanted: &[usize],
        replayed: &mut Replayed,
    ) -> Result<(), Reason> {
        let (gpu, profiler, family) = (self.gpu, self.profiler, self.queue.1);
        let (objects, Some(runs)) = (&*profiler.device.objects, &profiler.runs) else {
            return Ok(());
        };
        let mut effects = Effects::of(self.steps, objects, family)?;
        let scratch = &mut Scratch::new(gpu, objects, blocks, self.queue)?;
        let (snapshot, mapped) = Snapshot::new(&effects, objects, family, scratch)?;
        let mapped = Mapped::new(mapped, scratch)?;
        effects.queries.create_stand_ins(objects, scratch)?;
        self.changes.queries = effects.queries;
        let restore = scratch.record(|handle| snapshot.restore(gpu, handle))?;
        if wanted.iter().any(|&run| runs.all[run].splits_render_passes) {
            self.changes.pieces = Some(Pieces::new(self.steps, objects, scratch)?);
        }

        patience.wait_until_idle(profiler, waits, scratch, fences)?;
        if effects.host_events.iter().any(|&event| gpu.device.get_event_status(event) != Ok(true)) {
            return Err("it waits for an event that the program has yet to set".into());
        }
        mapped.as_ref().map_or(Ok(()), |mapped| mapped.save(scratch))?;
        scratch.run_once(|handle| {
            gpu.barrier(handle, &effects.one_time.buffers, &effects.one_time.images);
            snapshot.save(gpu, handle);
        })?;
        self.changes.one_time = effects.one_time;

        profiler.expect_duration(None);
        let (mapped, presented) = (RefCell::new(mapped), effects.images.presented());
        // It runs again while that fills in values which other work on the GPU has disturbed.
        let replay_with = |this: &Self,
                           scratch: &mut Scratch<'_>,
                           purpose: Purpose<'_>,
                           known: Option<&Values>| {
            let mut earlier = None;
            loop {
                let start = Instant::now();
                let measured =
                    this.replay(scratch, (purpose, known, earlier.as_deref()), restore)?;
                patience.note_run(start.elapsed());
                match &mut *mapped.borrow_mut() {
                    Some(mapped) if purpose.is_altered() => mapped
                        .undo_altered(scratch, |scratch| {
                            this.replay(scratch, (purpose, known, None), restore).map(drop)
                        })?,
                    Some(mapped) => mapped.undo(scratch)?,
                    None => {}
                }
                earlier = measured.as_ref().and_then(|measured| measured.attempt.clone());
                if !earlier.as_ref().is_some_and(|attempt| attempt.is_worth_repeating()) {
                    return Ok::<_, Reason>(measured);
                }
            }
        };
        let replay = |this: &Self, scratch: &mut Scratch<'_>, purpose: Purpose<'_>| {
            replay_with(this, scratch, purpose, None)
        };
        let mut measure = || {
            if split::is_wanted(profiler.job) {
                let mut split =
                    Split::new(self.steps, objects, &effects.draw_index_readers, scratch)?;
                if split.needs_arguments() {
                    replay(self, scratch, Purpose::ReadArguments(&split))?;
                }
                replayed.warning = split.prepare(scratch)?;
                self.changes.split = Some(split);
            }
            if let Some(functions) = gpu
                .counting
                .as_ref()
                .filter(|_| wanted.iter().any(|&run| runs.all[run].counts_shaders))
            {
                let counting = Counting::new(
                    (functions, instrumented),
                    (profiler, self.steps, &self.changes),
                    scratch,
                )?;
                if self.changes.counting.insert(counting).needs_tables() {
                    replay(self, scratch, Purpose::ReadBindingTables)?;
                    self.changes.counting.as_ref().inspect(|counting| counting.prepare_tables());
                }
            }
            replayed.runs.resize(runs.all.len(), None);
            // The other runs find the commands that are worth an experiment.
            let (plain, altered): (Vec<usize>, Vec<usize>) =
                wanted.iter().partition(|&&at| runs.all[at].experiment.is_none());
            let (mut costs, mut explanation) = (Costs::new(profiler), None);
            for (done, &position) in plain.iter().chain(&altered).enumerate() {
                progress.report(done, wanted.len());
                let (run, mut known) = (runs.all[position], None);
                if let Some(experiment) = run.experiment {
                    let explanation = explanation
                        .get_or_insert_with(|| Explanation::new(self.context(), &costs, explained));
                    let trial = |scratch: &mut Scratch<'_>, trial: &_| {
                        replay(self, scratch, Purpose::Trial(trial)).map(drop)
                    };
                    known = Some(explanation.experiment(experiment, explained, scratch, trial)?);
                }
                let Some(Measured { recorded, queries, shaders, .. }) =
                    replay_with(self, scratch, Purpose::Measure(run), known.as_ref())?
                else {
                    continue;
                };
                costs.add(profiler, run, &recorded, &queries);
                replayed.runs[position] = Some(queries);
                // Each repeat counts the same.
                if replayed.shaders.is_empty() {
                    replayed.shaders = shaders;
                }
                // Without a pass for the real run, any replay has the rows.
                if runs.real.is_none_or(|real| real == position) {
                    replayed.recorded = Some(recorded);
                }
            }
            if profiler.job.explains {
                let explanation = explanation
                    .unwrap_or_else(|| Explanation::new(self.context(), &costs, explained));
                let run = |scratch: &mut Scratch<'_>, camera: &_| {
                    replay(self, scratch, Purpose::Pictures(camera)).map(drop)
                };
                replayed.details =
                    Some(Arc::new(explanation.details(presented, explained, scratch, run)?));
            }
            Ok(())
        };
        let measured = measure();
        // The GPU may still be using them.
        scratch.is_pending.then(|| std::mem::forget((take(instrumented), take(explained))));
        // What threads wrote is due to them even after a failure.
        if let Some(mut mapped) = mapped.into_inner().filter(|_| !scratch.is_pending)
            && let Some(warning) = mapped.finish(scratch, |scratch| {
                self.replay(scratch, (Purpose::Compare, None, None), restore).map(drop)
            })?
        {
            replayed.warning = Some(warning.into());
        }
        measured
    }

    fn context(&self) -> Context<'_> {
        Context {
            gpu: self.gpu,
            profiler: self.profiler,
            family: self.queue.1,
            steps: self.steps,
            changes: &self.changes,
        }
    }

    /// One replay, which may follow an `earlier` attempt at the same run, and then `restore`. The values
    /// of an experiment are `known` before.
    unsafe fn replay(
        &self,
        scratch: &mut Scratch<'_>,
        (purpose, known, earlier): (Purpose<'_>, Option<&Values>, Option<&Attempt>),
        restore: vk::CommandBuffer,
    ) -> Result<Option<Measured>, Reason> {
        let counts_shaders = matches!(purpose, Purpose::Measure(run) if run.counts_shaders);
        let counts = (counts_shaders || known.is_some()).then(Arc::<CommandValues>::default);
        counts.iter().zip(known).for_each(|(counts, known)| counts.set(known.clone()));
        let (handles, recorded) = self.rerecord(scratch.pool, purpose, counts.as_ref())?;
        let mut measured = None;
        if recorded.is_empty() {
            scratch.run(&[&handles[..], &[restore]].concat())?;
        } else {
            let (submission, queries) =
                self.profiler.submit_replay(&recorded).map_err(|error| error.to_string())?;
            let (attempt, start) = (submission.attempt(), Instant::now());
            attempt.iter().zip(earlier).for_each(|(attempt, earlier)| attempt.follow(earlier));
            submission
                .submit(scratch.queue, vk::Fence::null())
                .map_err(|error| error.to_string())?;
            scratch.run(&[restore])?;
            (attempt.is_none() && counts.is_none())
                .then(|| self.profiler.expect_duration(Some(start.elapsed())));
            let shaders = self
                .changes
                .counting
                .as_ref()
                .zip(counts.filter(|_| counts_shaders))
                .map(|(counting, counts)| counting.read(&counts));
            self.profiler.collect(&queries);
            measured =
                Some(Measured { recorded, queries, attempt, shaders: shaders.unwrap_or_default() });
        }
        scratch.free(&handles);
        Ok(measured)
    }

    /// A command buffer for each primary, and what each has recorded if they measure.
    unsafe fn rerecord(
        &self,
        pool: vk::CommandPool,
        purpose: Purpose<'_>,
        counts: Option<&Arc<CommandValues>>,
    ) -> Result<(Vec<vk::CommandBuffer>, Vec<Arc<Recorded>>), Reason> {
        let (profiler, mut all) = (self.profiler, (Vec::new(), Vec::new()));
        let mut recorder = Recorder::new(
            self.gpu,
            &profiler.device.objects,
            self.steps,
            &self.changes,
            (purpose, counts.map(|counts| &**counts)),
        );
        for positions in &self.steps.primaries {
            let (handle, recorded) = scratch::record(self.gpu, pool, |handle| {
                let target = CommandBuffer::new(handle, self.queue.1);
                let target =
                    counts.cloned().into_iter().fold(target, CommandBuffer::command_values);
                let sampler = match purpose {
                    Purpose::Measure(run) => {
                        Some(profiler.sampler(target, Some(run), positions.start)?)
                    }
                    Purpose::Substitute => Some(profiler.sampler(target, None, positions.start)?),
                    _ => None,
                };
                recorder.primary(handle, positions.clone(), sampler)
            })?;
            all.0.push(handle);
            all.1.extend(recorded.map_err(|error| error.to_string())?.map(Arc::new));
        }
        Ok(all)
    }

    /// Whether barriers of the program's command buffers have been made, so that those cannot run.
    pub(super) fn needs_substitute(&self) -> bool {
        !self.changes.one_time.is_empty()
    }

    pub(super) unsafe fn substitute(&self) -> Result<Substitute, Reason> {
        let pool = scratch::new_pool(self.gpu, self.queue.1)?;
        let made =
            self.rerecord(pool, Purpose::Substitute, None).and_then(|(handles, recorded)| {
                let fence = self
                    .gpu
                    .device
                    .create_fence(&Default::default(), None)
                    .map_err(failed("vkCreateFence"))?;
                Ok(Substitute { buffers: handles.into_iter().zip(recorded).collect(), pool, fence })
            });
        made.inspect_err(|_| self.gpu.device.destroy_command_pool(pool, None))
    }
}

/// A copy of a batch's command buffers, with all of their side effects.
pub(super) struct Substitute {
    pub(super) buffers: Vec<(vk::CommandBuffer, Arc<Recorded>)>,
    pool: vk::CommandPool,
    fence: vk::Fence,
}

impl Substitute {
    /// Follows its submission. If its end cannot be seen, it is never freed.
    pub(super) unsafe fn submitted(self, gpu: &Gpu, queue: vk::Queue) -> Option<Self> {
        gpu.device.queue_submit(queue, &[], self.fence).ok().map(|()| self)
    }

    pub(super) unsafe fn free_finished(all: &mut Vec<Self>, gpu: &Gpu) {
        all.extract_if(.., |one| gpu.device.get_fence_status(one.fence) == Ok(true))
            .for_each(|one| one.free(gpu));
    }

    /// The program's own work has finished, and so the fence soon signals.
    pub(super) unsafe fn free(self, gpu: &Gpu) {
        const LIMIT_NS: u64 = 2_000_000_000;
        if gpu.device.wait_for_fences(&[self.fence], true, LIMIT_NS) != Err(vk::Result::TIMEOUT) {
            gpu.device.destroy_command_pool(self.pool, None);
            gpu.device.destroy_fence(self.fence, None);
        }
    }
}
