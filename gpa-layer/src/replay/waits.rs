//! Waiting until a batch has the device to itself, but never for something that may not come.

use std::{
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use ash::vk;
use parking_lot::{RwLock, RwLockWriteGuard};

use super::{Reason, scratch::Scratch};
use crate::measure::Profiler;

/// How long another thread gets to submit or make a signal that a batch waits for.
const SIGNAL_LIMIT: Duration = Duration::from_millis(250);
/// How long earlier work may take, beyond twice the longest replay.
const IDLE_LIMIT: Duration = Duration::from_secs(10);
/// The same once that has not been enough, until it is.
const SHORT_LIMIT: Duration = Duration::from_millis(100);

const BLOCKED: &str =
    "it or earlier work waits for a timeline value that the program has yet to signal";
const BUSY: &str = "earlier work did not finish in time";

/// A wait that was in vain is not made again for every batch.
#[derive(Default)]
pub(super) struct Patience {
    has_missed_signal: AtomicBool,
    has_timed_out: AtomicBool,
    /// In microseconds.
    longest_run: AtomicU64,
}

impl Patience {
    pub(super) fn note_run(&self, duration: Duration) {
        self.longest_run.fetch_max(duration.as_micros() as u64, Relaxed);
    }

    fn limit(&self) -> Duration {
        let base = if self.has_timed_out.load(Relaxed) { SHORT_LIMIT } else { IDLE_LIMIT };
        base + 2 * Duration::from_micros(self.longest_run.load(Relaxed))
    }

    /// It holds no lock, so that they can submit.
    pub(super) fn give_other_threads_time(&self, awaits_program: impl Fn() -> bool) {
        let deadline = Instant::now() + SIGNAL_LIMIT;
        while !self.has_missed_signal.load(Relaxed) && awaits_program() {
            thread::sleep(Duration::from_millis(1));
            self.has_missed_signal.fetch_or(Instant::now() > deadline, Relaxed);
        }
    }

    /// What happened in one measured frame says little about the next trigger's.
    pub(super) fn note_unmeasured_submission(&self) {
        self.has_missed_signal.store(false, Relaxed);
    }

    /// Keeps other threads from the queues, if all that has been submitted can finish without them.
    pub(super) fn take_turn<'a>(
        &self,
        turn: &'a RwLock<()>,
        profiler: &Profiler,
        waits: &[(vk::Semaphore, u64)],
    ) -> Result<RwLockWriteGuard<'a, ()>, Reason> {
        let can_finish = || if profiler.awaits_program(waits) { Err(BLOCKED) } else { Ok(()) };
        // A thread that waits for a blocked queue holds the lock.
        can_finish()?;
        let turn = turn
            .try_write_for(self.limit())
            .ok_or(BUSY)
            .inspect_err(|_| self.has_timed_out.store(true, Relaxed))?;
        Ok(can_finish().map(|()| turn)?)
    }

    /// Waits for a batch's semaphores, and for every queue. The semaphores are left as they were.
    pub(super) unsafe fn wait_until_idle(
        &self,
        profiler: &Profiler,
        waits: &[(vk::Semaphore, u64)],
        scratch: &mut Scratch<'_>,
        abandoned: &mut Vec<vk::Fence>,
    ) -> Result<(), Reason> {
        let (semaphores, values): (Vec<_>, Vec<_>) = waits.iter().copied().unzip();
        let is_binary =
            |semaphore: &vk::Semaphore| !profiler.device.objects.timelines.contains(*semaphore);
        let binary: Vec<_> = semaphores.iter().copied().filter(is_binary).collect();
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; waits.len()];
        let mut timeline =
            vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&values);
        let mut wait =
            vk::SubmitInfo::default().wait_semaphores(&semaphores).wait_dst_stage_mask(&stages);
        if binary.len() < waits.len() {
            wait = wait.push_next(&mut timeline);
        }
        let batches = [wait, vk::SubmitInfo::default().signal_semaphores(&binary)];
        let batches = &batches[..usize::from(!waits.is_empty()) + usize::from(!binary.is_empty())];

        let (own, deadline) = (scratch.queue, Instant::now() + self.limit());
        let others =
            profiler.queues().into_iter().map(|(queue, _)| queue).filter(|&queue| queue != own);
        for (queue, batches) in others.map(|queue| (queue, &[][..])).chain([(own, batches)]) {
            if !scratch.submit_and_wait(
                queue,
                batches,
                deadline.saturating_duration_since(Instant::now()),
            )? {
                abandoned.push(scratch.abandon_fence());
                self.has_timed_out.store(true, Relaxed);
                return Err(BUSY.into());
            }
        }
        self.has_timed_out.store(false, Relaxed);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_missed_signal_ends_the_waiting_only_until_the_next_trigger() {
        let patience = Patience::default();
        let waits = || {
            let has_asked = Cell::new(false);
            patience.give_other_threads_time(|| !has_asked.replace(true));
            has_asked.get()
        };
        patience.give_other_threads_time(|| true);
        assert!(!waits());
        patience.note_unmeasured_submission();
        assert!(waits());
    }
}
