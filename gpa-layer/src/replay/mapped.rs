//! Undoing a replay in memory that another thread may write meanwhile.
//!
//! A shader may write any part of its range, and the program's threads any other part. So only words
//! that have changed are put back. The GPU changes the same words in every run, and a thread does not:
//! what a thread wrote is found by comparing runs, and written again at the end.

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
/// How many further runs may show that runs agree, both before that second watch and after it.
const FURTHER_RUNS: u32 = 3;
/// More regions than these could take the GPU so long that it is reset.
const MOST_REGIONS: usize = 1 << 16;
/// Only to avoid that, so many unchanged words between two changed ones are copied too. A thread
/// may be writing them.
const LONGEST_GAP: usize = 16;

const KEPT: &str = "while a submission was replayed, another thread wrote mapped memory that its shaders may write too; those words were told apart by comparing the replays, and kept, but --relaunch is the sure way";
const UNDONE: &str = "each replay of a submission changed other words of mapped memory, and all were undone; if another thread wrote some of them, use --relaunch";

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

/// The words to copy so that these are among them.
fn regions<I: Iterator<Item = usize>>(positions: impl Fn() -> I) -> Vec<Range<usize>> {
    let exact = runs(positions(), 0);
    if exact.len() <= MOST_REGIONS { exact } else { runs(positions(), LONGEST_GAP) }
}

/// How far the last two runs agree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Agreement {
    #[default]
    None,
    /// They changed the same words to other values, as timestamps and sums of floats do.
    Words,
    /// Another run would tell nothing new.
    Values,
}

/// What the runs so far have left in a range, before each was undone.
#[derive(Default)]
struct History {
    /// That of the last run.
    last: Vec<u32>,
    /// For a word that only some runs changed, the last value that it was changed to. The others
    /// are as saved. It is empty while there is no such word.
    occasional: Vec<u32>,
    agreement: Agreement,
}

impl History {
    fn add(&mut self, saved: &[u32], current: &[u32]) {
        if self.last.is_empty() {
            self.agreement = if current == saved { Agreement::Values } else { Agreement::None };
            self.last = current.to_vec();
            return;
        }
        self.agreement = Agreement::Values;
        for at in differences(current, &self.last) {
            let is_in_both = current[at] != saved[at] && self.last[at] != saved[at];
            self.agreement =
                self.agreement.min(if is_in_both { Agreement::Words } else { Agreement::None });
            if !is_in_both && self.occasional.is_empty() {
                self.occasional = saved.to_vec();
            }
            if !is_in_both || self.occasional.get(at).is_some_and(|&word| word != saved[at]) {
                self.occasional[at] =
                    if current[at] == saved[at] { self.last[at] } else { current[at] };
            }
        }
        if self.agreement != Agreement::Values {
            self.last.copy_from_slice(current);
        }
    }

    /// The words that have changed, though the last run left them or only some runs changed them.
    fn unexpected(&self, saved: &[u32], current: &[u32]) -> Vec<(usize, u32)> {
        let is_unexpected = |&at: &usize| {
            self.last.get(at) == Some(&saved[at])
                || self.occasional.get(at).is_some_and(|&word| word != saved[at])
        };
        differences(current, saved).filter(is_unexpected).map(|at| (at, current[at])).collect()
    }

    /// Takes those of two runs of the same altered work. A word that both change is the GPU's,
    /// whose values may differ, unless a thread is known to write it.
    fn add_altered(&mut self, saved: &[u32], [first, second]: [&[(usize, u32)]; 2]) {
        for (own, other) in [(first, second), (second, first)] {
            for &(at, value) in own.iter().filter(|word| other.binary_search(word).is_err()) {
                let is_known = self.occasional.get(at).is_some_and(|&word| word != saved[at]);
                if !is_known && other.binary_search_by_key(&at, |word| word.0).is_ok() {
                    continue;
                }
                if self.occasional.is_empty() {
                    self.occasional = saved.to_vec();
                }
                self.occasional[at] = value;
            }
        }
    }

    /// The words that threads wrote. Unless one `is_active`, the last run has only the GPU's.
    fn words_of_threads<'a>(
        &'a self,
        saved: &'a [u32],
        is_active: bool,
    ) -> impl Iterator<Item = usize> + 'a {
        differences(&self.occasional, saved).filter(move |&at| {
            is_active || (self.agreement != Agreement::None && self.last[at] == saved[at])
        })
    }
}

pub(super) struct Mapped {
    ranges: Packed,
    /// Their words at the start, and when they were last read.
    saved: Buffer,
    current: Buffer,
    /// Reads them.
    read: vk::CommandBuffer,
    /// For the words of each range, so that runs which differ in one still tell of the others.
    histories: Vec<(Range<usize>, History)>,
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
        let mut histories = Vec::new();
        for copy in ranges.buffers.iter().flat_map(|(_, copies)| copies) {
            let last = ((copy.dst_offset + copy.size - 1) / 4) as usize;
            // No copy writes the rest of a last word.
            (saved.words()[last], current.words()[last]) = (0, 0);
            histories.push(((copy.dst_offset / 4) as usize..last + 1, History::default()));
        }
        let read = scratch.record(|handle| ranges.copy_to(scratch.gpu, handle, current.handle))?;
        Ok(Some(Self { ranges, saved, current, read, histories }))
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
        self.put_back(scratch)?;
        let (saved, current) = (&*self.saved.words(), &*self.current.words());
        for (words, history) in &mut self.histories {
            history.add(&saved[words.clone()], &current[words.clone()]);
        }
        Ok(())
    }

    unsafe fn put_back(&self, scratch: &mut Scratch<'_>) -> Result<(), Reason> {
        scratch.run(&[self.read])?;
        let (saved, current) = (&*self.saved.words(), &*self.current.words());
        self.write(self.saved, &regions(|| differences(current, saved)), scratch)
    }

    /// Follows a run that did other work than the program's, which `again` repeats. A word that only
    /// this changes is a thread's, unless the repeat changes it too.
    pub(super) unsafe fn undo_altered(
        &mut self,
        scratch: &mut Scratch<'_>,
        again: impl FnOnce(&mut Scratch<'_>) -> Result<(), Reason>,
    ) -> Result<(), Reason> {
        let saved = &*self.saved.words();
        let unexpected = |this: &Self, scratch: &mut Scratch<'_>| {
            this.put_back(scratch)?;
            let current = &*this.current.words();
            let of_range = |(words, history): &(Range<usize>, History)| {
                history.unexpected(&saved[words.clone()], &current[words.clone()])
            };
            Ok::<Vec<_>, Reason>(this.histories.iter().map(of_range).collect())
        };
        let first = unexpected(self, scratch)?;
        if first.iter().any(|words| !words.is_empty()) {
            let second = again(scratch).and_then(|()| unexpected(self, scratch))?;
            for (((words, history), first), second) in
                self.histories.iter_mut().zip(first).zip(second)
            {
                history.add_altered(&saved[words.clone()], [&first, &second]);
            }
        }
        Ok(())
    }

    fn agreement(&self) -> Agreement {
        self.histories.iter().map(|(_, one)| one.agreement).min().unwrap_or(Agreement::Values)
    }

    /// Follows the last replay, and makes further ones with `run` if it must. It returns a warning
    /// if it found words of a thread's, or could not tell.
    pub(super) unsafe fn finish(
        &mut self,
        scratch: &mut Scratch<'_>,
        mut run: impl FnMut(&mut Scratch<'_>) -> Result<(), Reason>,
    ) -> Result<Option<&'static str>, Reason> {
        // It makes at least one, and returns how long the last took.
        let mut run_until_words_agree = |this: &mut Self, scratch: &mut Scratch<'_>| {
            let mut duration = Duration::ZERO;
            for _ in 0..FURTHER_RUNS {
                let start = Instant::now();
                run(scratch).and_then(|()| this.undo(scratch))?;
                duration = start.elapsed();
                if this.agreement() != Agreement::None {
                    break;
                }
            }
            Ok::<_, Reason>(duration)
        };
        let (mut is_active, mut duration) = (false, Duration::ZERO);
        if self.agreement() != Agreement::Values {
            duration = run_until_words_agree(self, scratch)?;
        }
        if self.agreement() != Agreement::Values {
            let time = (2 * duration).clamp(LATER_WATCH.start, LATER_WATCH.end);
            is_active = self.changes_within(time, scratch)?;
            // A thread that has just stopped may have written the same words in every run so far.
            if !is_active {
                run_until_words_agree(self, scratch)?;
            }
        }
        // One that writes in bursts may have begun again.
        if !is_active && self.agreement() == Agreement::None {
            is_active = self.changes_within(LATER_WATCH.start, scratch)?;
        }
        let is_doubtful = !is_active && self.agreement() == Agreement::None;
        let saved = &*self.saved.words();
        let of_threads = || {
            self.histories.iter().flat_map(|(words, history)| {
                let found = history.words_of_threads(&saved[words.clone()], is_active);
                found.map(|at| (words.start + at, history.occasional[at]))
            })
        };
        if of_threads().next().is_none() {
            return Ok(is_doubtful.then_some(UNDONE));
        }
        scratch.run(&[self.read])?;
        let current = self.current.words();
        // A word that has changed again since it was undone is newer.
        let lost = of_threads().filter_map(|(at, value)| {
            (current[at] == saved[at]).then(|| current[at] = value).map(|()| at)
        });
        self.write(self.current, &runs(lost, 0), scratch)?;
        Ok(Some(if is_doubtful { UNDONE } else { KEPT }))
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
    fn of_threads(runs: &[[u32; 3]], is_active: bool) -> (Agreement, Vec<(usize, u32)>) {
        let (mut history, saved) = (History::default(), [0; 3]);
        runs.iter().for_each(|run| history.add(&saved, run));
        let words = history.words_of_threads(&saved, is_active);
        (history.agreement, words.map(|at| (at, history.occasional[at])).collect())
    }

    #[test]
    fn a_word_that_changes_in_some_runs_only_is_a_threads() {
        use Agreement::*;
        assert_eq!(of_threads(&[[0; 3]], false), (Values, vec![]));
        assert_eq!(of_threads(&[[1, 0, 0]], false), (None, vec![]));
        assert_eq!(of_threads(&[[1, 0, 0], [1, 0, 0]], false), (Values, vec![]));
        assert_eq!(
            of_threads(&[[1, 7, 0], [1, 0, 8], [1, 0, 9], [1, 0, 0], [1, 0, 0]], false),
            (Values, vec![(1, 7), (2, 9)])
        );
        assert_eq!(of_threads(&[[1, 7, 0], [2, 0, 0], [3, 0, 0]], false), (Words, vec![(1, 7)]));
        assert_eq!(of_threads(&[[1, 7, 0], [2, 0, 8]], false), (None, vec![]));
    }

    #[test]
    fn a_word_that_changes_in_every_run_is_the_gpus() {
        assert_eq!(of_threads(&[[1, 0, 0], [2, 0, 0], [2, 0, 0]], false).1, []);
        assert_eq!(of_threads(&[[1, 7, 0], [2, 0, 8], [3, 0, 9]], true).1, [(1, 7), (2, 9)]);
    }

    #[test]
    fn a_word_that_altered_work_changes_is_a_threads_unless_a_repeat_does_the_same() {
        let (mut history, saved) = (History::default(), [0; 6]);
        [9, 0, 0].into_iter().for_each(|last| history.add(&saved, &[1, 0, 0, 0, 0, last]));
        let [first, second] =
            [[5, 6, 7, 0, 1, 10], [4, 6, 0, 8, 2, 11]].map(|run| history.unexpected(&saved, &run));
        history.add_altered(&saved, [&first, &second]);
        assert_eq!(Vec::from_iter(history.words_of_threads(&saved, false)), [2, 3, 5]);
        assert_eq!(history.occasional[5], 11);
    }

    #[test]
    fn unchanged_words_are_copied_only_if_the_regions_are_too_many() {
        assert_eq!(regions(|| [1, 2, 4].into_iter()), [1..3, 4..5]);
        let far = 4 * MOST_REGIONS;
        let many = || (0..2 * MOST_REGIONS).step_by(2).chain([far]);
        assert_eq!(regions(many), [0..2 * MOST_REGIONS - 1, far..far + 1]);
    }
}
