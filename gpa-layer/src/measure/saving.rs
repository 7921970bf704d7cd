//! Saving a device's frames: when the GPU has finished them, after the program's waits, and at the end.

use std::time::{Duration, Instant};

use super::{
    frame::{Frame, Queries, Submitted},
    launcher::{self, fault, frame, log},
    profiler::{CALL_LIMIT, Profiler, State},
    results::Extent,
    steps::Step,
};
use crate::protocol::{Event, SavedFrame};

/// How long to wait for the GPU to finish frames that cannot be saved later.
const FINISH_LIMIT: Duration = Duration::from_secs(30);
/// The same for work that has probably finished, or that cannot.
const SHORT_LIMIT: Duration = Duration::from_millis(20);

const STOPPED: &str =
    "frame 0 may be incomplete: it holds only what had run when it was last saved";

/// Who saves a checkpoint.
#[derive(Clone, Copy, PartialEq, Eq)]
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

/// The saves of a first frame that is still going on.
#[derive(Default)]
pub(super) struct Checkpoints {
    /// How many submissions there had been when all that had run was last saved as a whole frame.
    whole: u64,
    /// Whether parts have been saved since.
    has_parts: bool,
    /// Whether the last wait of a thread of the program's for the layer's own fences was in vain.
    has_timed_out: bool,
}

impl Profiler {
    /// `limit`, unless the GPU waits for something that only the program can do.
    fn worth_waiting(&self, limit: Duration) -> Duration {
        if self.awaits_program(&[]) { SHORT_LIMIT } else { limit }
    }

    /// Saves the frames that the GPU has finished, and says whether no more will come. With
    /// `waits`, it gives the GPU a little time; a frame that needs more is left for later.
    pub(super) fn save_finished(&self, waits: bool) -> bool {
        let limit = if waits { self.worth_waiting(CALL_LIMIT) } else { Duration::ZERO };
        self.saving
            .try_lock_for(limit)
            .is_some_and(|_saving| self.save_unsaved(Instant::now() + limit))
    }

    /// As [`save_finished`](Self::save_finished), for one that holds `saving`.
    fn save_unsaved(&self, deadline: Instant) -> bool {
        // A frame stays in the list until it is saved, so that no one takes it for saved earlier.
        let frames = self.state.lock().unsaved.clone();
        for one in frames.iter().filter(|one| self.wait(&one.1, deadline)) {
            self.save(one.0, &one.1, &[], None);
            self.state.lock().unsaved.retain(|other| !std::sync::Arc::ptr_eq(other, one));
        }
        let state = &mut *self.state.lock();
        if state.unsaved.is_empty() && frame() > 0 {
            self.set_busy(state, false);
        }
        state.steps.current.is_none() && state.unsaved.is_empty()
    }

    pub(super) fn has_saved(&self, frame: u32) -> bool {
        self.state.lock().unsaved.iter().all(|one| one.0.frame != frame)
    }

    pub(super) fn save_group(&self, step: Step, ran: &Frame, earlier: &[Vec<Queries>]) {
        self.wait(ran, Instant::now() + self.worth_waiting(FINISH_LIMIT));
        self.save(step, ran, earlier, None);
    }

    /// The step of the frame that is going on, if it is measured and can be read before its end.
    fn current_step(&self, state: &State) -> Option<Step> {
        let step = self.step(state, frame()).filter(|&step| self.group(step).is_none());
        step.filter(|_| !state.is_mixed && state.queues.have_run() && !self.job.on_demand)
    }

    /// Saves what has finished, in case the program ends abruptly. Of the first frame, which is all that
    /// a program that never presents has, each save but the first holds only the work since the last.
    pub(super) fn checkpoint(&self, saver: Saver) {
        if !self.state.lock().is_busy {
            return;
        }
        let limit = if saver == Saver::Program { FINISH_LIMIT } else { Duration::ZERO };
        let Some(mut checkpoints) = self.saving.try_lock_for(limit) else { return };
        // The layer's fences follow the program's. Work that is really pending costs one such wait.
        let waits = saver == Saver::Program && !checkpoints.has_timed_out;
        let deadline =
            Instant::now() + if waits { SHORT_LIMIT } else { Duration::from_micros(200) };
        self.save_unsaved(deadline);
        let has_finished = |one: &Submitted| {
            self.session
                .wait(one.real.as_slice(), deadline.saturating_duration_since(Instant::now()))
        };
        let mut state = self.state.lock();
        let Some(step) = self.current_step(&state).filter(|_| frame() == 0) else { return };
        let ((part, is_pending), submitted) =
            (state.queues.take_part(has_finished), state.submitted);
        let is_first_whole = checkpoints.whole == 0 && !checkpoints.has_parts && !is_pending;
        drop(state);
        checkpoints.has_timed_out =
            is_pending && (saver == Saver::Program || checkpoints.has_timed_out);
        if is_first_whole {
            self.save(step, &part, &[], Some(0));
            checkpoints.whole = submitted;
            self.state.lock().queues.restart_parts();
        } else if !part.queues.is_empty() {
            self.save_part(step, &part);
            (checkpoints.whole, checkpoints.has_parts) = (0, true);
        }
        let state = &mut *self.state.lock();
        if !is_pending && state.submitted == submitted && state.unsaved.is_empty() {
            self.set_busy(state, false);
        }
    }

    /// Saves all that is left.
    pub(super) fn finish(&self, ending: Ending) {
        // At exit, another thread may have stopped inside a hook.
        let Some(mut checkpoints) = self.saving.try_lock_for(FINISH_LIMIT) else { return };
        let Some(mut state) = self.state.try_lock_for(CALL_LIMIT) else { return };
        let whole = std::mem::take(&mut state.unsaved);
        // Another device may end the frame that this one is destroyed in.
        let is_kept = frame() == 0 || ending == Ending::Destroyed;
        let is_saved = checkpoints.whole == state.submitted && ending != Ending::Stop;
        let current = self.current_step(&state).filter(|_| is_kept && !is_saved);
        let current = current.map(|step| (step, state.queues.frame_so_far(), Some(frame())));
        (state.is_busy, checkpoints.whole) = (false, state.submitted);
        state.queues.restart_parts();
        drop(state);

        let limit = if ending == Ending::Stop { CALL_LIMIT } else { FINISH_LIMIT };
        let deadline = Instant::now() + self.worth_waiting(limit);
        let whole = whole.into_iter().map(std::sync::Arc::unwrap_or_clone);
        for (step, mut ran, unfinished_frame) in
            whole.map(|(step, ran)| (step, ran, None)).chain(current)
        {
            ran.incomplete = match self.wait(&ran, deadline) {
                _ if unfinished_frame.is_some() && ending == Ending::Stop => Some(STOPPED),
                false => Some("the program ended before the GPU had finished its work"),
                true => ran.incomplete,
            };
            self.save(step, &ran, &[], unfinished_frame);
        }
        self.context.backend().prepare_exit();
        log(Event::Frames(frame()));
        if ending != Ending::Stop {
            log(Event::Ended { device: self.number, destroyed: ending == Ending::Destroyed });
        }
    }

    fn wait(&self, ran: &Frame, deadline: Instant) -> bool {
        self.session.wait(&ran.real_runs(), deadline.saturating_duration_since(Instant::now()))
    }

    /// `earlier` is what ran in the other passes of its group, and `unfinished_frame` is as in [`SavedFrame`].
    fn save(
        &self,
        step: Step,
        ran: &Frame,
        earlier: &[Vec<Queries>],
        unfinished_frame: Option<u32>,
    ) {
        let (Step { frame, pass, .. }, device) = (step, self.number);
        let saved = self.tables((step, ran, Extent::Whole), earlier, |repeat, results| {
            if let Some(file) =
                launcher::save(format_args!("{device}-{frame}-{pass}-{repeat}"), results)
            {
                log(Event::Frame {
                    device,
                    saved: SavedFrame { frame, pass, repeat, unfinished_frame, file },
                });
            }
        });
        saved.unwrap_or_else(fault);
    }

    fn save_part(&self, step: Step, part: &Frame) {
        let (Step { frame, pass, .. }, device) = (step, self.number);
        let saved = self.tables((step, part, Extent::Part), &[], |repeat, results| {
            if let Some((file, bytes)) = launcher::append(format_args!("{device}-parts"), results) {
                let saved = SavedFrame { frame, pass, repeat, unfinished_frame: Some(0), file };
                log(Event::Part { device, saved, bytes });
            }
        });
        saved.unwrap_or_else(fault);
    }
}
