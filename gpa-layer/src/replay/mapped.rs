//! Undoing a replay in memory that another thread may write meanwhile.
//!
//! A shader may write any part of its range, and the program's threads any other part. So only words
//! that have changed are put back. The GPU changes the same words in the same way in every run, and a
//! thread does not: what a thread wrote is found by comparing runs, and written again at the end.

use std::{
    ops::Range,
    thread,
    time::{Duration, Instant},
};

use ash::vk;

use super::{
    Reason,
    memory::Location,
    scratch::{Buffer, Scratch},
    snapshot::{Packed, reversed},
};

/// How long the memory is watched before the first replay.
const FIRST_WATCH: Duration = Duration::from_micros(500);
/// The least and the most that it is watched when runs keep differing.
const LATER_WATCH: Range<Duration> = Duration::from_millis(5)..Duration::from_millis(500);
/// How many further runs may show that runs agree: before that second watch, and after it.
const FURTHER_RUNS: [u32; 2] = [3, 2];
/// So many unchanged words between two changed ones are copied too, which makes for fewer regions.
const LONGEST_GAP: usize = 16;

/// The positions at which two lists of words differ.
fn differences<'a>(a: &'a [u32], b: &'a [u32]) -> impl Iterator<Item = usize> + 'a {
    const CHUNK: usize = 256;
    let chunks =
        (0..).step_by(CHUNK).zip(a.chunks(CHUNK).zip(b.chunks(CHUNK))).filter(|(_, (a, b))| a != b);
    chunks.flat_map(|(first, (a, b))| {
        (first..).zip(a.iter().zip(b)).filter(|(_, (a, b))| a != b).map(|(at, _)| at)
    })
}

/// Rising positions as runs, which may hold gaps of this length.
fn runs(positions: impl Iterator<Item = usize>, gap: usize) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for position in positions {
        match runs.last_mut().filter(|last| position <= last.end + gap) {
            Some(last) => last.end = position + 1,
            None => runs.push(position..position + 1),
        }
    }
    runs
}

/// What the runs so far have left in the memory, before each was undone.
#[derive(Default)]
struct History {
    /// That of the last run.
    last: Vec<u32>,
    /// Empty while all runs agree. For a word on which they do not, the last value that it was changed to.
    irregular: Vec<u32>,
    /// Whether another run would tell nothing new.
    is_settled: bool,
}

impl History {
    fn add(&mut self, saved: &[u32], current: &[u32]) {
        self.is_settled = current == if self.last.is_empty() { saved } else { &self.last };
        if !self.is_settled && !self.last.is_empty() {
            if self.irregular.is_empty() {
                self.irregular = saved.to_vec();
            }
            for at in differences(current, &self.last) {
                self.irregular[at] =
                    if current[at] == saved[at] { self.last[at] } else { current[at] };
            }
        }
        if !self.is_settled || self.last.is_empty() {
            self.last = current.to_vec();
        }
    }

    /// The words that threads wrote, if any thread did. The last run has only the GPU's, if it is settled.
    fn words_of_threads<'a>(&'a self, saved: &'a [u32]) -> impl Iterator<Item = usize> + 'a {
        differences(&self.irregular, saved)
            .filter(|&at| !self.is_settled || self.last[at] == saved[at])
    }
}

pub(super) struct Mapped {
    ranges: Packed,
    /// Their words at the start, and when they were last read.
    saved: Buffer,
    current: Buffer,
    /// Reads them.
    read: vk::CommandBuffer,
    history: History,
}

impl Mapped {
    /// `None` if there are no ranges.
    pub(super) unsafe fn new(
        ranges: Packed,
        scratch: &mut Scratch<'_>,
    ) -> Result<Option<Self>, Reason> {
        if ranges.size == 0 {
            return Ok(None);
        }
        let mut buffer = || scratch.buffer(ranges.size, Location::Host, Default::default());
        let (saved, current) = (buffer()?, buffer()?);
        // No copy writes the rest of a last word.
        for copy in ranges.buffers.iter().flat_map(|(_, copies)| copies) {
            let last = ((copy.dst_offset + copy.size - 1) / 4) as usize;
            (saved.words()[last], current.words()[last]) = (0, 0);
        }
        let read = scratch.record(|handle| ranges.copy_to(scratch.gpu, handle, current.handle))?;
        Ok(Some(Self { ranges, saved, current, read, history: History::default() }))
    }

    /// Saves the words. It fails if a thread is writing them, which a replay could only disturb.
    pub(super) unsafe fn save(&self, scratch: &mut Scratch<'_>) -> Result<(), Reason> {
        let gpu = scratch.gpu;
        scratch.run_once(|handle| self.ranges.copy_to(gpu, handle, self.saved.handle))?;
        match self.changes_within(FIRST_WATCH, scratch)? {
            true => {
                Err("another thread is writing mapped memory that its shaders may write too".into())
            }
            false => Ok(()),
        }
    }

    unsafe fn changes_within(
        &self,
        time: Duration,
        scratch: &mut Scratch<'_>,
    ) -> Result<bool, Reason> {
        thread::sleep(time);
        scratch.run(&[self.read])?;
        Ok(self.current.words() != self.saved.words())
    }

    /// Follows each run.
    pub(super) unsafe fn undo(&mut self, scratch: &mut Scratch<'_>) -> Result<(), Reason> {
        scratch.run(&[self.read])?;
        let (saved, current) = (&*self.saved.words(), &*self.current.words());
        self.write(self.saved, &runs(differences(current, saved), LONGEST_GAP), scratch)?;
        self.history.add(saved, current);
        Ok(())
    }

    /// Follows the last replay, and makes further ones with `run` if it must. Says whether it found
    /// words of a thread's. Runs that never agree while the memory is still between them are the GPU's.
    pub(super) unsafe fn finish(
        &mut self,
        scratch: &mut Scratch<'_>,
        mut run: impl FnMut(&mut Scratch<'_>) -> Result<(), Reason>,
    ) -> Result<bool, Reason> {
        let (mut is_active, mut duration) = (false, Duration::ZERO);
        for (round, further) in FURTHER_RUNS.into_iter().enumerate() {
            if round > 0 && !self.history.is_settled {
                is_active = self.changes_within(
                    (2 * duration).clamp(LATER_WATCH.start, LATER_WATCH.end),
                    scratch,
                )?;
            }
            for _ in 0..further {
                if !self.history.is_settled && !is_active {
                    let start = Instant::now();
                    run(scratch).and_then(|()| self.undo(scratch))?;
                    duration = start.elapsed();
                }
            }
        }
        let (saved, history) = (&*self.saved.words(), &self.history);
        if !(history.is_settled || is_active) || history.words_of_threads(saved).next().is_none() {
            return Ok(false);
        }
        // A word that has changed again since it was undone is newer.
        scratch.run(&[self.read])?;
        let current = self.current.words();
        let lost = runs(history.words_of_threads(saved).filter(|&at| current[at] == saved[at]), 0);
        lost.iter()
            .for_each(|run| current[run.clone()].copy_from_slice(&history.irregular[run.clone()]));
        self.write(self.current, &lost, scratch).map(|()| true)
    }

    /// Copies rising runs of words from `source` to the program's buffers.
    unsafe fn write(
        &self,
        source: Buffer,
        runs: &[Range<usize>],
        scratch: &mut Scratch<'_>,
    ) -> Result<(), Reason> {
        if runs.is_empty() {
            return Ok(());
        }
        let gpu = scratch.gpu;
        let parts_of = |whole: &vk::BufferCopy| {
            let (whole, end) = (*whole, whole.dst_offset + whole.size);
            let first = runs.partition_point(|run| 4 * run.end as u64 <= whole.dst_offset);
            runs[first..].iter().take_while(move |run| 4 * (run.start as u64) < end).map(
                move |run| {
                    let start = whole.dst_offset.max(4 * run.start as u64);
                    let (src_offset, size) = (
                        whole.src_offset + start - whole.dst_offset,
                        end.min(4 * run.end as u64) - start,
                    );
                    reversed(&vk::BufferCopy { src_offset, dst_offset: start, size })
                },
            )
        };
        scratch.run_once(|handle| {
            for (buffer, copies) in &self.ranges.buffers {
                let parts: Vec<_> = copies.iter().flat_map(parts_of).collect();
                (!parts.is_empty())
                    .then(|| gpu.device.cmd_copy_buffer(handle, source.handle, *buffer, &parts));
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word that is taken for a thread's after these runs, with the value that it gets.
    fn of_threads(runs: &[[u32; 3]]) -> (bool, Vec<(usize, u32)>) {
        let (mut history, saved) = (History::default(), [0; 3]);
        runs.iter().for_each(|run| history.add(&saved, run));
        (
            history.is_settled,
            history.words_of_threads(&saved).map(|at| (at, history.irregular[at])).collect(),
        )
    }

    #[test]
    fn a_word_that_changes_in_some_runs_only_is_a_threads() {
        assert_eq!(of_threads(&[[0; 3]]), (true, vec![]));
        assert_eq!(of_threads(&[[1, 0, 0]]), (false, vec![]));
        assert_eq!(of_threads(&[[1, 0, 0], [1, 0, 0]]), (true, vec![]));
        assert_eq!(
            of_threads(&[[1, 7, 0], [1, 0, 8], [1, 0, 9], [1, 0, 0], [1, 0, 0]]),
            (true, vec![(1, 7), (2, 9)])
        );
        assert_eq!(of_threads(&[[1, 0, 0], [2, 0, 0], [2, 0, 0]]), (true, vec![]));
    }

    #[test]
    fn only_short_gaps_are_bridged() {
        assert_eq!(runs([1, 2, 4, 9].into_iter(), 1), [1..5, 9..10]);
        assert_eq!(runs([1, 2, 4].into_iter(), 0), [1..3, 4..5]);
    }
}
