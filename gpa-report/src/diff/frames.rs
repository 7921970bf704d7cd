//! Which frames of two captures are compared.

use std::collections::{HashMap, HashSet};

use crate::{text::grouped, tree::Frame};

/// Frames pair by number, or in order if the captures have no number in common.
pub(super) fn pair_frames<'a>(old: &'a [Frame], new: &'a [Frame]) -> Vec<(&'a Frame, &'a Frame)> {
    let numbered: HashMap<_, _> = old.iter().map(|frame| (frame.number, frame)).collect();
    let pairs: Vec<_> =
        new.iter().filter_map(|frame| Some((*numbered.get(&frame.number)?, frame))).collect();
    if pairs.is_empty() { old.iter().zip(new).collect() } else { pairs }
}

/// The frames that are not among `paired`, in words, if there are any.
pub(super) fn unpaired(frames: &[Frame], paired: impl Iterator<Item = u32>) -> Option<String> {
    const NAMED: usize = 5;
    let paired: HashSet<u32> = paired.collect();
    let mut left = frames.iter().filter(|frame| !paired.contains(&frame.number));
    let named: Vec<_> = left.by_ref().take(NAMED).map(|frame| frame.number.to_string()).collect();
    match (&named[..], left.count()) {
        ([], _) => None,
        ([one], _) => Some(format!("frame {one}")),
        (_, 0) => Some(format!("frames {}", named.join(", "))),
        (_, more) => Some(format!("frames {} and {} more", named.join(", "), grouped(more as u64))),
    }
}
