//! The frames, passes and repeats that were asked for and not measured.

use std::collections::{BTreeMap, BTreeSet};

use super::{Options, outcome::Device};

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

/// What was not measured, if anything. `devices` has each as the launches saw it.
pub(super) fn describe(devices: &[Vec<&Device>], options: &Options) -> Option<String> {
    let (mut absent, repeats): (BTreeSet<u32>, _) =
        (options.frames.clone().into_iter().flatten().collect(), options.repeat);
    let (mut partial, mut passes, mut fewest_repeats) = (BTreeSet::new(), BTreeSet::new(), repeats);
    for seen in devices {
        let Device { launches, skipped_passes, .. } = seen[0];
        // A group's launch is its first pass, and its values are reported for its last.
        let launch_of = |pass: usize| launches.iter().filter(|&&first| first <= pass).max();
        let is_skipped =
            |launch: &&usize| skipped_passes.iter().any(|&pass| launch_of(pass) == Some(launch));
        let mut frames: BTreeMap<u32, Vec<_>> = BTreeMap::new();
        for &(frame, _, pass) in seen.iter().flat_map(|device| device.frames.keys()) {
            frames.entry(frame).or_default().push(launch_of(pass));
        }
        for (frame, measured) in frames {
            absent.remove(&frame);
            for launch in launches.iter().filter(|launch| !is_skipped(launch)) {
                match measured.iter().filter(|&&one| one == Some(launch)).count() as u32 {
                    times if times >= repeats => continue,
                    0 => _ = passes.insert(*launch as u32),
                    times => fewest_repeats = fewest_repeats.min(times),
                }
                partial.insert(frame);
            }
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
