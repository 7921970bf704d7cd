//! Which process a trigger is for. Every process answers it, and one answer is kept.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use crate::{
    Program,
    profile::process::{Activity, Choice, Process, Processes},
};

/// A process that has ended no frame for this long gives way to one that has.
const ACTIVE_FOR: Duration = Duration::from_secs(2);
/// How often to list the processes that run, which takes several system calls for each thread.
const LIST_PERIOD: Duration = Duration::from_millis(250);

pub(super) fn is_active(process: &Process) -> bool {
    process.replay.is_some() || process.last_progress.is_some_and(|at| at.elapsed() < ACTIVE_FOR)
}

/// The higher, the better a target. A game starts after its launcher, so the newest comes first.
pub(super) fn rank(process: &Process) -> (bool, Option<usize>) {
    (is_active(process), process.number)
}

/// The processes that have ended.
#[derive(Default)]
pub(super) struct Ended {
    /// By position among all processes. Later ones began after the last look.
    has_ended: Vec<bool>,
    looked: Option<Instant>,
}

impl Ended {
    pub(super) fn update(&mut self, program: &Program, processes: &Processes) {
        if self.looked.is_none_or(|at| at.elapsed() >= LIST_PERIOD) {
            self.set(processes, program.processes().into_iter().map(|(id, _)| id).collect());
        }
    }

    fn set(&mut self, processes: &Processes, mut running: HashSet<u32>) {
        // After `exec`, only the last with an id is still there.
        self.has_ended = processes.all.iter().rev().map(|p| !running.remove(&p.id)).collect();
        self.has_ended.reverse();
        self.looked = Some(Instant::now());
    }

    /// The best of the processes that run and have a device.
    pub(super) fn target<'a>(
        &self,
        choice: &Choice,
        processes: &'a Processes,
    ) -> Option<&'a Process> {
        let all = processes.all.iter().enumerate();
        let running = all.filter(|&(at, _)| self.has_ended.get(at) != Some(&true)).map(|(_, p)| p);
        let has_device = |process: &&Process| {
            [Activity::Unused, Activity::Busy, Activity::Idle]
                .iter()
                .any(|&one| process.has_device(one))
        };
        running.filter(has_device).filter(|p| choice.allows(p)).max_by_key(|process| rank(process))
    }
}

#[cfg(test)]
mod tests {
    use gpa_layer::protocol::{Event, Identity, Message};

    use super::*;

    #[test]
    fn the_target_is_the_newest_process_that_ends_frames_and_is_allowed() {
        let mut processes = Processes::default();
        for (process, name, frames) in [(1, "launcher", 90), (2, "game", 5), (3, "helper", 0)] {
            let events = [
                Event::Process(Identity { name: name.into(), ..Identity::default() }),
                Event::Device { device: 0, file: String::new(), launches: vec![0] },
                Event::Frames(frames),
            ];
            events.into_iter().for_each(|event| processes.add(Message { process, event }));
        }
        let target = |choice: Choice, running: &[u32]| {
            let mut ended = Ended::default();
            ended.set(&processes, running.iter().copied().collect());
            ended.target(&choice, &processes).map(|process| process.id)
        };
        assert_eq!(target(Choice::Any, &[1, 2, 3]), Some(2));
        assert_eq!(target(Choice::Any, &[1, 3]), Some(1));
        assert_eq!(target(Choice::Any, &[3]), Some(3));
        assert_eq!(target(Choice::Given("launcher".into()), &[1, 2, 3]), Some(1));
        assert_eq!(target(Choice::Given("game".into()), &[1, 3]), None);
    }
}
