//! The frames, passes and repeats that were asked for and not measured.

use std::collections::BTreeSet;

use super::join::Frame;

/// Rising numbers, with each run as `A..B`, and only the first few runs.
fn runs(numbers: &BTreeSet<u32>) -> String {
    const SHOWN: usize = 5;
    let numbers: Vec<u32> = numbers.iter().copied().collect();
    let mut runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}..{last}"),
        _ => run[0].to_string(),
    });
    let shown: Vec<_> = runs.by_ref().take(SHOWN).collect();
    shown.join(", ") + if runs.next().is_some() { ", …" } else { "" }
}

/// What `frames` lack, if anything. `asked` is the first frame and the last, if the user gave them.
pub(super) fn describe(
    frames: &[Frame<'_>],
    asked: Option<(u32, u32)>,
    repeats: u32,
) -> Option<String> {
    let mut absent: BTreeSet<u32> =
        asked.into_iter().flat_map(|(first, last)| first..=last).collect();
    let (mut partial, mut passes, mut fewest_repeats) = (BTreeSet::new(), BTreeSet::new(), repeats);
    for Frame { number, device, parts } in frames {
        absent.remove(number);
        // A group's launch is its first pass, and its values are reported for its last.
        let launch_of = |pass: usize| device.launches.iter().filter(|&&first| first <= pass).max();
        let is_skipped = |launch: &&usize| {
            device.skipped_passes.iter().any(|&pass| launch_of(pass) == Some(launch))
        };
        for launch in device.launches.iter().filter(|launch| !is_skipped(launch)) {
            match parts.iter().filter(|part| launch_of(part.pass) == Some(launch)).count() as u32 {
                measured if measured >= repeats => continue,
                0 => _ = passes.insert(*launch as u32),
                measured => fewest_repeats = fewest_repeats.min(measured),
            }
            partial.insert(*number);
        }
    }
    let gaps = [
        (!passes.is_empty()).then(|| format!("pass {} of frame {}", runs(&passes), runs(&partial))),
        (fewest_repeats < repeats)
            .then(|| format!("{} of {repeats} repeats", repeats - fewest_repeats)),
        (!absent.is_empty()).then(|| format!("all of frame {}", runs(&absent))),
    ];
    let gaps: Vec<_> = gaps.into_iter().flatten().collect();
    (!gaps.is_empty())
        .then(|| format!("the program ended before it had run {}", gaps.join(", and ")))
}
