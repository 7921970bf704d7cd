//! The order in which frames, repeats and passes are measured.

use std::ops::RangeInclusive;

/// One frame to measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Step {
    /// The number under which it is reported.
    pub(super) frame: u32,
    pub(super) pass: usize,
    pub(super) repeat: u32,
}

/// The steps that are left. There may be many millions, so each is made when its turn comes.
#[derive(Default)]
pub(super) struct Steps {
    pub(super) current: Option<Step>,
    later: Option<Box<dyn Iterator<Item = Step> + Send>>,
}

impl Steps {
    pub(super) fn new(frames: RangeInclusive<u32>, repeats: u32, passes: Vec<usize>) -> Self {
        let rounds = frames.flat_map(move |frame| (0..repeats).map(move |repeat| (frame, repeat)));
        let mut all = rounds.flat_map(move |(frame, repeat)| {
            passes.clone().into_iter().map(move |pass| Step { frame, pass, repeat })
        });
        Self { current: all.next(), later: Some(Box::new(all)) }
    }

    pub(super) fn advance(&mut self) {
        self.current = self.later.as_mut().and_then(Iterator::next);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_steps_come_pass_by_pass_and_repeat_by_repeat() {
        let mut steps = Steps::new(7..=u32::MAX, 2, vec![0, 3]);
        for (frame, repeat, pass) in [(7, 0, 0), (7, 0, 3), (7, 1, 0), (7, 1, 3), (8, 0, 0)] {
            assert_eq!(steps.current, Some(Step { frame, pass, repeat }));
            steps.advance();
        }
    }
}
