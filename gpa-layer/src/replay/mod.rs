//! Running a batch once for each pass, at the moment that the program submits it.
//!
//! The batch's stored commands become `steps`, whose `effects` say what may be written. Once the
//! device is idle, a `snapshot` saves that. For each pass the steps are recorded again by
//! `rerecord`, run, and undone. Then the real run follows, with the program's signals and fence.
//!
//! A batch that cannot be replayed only has its real run, which measures one pass.

mod barriers;
mod batch;
mod bindings;
pub(crate) mod counting;
mod effects;
mod explain;
mod gpu;
mod images;
mod isolation;
mod mapped;
mod memory;
mod progress;
mod queries;
mod rerecord;
mod scratch;
mod shader_plan;
mod snapshot;
pub(crate) mod split;
mod steps;
pub(crate) mod usage;
mod variant;
mod waits;

use std::{ffi::CStr, slice, sync::OnceLock};

use ash::vk;
use batch::{Replay, Substitute};
pub(crate) use gpu::Gpu;
use memory::Blocks;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use progress::Progress;
use steps::Steps;
use waits::Patience;

use crate::{
    chain::find,
    measure::{Batch, Profiler, Replayed, launcher::fault, submit::SubmitCall},
    state::stored::NoCopy,
};

/// Why a batch is not replayed, as the end of a sentence.
type Reason = String;

/// What one replay leaves for the next.
#[derive(Default)]
struct State {
    blocks: Blocks,
    instrumented: counting::Cache,
    explained: explain::Cache,
    /// Those that the GPU may still be running.
    substitutes: Vec<Substitute>,
    /// Those of waits that timed out.
    fences: Vec<vk::Fence>,
    progress: Progress,
}

/// Replay on one device.
pub(crate) struct Replayer {
    gpu: Gpu,
    /// Why no batch can be replayed, if none can.
    refusal: OnceLock<Reason>,
    /// Held for a whole replay, and taken before `turn`.
    state: Mutex<State>,
    /// Written during a replay. Calls that use a queue, or change what it copies, read it.
    turn: RwLock<()>,
    patience: Patience,
}

impl Replayer {
    pub(crate) unsafe fn new(gpu: Gpu, info: &vk::DeviceCreateInfo<'_>) -> Self {
        let (refusal, state, turn, patience) = <(OnceLock<_>, _, _, _)>::default();
        let group = find::<vk::DeviceGroupDeviceCreateInfo<'_>>(info.p_next);
        if group.is_some_and(|group| group.physical_device_count > 1) {
            refusal.get_or_init(|| "the device is a group of GPUs".to_owned());
        }
        Self { gpu, refusal, state, turn, patience }
    }

    /// The device has a command that no hook sees, so any copy of a command buffer may lack one.
    pub(crate) fn note_unknown_command(&self, name: &CStr) {
        self.refusal.get_or_init(|| {
            format!("the program may use {}, which gpa cannot store", name.to_string_lossy())
        });
    }

    /// Whether it counts the work of shaders.
    pub(crate) fn instruments(&self) -> bool {
        self.gpu.counting.is_some()
    }

    pub(crate) fn between_replays(&self) -> RwLockReadGuard<'_, ()> {
        self.turn.read()
    }

    /// Frees all that it holds. The device is idle.
    pub(crate) unsafe fn release(&self) {
        let state = &mut *self.state.lock();
        state.substitutes.drain(..).for_each(|one| one.free(&self.gpu));
        state.blocks.free(&self.gpu);
        state.instrumented.free(&self.gpu);
        state.explained.free(&self.gpu);
        state.fences.drain(..).for_each(|fence| self.gpu.device.destroy_fence(fence, None));
    }

    /// Makes the program's submit call: batch by batch and with replays, if it is measured.
    pub(crate) unsafe fn submit<B: Batch>(
        &self,
        profiler: &Profiler,
        call: &SubmitCall<'_, B>,
    ) -> vk::Result {
        let has_work = |batch: &B| !batch.entries().is_empty();
        let run = |batches, fence| {
            let _turn = self.between_replays();
            call.run(profiler, (batches, fence), None)
        };
        if !call.batches.iter().any(has_work) {
            return run(call.batches, call.fence);
        }
        if !profiler.measures_submission() {
            self.patience.note_unmeasured_submission();
            if let Some(mut state) = self.state.try_lock() {
                Substitute::free_finished(&mut state.substitutes, &self.gpu);
                state.blocks.free(&self.gpu);
                state.instrumented.free(&self.gpu);
                state.explained.free(&self.gpu);
                state.progress.count_submission();
            }
            return run(call.batches, call.fence);
        }
        let results = (1..).zip(call.batches).map(|(end, batch)| {
            let fence = if end == call.batches.len() { call.fence } else { vk::Fence::null() };
            match has_work(batch) {
                true => self.submit_measured(profiler, call, batch, fence),
                false => run(slice::from_ref(batch), fence),
            }
        });
        results.into_iter().find(|&result| result != vk::Result::SUCCESS).unwrap_or_default()
    }

    unsafe fn submit_measured<B: Batch>(
        &self,
        profiler: &Profiler,
        call: &SubmitCall<'_, B>,
        batch: &B,
        fence: vk::Fence,
    ) -> vk::Result {
        let run = |replayed| call.run(profiler, (slice::from_ref(batch), fence), replayed);
        let recordings: Option<Vec<_>> =
            batch.entries().iter().map(|one| (call.recording)(B::buffer(one))).collect();
        let family = profiler.queues().into_iter().find(|(queue, _)| *queue == call.queue);
        let recordings = recordings.filter(|all| all.iter().all(|one| !one.is_protected));
        let (Some(recordings), Some((_, family)), Some(runs)) =
            (recordings, family, &profiler.runs)
        else {
            let _turn = self.between_replays();
            return run(None);
        };

        let own: Option<Vec<_>> = recordings.iter().map(|one| one.recorder.recorded()).collect();
        let own_has_values =
            own.as_ref().is_some_and(|all| all.iter().all(|one| !one.lacks_values()));
        let steps = Steps::of(&recordings, call.recording);
        let splits = split::is_wanted(profiler.job) && steps.as_ref().is_ok_and(split::applies_to);
        // The real run measures its pass, unless a replay would do that better.
        let real = runs.real.filter(|&real| !splits && !runs.all[real].isolates);
        let real = real.filter(|_| own_has_values || (own.is_none() && runs.all.len() == 1));
        let wanted: Vec<usize> = (0..runs.all.len()).filter(|&run| Some(run) != real).collect();
        let is_unstored = matches!(steps, Err(NoCopy::NotStored));
        let steps = match (steps, self.refusal.get()) {
            (_, Some(refusal)) => Err(refusal.clone()),
            (Err(NoCopy::NotStored), _) => Err("it was recorded before the trigger".to_owned()),
            (Err(NoCopy::Uncopyable(name)), _) => {
                Err(format!("its {} points at a structure that gpa cannot copy", name.text()))
            }
            (Ok(steps), None) => Ok(steps),
        };

        let [waits, _] = batch.semaphores();
        if !wanted.is_empty() && steps.is_ok() {
            self.patience.give_other_threads_time(|| profiler.awaits_program(&waits));
        }
        let state = &mut *self.state.lock();
        Substitute::free_finished(&mut state.substitutes, &self.gpu);
        state.progress.count_submission();
        let (mut replayed, mut turn) = (Replayed::default(), None);
        let mut replay = steps
            .as_ref()
            .map(|steps| Replay::new(&self.gpu, profiler, (call.queue, family), steps));
        if !wanted.is_empty() {
            let outcome = replay.as_mut().map_err(|reason| (*reason).clone()).and_then(|replay| {
                turn = Some(self.patience.take_turn(&self.turn, profiler, &waits)?);
                replayed.has_stalled = true;
                replay.run(state, &self.patience, &waits, &wanted, &mut replayed)
            });
            outcome.unwrap_or_else(|reason| replayed.fail(&reason));
        }
        let _turn = turn.is_none().then(|| self.between_replays());

        let needs_samples = replayed.recorded.is_none() && !own_has_values;
        let replay = replay.ok().filter(|replay| needs_samples || replay.needs_substitute());
        let substitute = replay.and_then(|replay| replay.substitute().map_err(fault).ok());
        replayed.substitute = substitute.as_ref().map(|one| one.buffers.clone());
        if is_unstored || (own.is_none() && replayed.recorded.is_none() && substitute.is_none()) {
            profiler.note_unseen_work();
        }
        let result = run(Some(&replayed));
        state.substitutes.extend(substitute.and_then(|one| one.submitted(&self.gpu, call.queue)));
        result
    }
}
