//! Saving a device's frames: when the GPU has finished them, from time to time, and at the end.

use std::time::{Duration, Instant};

use gpa_core::backend::InjectedSubmission;
use gpa_vulkan::Vulkan;

use super::{
    frame::Frame,
    launcher::{self, fault, frame, log},
    profiler::{CALL_LIMIT, Profiler, State},
    rows,
    steps::Step,
};
use crate::protocol::{Event, SavedFrame};

/// How long to wait for the GPU to finish frames that cannot be saved later.
const FINISH_LIMIT: Duration = Duration::from_secs(30);
/// The same for work that has probably finished, or that cannot.
const SHORT_LIMIT: Duration = Duration::from_millis(20);

const CHECKPOINT: &str =
    "frame 0 may be incomplete: it holds only what had run when it was last saved";

/// Who saves a checkpoint.
#[derive(Clone, Copy)]
pub(super) enum Saver {
    /// A thread of the program, after a wait for the GPU.
    Program,
    Watcher,
}

/// Why a device's profiling ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Destroyed,
    /// The process exits, though its exit handlers may still submit work.
    Exit,
    /// The command is about to end the process.
    Stop,
}

impl Profiler {
    /// `limit`, unless the GPU waits for something that only the program can do.
    fn worth_waiting(&self, limit: Duration) -> Duration {
        let is_blocked = self.device.objects.awaits_program(&self.device.semaphore_value);
        if is_blocked { SHORT_LIMIT } else { limit }
    }

    /// Saves the frames that the GPU has finished, and says whether no more will come. With
    /// `waits`, it gives the GPU a little time; a frame that needs more is left for later.
    pub(super) fn save_finished(&self, waits: bool) -> bool {
        let limit = if waits { self.worth_waiting(CALL_LIMIT) } else { Duration::ZERO };
        let Some(_saving) = self.saving.try_lock_for(limit) else { return false };
        let mut frames = std::mem::take(&mut self.state.lock().unsaved);
        let deadline = Instant::now() + limit;
        frames.retain(|(step, ran)| {
            let has_finished = self.wait(ran, deadline);
            if has_finished {
                self.save(*step, ran, &[], None, None);
            }
            !has_finished
        });
        let mut state = self.state.lock();
        state.unsaved.splice(..0, frames);
        state.steps.current.is_none() && state.unsaved.is_empty()
    }

    pub(super) fn save_group(
        &self,
        step: Step,
        ran: &Frame,
        earlier: &[Vec<InjectedSubmission<Vulkan>>],
    ) {
        self.wait(ran, Instant::now() + self.worth_waiting(FINISH_LIMIT));
        self.save(step, ran, earlier, None, None);
    }

    /// The frame that is going on, if it is measured and can be read before its end.
    fn current_frame(&self, state: &State) -> Option<(Step, Frame)> {
        let step = self.step(state, frame()).filter(|step| self.groups[step.pass].is_none())?;
        Some((step, state.frame_so_far())).filter(|(_, ran)| !state.is_mixed && !ran.0.is_empty())
    }

    /// Saves the first frame so far, which is all that a program that never presents has, in case
    /// it crashes. Each time takes a small share of the time since the last.
    pub(super) fn checkpoint(&self, saver: Saver) {
        if frame() != 0 {
            return;
        }
        let Some(mut checkpoints) = self.saving.try_lock_for(CALL_LIMIT) else { return };
        let (start, (saved, was_finished)) = (Instant::now(), checkpoints.saved);
        let (current, submitted) = {
            let state = self.state.lock();
            let is_early = checkpoints.next[saver as usize].is_some_and(|next| start < next);
            if is_early || frame() != 0 || (state.submitted == saved && was_finished) {
                return;
            }
            (self.current_frame(&state), state.submitted)
        };
        let Some((step, ran)) = current else { return };
        let limit = if let Saver::Program = saver { SHORT_LIMIT } else { Duration::ZERO };
        let has_finished = self.wait(&ran, start + limit);
        if submitted != saved || has_finished {
            self.save(step, &ran, &[], Some(0), Some(CHECKPOINT));
            checkpoints.saved = (submitted, has_finished);
        }
        checkpoints.next[saver as usize] = Some(start + 20 * start.elapsed());
    }

    /// Saves all that is left.
    pub(super) fn finish(&self, ending: Ending) {
        // At exit, another thread may have stopped inside a hook.
        let Some(mut checkpoints) = self.saving.try_lock_for(FINISH_LIMIT) else { return };
        let Some(mut state) = self.state.try_lock_for(CALL_LIMIT) else { return };
        let mut whole = std::mem::take(&mut state.unsaved);
        whole.extend(state.fallback.take());
        // Another device may end the frame that this one is destroyed in.
        let is_kept = state.is_busy && (frame() == 0 || ending == Ending::Destroyed);
        let current = is_kept.then(|| self.current_frame(&state)).flatten();
        (state.is_busy, checkpoints.saved) = (false, (state.submitted, true));
        drop(state);

        let limit = if ending == Ending::Stop { CALL_LIMIT } else { FINISH_LIMIT };
        let deadline = Instant::now() + self.worth_waiting(limit);
        let current = current.iter().map(|frame| (frame, Some(self::frame())));
        for ((step, ran), unfinished_frame) in
            whole.iter().map(|frame| (frame, None)).chain(current)
        {
            let incomplete = match self.wait(ran, deadline) {
                _ if unfinished_frame.is_some() && ending == Ending::Stop => Some(CHECKPOINT),
                false => Some("the program ended before the GPU had finished its work"),
                true => None,
            };
            self.save(*step, ran, &[], unfinished_frame, incomplete);
        }
        log(Event::Frames(frame()));
        if ending != Ending::Stop {
            log(Event::Ended { device: self.number, destroyed: ending == Ending::Destroyed });
        }
    }

    fn wait(&self, ran: &Frame, deadline: Instant) -> bool {
        self.session.wait(&ran.submissions(), deadline.saturating_duration_since(Instant::now()))
    }

    /// `earlier` is what ran in the other passes of its group, and `unfinished_frame` is as in [`SavedFrame`].
    fn save(
        &self,
        Step { frame, pass, repeat }: Step,
        ran: &Frame,
        earlier: &[Vec<InjectedSubmission<Vulkan>>],
        unfinished_frame: Option<u32>,
        incomplete: Option<&str>,
    ) {
        let results =
            rows::tree(ran, frame, self.context.device()).map_err(fault).and_then(|rows| {
                self.session.results(pass, &ran.submissions(), earlier, rows).map_err(fault)
            });
        let Ok(mut results) = results else { return };
        results.incomplete.extend(incomplete.map(str::to_owned));
        results.empty_frames.extend(results.is_empty().then_some(frame));
        let device = self.number;
        if let Some(file) =
            launcher::save(format_args!("{device}-{frame}-{pass}-{repeat}"), results)
        {
            log(Event::Frame {
                device,
                saved: SavedFrame { frame, pass, repeat, unfinished_frame, file },
            });
        }
    }
}
