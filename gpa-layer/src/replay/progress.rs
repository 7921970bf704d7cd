//! Telling the command how far the replays of a frame have come.

use std::time::{Duration, Instant};

use crate::{
    measure::launcher::{frame, log},
    protocol::Event,
};

const PERIOD: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Progress {
    frame: u32,
    /// How many submissions that frame has had, and how many the one before had.
    submissions: [u32; 2],
    reported: Option<Instant>,
}

impl Progress {
    pub(super) fn count_submission(&mut self) {
        if std::mem::replace(&mut self.frame, frame()) != self.frame {
            self.submissions = [0, self.submissions[0]];
        }
        self.submissions[0] = self.submissions[0].saturating_add(1);
    }

    pub(super) fn report(&mut self, run: usize, runs: usize) {
        if self.reported.is_none_or(|then| then.elapsed() >= PERIOD) {
            self.reported = Some(Instant::now());
            let [so_far, submissions] = self.submissions;
            log(Event::Replaying {
                submission: so_far.saturating_sub(1),
                submissions,
                run: run as u32,
                runs: runs as u32,
            });
        }
    }
}
