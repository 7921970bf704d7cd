//! How far submitted work waits for and signals each timeline semaphore.

use ash::vk;
use dashmap::DashMap;

#[derive(Default)]
struct Timeline {
    awaited: u64,
    signalled: u64,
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

    /// Notes the values that submitted work waits for and signals.
    pub(crate) fn note(&self, waits: &[(vk::Semaphore, u64)], signals: &[(vk::Semaphore, u64)]) {
        let waits = waits.iter().map(|&(semaphore, value)| (semaphore, value, 0));
        for (semaphore, wait, signal) in
            waits.chain(signals.iter().map(|&(one, value)| (one, 0, value)))
        {
            if let Some(Timeline { awaited, signalled }) = self.0.get_mut(&semaphore).as_deref_mut()
            {
                (*awaited, *signalled) = (wait.max(*awaited), signal.max(*signalled));
            }
        }
    }

    /// Whether submitted work, or one of `further` waits, needs a value that only the program can
    /// still signal. `value` reads a semaphore, which is not destroyed meanwhile.
    pub(crate) fn await_program(
        &self,
        further: &[(vk::Semaphore, u64)],
        value: impl Fn(vk::Semaphore) -> Option<u64>,
    ) -> bool {
        self.0.iter().any(|timeline| {
            let further = further.iter().filter(|(semaphore, _)| semaphore == timeline.key());
            let awaited = further.map(|&(_, value)| value).fold(timeline.awaited, u64::max);
            awaited > timeline.signalled && value(*timeline.key()).is_some_and(|now| now < awaited)
        })
    }
}
