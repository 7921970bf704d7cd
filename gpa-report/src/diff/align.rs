//! Aligns two lists of siblings.
//!
//! A plain diff knows only equal and different. By identity alone it cannot tell which of 1,000
//! look-alikes is new; by values too, it reports a changed draw as one removed and one added. So
//! Myers' algorithm gives a guide of each sort, and the cheapest graded alignment near either wins.

use std::ops::Range;

use super::signature::{DETAILS, Signature};
use crate::subsequence::common_subsequence;

/// Positions in the old and the new list, rising in both.
type Pairs = Vec<(usize, usize)>;

/// How far the search strays from a guide. Time and memory grow with this times the rows.
const RADIUS: usize = 48;

/// A detail that differs. It is large, so that [`Signature::distance`] only breaks ties.
const DETAIL: u64 = 1 << 16;
// A pair costs less than a removal and an addition, and two changed rows do too. Two replaced
// rows cost more, so a shifted list is not read as a series of replacements.
const CHANGED: u64 = DETAILS as u64 * DETAIL;
const UNPAIRED: u64 = 2 * CHANGED + 2 * DETAIL;
const REPLACED: u64 = 2 * UNPAIRED - CHANGED - DETAIL;
const IMPOSSIBLE: u64 = u64::MAX;

pub(super) fn align(old: &[Signature], new: &[Signature]) -> Pairs {
    let same = |(a, b): &(&Signature, &Signature)| a.whole == b.whole;
    let head = old.iter().zip(new).take_while(same).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(same).count();
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);
    let middle = align_middle(&old[head..old_end], &new[head..new_end]);
    let middle = middle.into_iter().map(|(a, b)| (head + a, head + b));
    (0..head).zip(0..).chain(middle).chain((old_end..old.len()).zip(new_end..)).collect()
}

fn align_middle(old: &[Signature], new: &[Signature]) -> Pairs {
    if old.is_empty() || new.is_empty() {
        return Pairs::new();
    }
    let near = |guide: &Pairs| cheapest(old, new, &band(guide, old.len(), new.len()));
    if new.len() <= RADIUS {
        return near(&Pairs::new()).1;
    }
    let by_identity = near(&common(old, new, |row| row.identity));
    let by_values = near(&common(old, new, |row| row.whole));
    if by_values.0 < by_identity.0 { by_values.1 } else { by_identity.1 }
}

fn common(old: &[Signature], new: &[Signature], key: fn(&Signature) -> u64) -> Pairs {
    common_subsequence(old.iter().map(key), new.iter().map(key))
}

/// For each number of old rows used up, the numbers of new rows that the search tries.
fn band(guide: &Pairs, old: usize, new: usize) -> Vec<Range<usize>> {
    let mut path = vec![0];
    let mut last = (0, 0);
    for next in guide.iter().map(|&(a, b)| (a + 1, b + 1)).chain([(old + 1, new + 1)]) {
        let (across, down) = ((next.1 - last.1) as u64, (next.0 - last.0) as u64);
        path.extend((1..=down).map(|step| last.1 + (across * step / down) as usize));
        last = next;
    }
    let around = |ends: &[usize]| ends[0].saturating_sub(RADIUS)..(ends[1] + RADIUS).min(new) + 1;
    path.windows(2).map(around).collect()
}

#[derive(Clone, Copy)]
enum Edit {
    Pair,
    Remove,
    Add,
}

fn pair_cost(old: &Signature, new: &Signature) -> u64 {
    if old.name != new.name {
        IMPOSSIBLE
    } else if old.whole == new.whole {
        0
    } else {
        let change = if old.identity == new.identity { CHANGED } else { REPLACED };
        change + old.differing_details(new) * DETAIL + old.distance(new)
    }
}

/// The edit distance inside `band`, and the pairs that reach it.
fn cheapest(old: &[Signature], new: &[Signature], band: &[Range<usize>]) -> (u64, Pairs) {
    let mut edits = Vec::with_capacity(band.iter().map(Range::len).sum());
    // The costs of one line, updated in place. Cells that the band has not reached are impossible.
    let mut costs = vec![IMPOSSIBLE; new.len() + 1];
    let mut above_start = 0;
    for (a, line) in band.iter().enumerate() {
        let mut diagonal =
            if line.start > above_start { costs[line.start - 1] } else { IMPOSSIBLE };
        let mut left = IMPOSSIBLE;
        for b in line.clone() {
            let paired = match (a, b) {
                (0, 0) => 0,
                (0, _) | (_, 0) => IMPOSSIBLE,
                _ => diagonal.saturating_add(pair_cost(&old[a - 1], &new[b - 1])),
            };
            let (removed, added) =
                (costs[b].saturating_add(UNPAIRED), left.saturating_add(UNPAIRED));
            // On a tie the unpaired row is the later one, as if it had been appended.
            let (cost, edit) = if paired < removed && paired < added {
                (paired, Edit::Pair)
            } else if added <= removed {
                (added, Edit::Add)
            } else {
                (removed, Edit::Remove)
            };
            (diagonal, left) = (costs[b], cost);
            costs[b] = cost;
            edits.push(edit);
        }
        above_start = line.start;
    }
    (costs[new.len()], trace_back(&edits, band, new.len()))
}

fn trace_back(edits: &[Edit], band: &[Range<usize>], mut b: usize) -> Pairs {
    let mut pairs = Pairs::new();
    let mut line_start = edits.len();
    for (a, line) in band.iter().enumerate().skip(1).rev() {
        line_start -= line.len();
        loop {
            match edits[line_start + b - line.start] {
                Edit::Add => b -= 1,
                Edit::Remove => break,
                Edit::Pair => {
                    b -= 1;
                    pairs.push((a - 1, b));
                    break;
                }
            }
        }
    }
    pairs.reverse();
    pairs
}
