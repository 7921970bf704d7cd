//! Keeping a capture's pictures within a size.

use std::{cmp::Reverse, collections::HashSet};

use gpa_core::{Picture, Results, Row};

/// In a file they take a third more.
const MOST_BYTES: usize = 3 << 20;

/// Keeps the pictures of the latest frames. Of one frame, what was presented comes first, then the
/// costliest draws with their targets, and then the other render passes from the last.
pub(super) fn limit(results: &mut Results) {
    keep_within(results, MOST_BYTES);
}

fn keep_within(results: &mut Results, mut room: usize) {
    let named = |row: Row<'_>, key| Some(results.picture(row.attribute(key)?)?.hash);
    let presented =
        results.pictures.iter().filter_map(|one| Some((Reverse(*one.frames.last()?), 0, one.hash)));
    let mut wanted: Vec<_> = presented.collect();
    for row in results.rows().rev() {
        let coverage = named(row, Picture::COVERAGE);
        let around =
            std::iter::successors(row.parent().filter(|_| coverage.is_some()), Row::parent);
        let of_draw = around
            .filter_map(|parent| named(parent, Picture::TARGET))
            .chain(coverage)
            .map(|hash| (1, hash));
        let of_pass = [Picture::TARGET, Picture::OVERDRAW]
            .into_iter()
            .filter_map(|key| Some((2, named(row, key)?)));
        wanted
            .extend(of_draw.chain(of_pass).map(|(rank, hash)| (Reverse(row.frame()), rank, hash)));
    }
    wanted.sort_by_key(|&(frame, rank, _)| (frame, rank));
    let mut kept = HashSet::new();
    for (.., hash) in wanted {
        let name = format!("{hash:016x}");
        let size = results
            .picture(&name)
            .filter(|_| !kept.contains(&name))
            .map_or(0, |one| one.bytes().len());
        let Some(left) = room.checked_sub(size) else {
            results.warnings.push("the pictures of earlier frames or render passes were left out, to keep the capture small".into());
            break;
        };
        room = left;
        kept.insert(name);
    }
    if kept.len() < results.pictures.len() {
        results.pictures.retain(|one| kept.contains(&format!("{:016x}", one.hash)));
        for key in [Picture::TARGET, Picture::OVERDRAW, Picture::COVERAGE] {
            results.set_attribute(key, |row| kept.get(row.attribute(key)?));
        }
    }
}

#[cfg(test)]
mod tests {
    use gpa_core::{DeviceInfo, RowDesc, SampleKind};

    use super::*;

    /// In each of two frames, picture 1 is presented, 2 and 3 are targets, and 4 is of a draw in the first.
    fn two_frames() -> Results {
        let mut results = Results::new(DeviceInfo::new("", "", ""));
        for frame in [1, 2] {
            let hash = |number: u32| u64::from(10 * frame + number);
            let mut pictures =
                [1, 2, 3, 4].map(|number| Picture::new(hash(number), *b"\x89PNG").unwrap());
            pictures[0].frames.push(frame);
            results.add_pictures(&pictures);
            for (key, number) in
                [(Picture::TARGET, 2), (Picture::COVERAGE, 4), (Picture::TARGET, 3)]
            {
                let (name, mut row) = (
                    format!("{:016x}", hash(number)),
                    RowDesc::new(number, SampleKind::Region, ""),
                );
                let attributes = [(key, &*name)];
                (row.frame, row.attributes, row.parent) =
                    (frame, &attributes, (number == 4).then(|| results.len() - 1));
                results.push_row(row).unwrap();
            }
        }
        results
    }

    #[test]
    fn the_latest_frame_and_its_costliest_draws_keep_their_pictures() {
        for (count, expected) in [(1, &[21][..]), (3, &[21, 22, 24]), (5, &[11, 21, 22, 23, 24])] {
            let mut results = two_frames();
            keep_within(&mut results, 4 * count);
            assert_eq!(Vec::from_iter(results.pictures.iter().map(|one| one.hash)), expected);
            let named = results.rows().flat_map(|row| row.attributes());
            assert!(named.map(|(_, name)| results.picture(name)).all(|one| one.is_some()));
            assert_eq!(results.warnings.len(), 1);
        }
        let mut results = two_frames();
        keep_within(&mut results, 32);
        assert_eq!(results, two_frames());
    }
}
