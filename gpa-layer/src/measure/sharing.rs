//! A command buffer has one set of queries, so it must not run on two queues at once.

use std::{sync::Arc, time::Duration};

use ash::vk;
use gpa_core::backend::InjectedSession;
use gpa_vulkan::Vulkan;
use parking_lot::Mutex;

use super::frame::{Entry, real_runs};

/// What one queue ran: all of a measured frame, or else a single submission.
pub(super) type QueueLog = Arc<Mutex<Vec<Entry>>>;

/// One submission of a command buffer.
#[derive(Clone)]
pub(super) struct Use {
    pub(super) queue: vk::Queue,
    pub(super) queue_log: QueueLog,
    pub(super) is_measured: bool,
}

/// Where a command buffer for simultaneous use last ran.
#[derive(Default)]
pub(super) struct LastRun(Mutex<Option<Use>>);

/// Holds a submission back until the same buffer has finished on another queue.
#[derive(Default)]
pub(super) struct Serialiser {
    /// The earlier one may need something that the program does later. That costs one wait, not
    /// one in every frame.
    has_timed_out: bool,
}

impl Serialiser {
    /// Says whether a measured use may overlap with another even so, which costs both their values.
    pub(super) fn wait(
        &mut self,
        session: &InjectedSession<Vulkan>,
        last: &LastRun,
        next: &Use,
        limit: Duration,
    ) -> bool {
        let earlier = last.0.lock().replace(next.clone());
        let Some(earlier) = earlier.filter(|earlier| earlier.queue != next.queue) else {
            return false;
        };
        let limit = if self.has_timed_out { Duration::ZERO } else { limit };
        let [of_earlier, of_next] = [&earlier, next].map(|one| real_runs(&one.queue_log.lock()));
        let overlaps = !session.wait(&of_earlier, limit);
        if overlaps {
            self.has_timed_out = true;
            [of_earlier, of_next].iter().for_each(|all| session.abandon_unfinished(all));
        }
        overlaps && (earlier.is_measured || next.is_measured)
    }
}
