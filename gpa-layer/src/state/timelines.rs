//! Whether submitted work waits for a value of a timeline semaphore that no submitted work signals.

use ash::vk;
use dashmap::DashMap;

/// A batch's waits and its signals, each with its value.
pub(crate) type Semaphores = [Vec<(vk::Semaphore, u64)>; 2];

#[derive(Default)]
struct Timeline {
    /// The highest value that submitted work signals.
    signalled: u64,
    /// The same for work that needs nothing more from the program to run.
    unblocked: u64,
    /// The highest wait that was submitted before a signal for it, and its queue.
    early_wait: Option<(u64, vk::Queue)>,
}

/// Binary semaphores are not among them.
#[derive(Default)]
pub(crate) struct Timelines(DashMap<vk::Semaphore, Timeline>);

impl Timelines {
    pub(crate) fn add(&self, semaphore: vk::Semaphore) {
        self.0.insert(semaphore, Timeline::default());
    }

    pub(crate) fn remove(&self, semaphore: vk::Semaphore) {
        self.0.remove(&semaphore);
    }

    pub(crate) fn contains(&self, semaphore: vk::Semaphore) -> bool {
        self.0.contains_key(&semaphore)
    }

    /// Notes a batch's waits and signals.
    pub(crate) fn note(&self, queue: vk::Queue, [waits, signals]: &Semaphores) {
        for &(semaphore, value) in waits {
            if let Some(mut timeline) =
                self.0.get_mut(&semaphore).filter(|one| value > one.signalled)
            {
                timeline.early_wait = timeline.early_wait.max(Some((value, queue)));
            }
        }
        for &(semaphore, value) in signals {
            if let Some(Timeline { signalled, early_wait, .. }) =
                self.0.get_mut(&semaphore).as_deref_mut()
            {
                // A signal behind the wait on its queue, or behind such a signal, cannot end it.
                early_wait.take_if(|(awaited, own)| {
                    *own != queue && *signalled < *awaited && *awaited <= value
                });
                *signalled = value.max(*signalled);
            }
        }
    }

    /// Notes the signals of a batch that needs nothing more from the program to run.
    pub(super) fn note_unblocked(&self, signals: &[(vk::Semaphore, u64)]) {
        for (semaphore, value) in signals {
            if let Some(mut timeline) = self.0.get_mut(semaphore) {
                timeline.unblocked = timeline.unblocked.max(*value);
            }
        }
    }

    /// Whether these waits end without anything more from the program. `value` reads a semaphore.
    pub(super) fn will_reach(
        &self,
        waits: &[(vk::Semaphore, u64)],
        value: impl Fn(vk::Semaphore) -> Option<u64>,
    ) -> bool {
        waits.iter().all(|&(semaphore, awaited)| {
            self.0.get(&semaphore).is_none_or(|timeline| {
                awaited <= timeline.unblocked || value(semaphore).is_none_or(|now| awaited <= now)
            })
        })
    }

    /// Whether submitted work, or one of `further` waits, needs a value that only the program can
    /// still signal. `value` reads a semaphore, which is not destroyed meanwhile.
    pub(crate) fn await_program(
        &self,
        further: &[(vk::Semaphore, u64)],
        value: impl Fn(vk::Semaphore) -> Option<u64>,
    ) -> bool {
        self.0.iter().any(|timeline| {
            let further = further
                .iter()
                .filter(|&&(one, value)| one == *timeline.key() && value > timeline.signalled);
            let awaited = further
                .map(|&(_, value)| value)
                .chain(timeline.early_wait.map(|(value, _)| value))
                .max();
            awaited.is_some_and(|awaited| value(*timeline.key()).is_some_and(|now| now < awaited))
        })
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::Handle;

    use super::*;

    /// Each batch has its queue, and what it waits for and signals; the semaphore stays at 0.
    fn is_blocked(batches: &[(u64, u64, u64)]) -> bool {
        let (timelines, semaphore) = (Timelines::default(), vk::Semaphore::from_raw(1));
        timelines.add(semaphore);
        for &(queue, wait, signal) in batches {
            timelines.note(
                Handle::from_raw(queue),
                &[wait, signal].map(|value| vec![(semaphore, value)]),
            );
        }
        timelines.await_program(&[], |_| Some(0))
    }

    #[test]
    fn only_a_signal_that_can_run_first_ends_a_wait() {
        assert!(!is_blocked(&[(1, 0, 1), (1, 1, 2)]));
        assert!(!is_blocked(&[(1, 1, 0), (2, 0, 1)]));
        assert!(is_blocked(&[(1, 1, 2)]));
        assert!(is_blocked(&[(1, 1, 0), (1, 0, 5)]));
        assert!(is_blocked(&[(1, 1, 2), (2, 2, 3)]));
    }
}
