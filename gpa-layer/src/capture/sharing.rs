//! A command buffer has one set of queries, so it must not run on two queues at once.

use std::{sync::Arc, time::Duration};

use ash::vk;
use gpa_core::backend::{Tap, TapFrame};
use gpa_vulkan::Vulkan;
use parking_lot::Mutex;

/// Submissions to one queue: all of a measured frame, or else a single one.
pub(super) type Submissions = Arc<Mutex<TapFrame<Vulkan>>>;

#[derive(Clone)]
pub(super) struct Run {
    pub(super) queue: vk::Queue,
    pub(super) among: Submissions,
    pub(super) measured: bool,
}

/// Where a command buffer for simultaneous use last ran.
#[derive(Default)]
pub(crate) struct LastRun(Mutex<Option<Run>>);

/// Holds a run back until the same buffer has finished on another queue.
#[derive(Default)]
pub(super) struct Turns {
    /// The earlier run may need something that the program does later. That costs one wait, not
    /// one in every frame.
    has_waited_in_vain: bool,
}

impl Turns {
    /// Says whether a measured run may overlap with another even so, which costs both their values.
    pub(super) fn take(
        &mut self,
        tap: &Tap<Vulkan>,
        last: &LastRun,
        run: &Run,
        limit: Duration,
    ) -> bool {
        let earlier = last.0.lock().replace(run.clone());
        let Some(earlier) = earlier.filter(|earlier| earlier.queue != run.queue) else {
            return false;
        };
        let limit = if self.has_waited_in_vain { Duration::ZERO } else { limit };
        let overlaps = !tap.wait(&earlier.among.lock(), limit);
        if overlaps {
            self.has_waited_in_vain = true;
            [&earlier, run].into_iter().for_each(|run| tap.give_up_unfinished(&run.among.lock()));
        }
        overlaps && (earlier.measured || run.measured)
    }
}
